package report

import (
	"io"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
)

// A page says what a report holds, and in what order. Its layout says how that looks.
type page struct{ layout }

// A layout sets out the parts of a report. Any text given to it may come from
// a trace, and must stay text.
type layout interface {
	opening(text string) // the answer
	paragraph(lead, text string)
	finding(number int, heading string, f analyze.Finding)
	table(rows []tableRow) // the first is the heading
	command(text string)
	rule()
	space() // ends a section
	String() string
}

// A tableRow has a name, figures set to the right, and perhaps a bar.
type tableRow struct {
	name    string
	op      bool // the name is an op's
	figures []string
	bar     time.Duration
}

const warningLead = "Warning: "

func writePage(w io.Writer, l layout, result any) error {
	p := &page{l}
	switch r := result.(type) {
	case *analyze.Analysis:
		p.analysis(r)
	case *analyze.Gap:
		p.gap(r)
	case *analyze.Comparison:
		p.comparison(r)
	}
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

func (p *page) list(lead string, items []string) {
	for _, item := range items {
		p.paragraph(lead, item)
	}
	p.space()
}

// A sections is text in which blank lines part the sections.
type sections struct{ strings.Builder }

func (s *sections) space() {
	if s.Len() > 0 && !strings.HasSuffix(s.String(), "\n\n") {
		s.WriteByte('\n')
	}
}

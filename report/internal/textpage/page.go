// Package textpage sets a report out from top to bottom, for a terminal or as
// Markdown. page.go has the order of its parts, standalone.go how Markdown folds
// them away, and each layout has their looks.
package textpage

import (
	"io"
	"strings"

	"github.com/tracegap/tracegap/report/internal/view"
)

// WriteText writes a report for a terminal of 80 columns.
func WriteText(w io.Writer, report *view.Report, color bool) error {
	return page{&terminal{color: color}}.write(w, report)
}

// A layout sets out the parts of a report. Any text that it is given may come
// from a trace, and must stay text.
type layout interface {
	answer(text string)
	warning(text string)
	bullet(text string)
	// paragraph writes text after a lead that stands out. A lead is empty, or ends in a space.
	paragraph(lead, text string)
	finding(number int, heading string, f view.Finding)
	table(t *view.Table)
	command(text string)
	// code writes lines as they are, however long.
	code(lines []string)
	rule()
	// space ends a part with a blank line, unless there is one already.
	space()
	String() string
}

type page struct{ layout }

func (p page) write(w io.Writer, report *view.Report) error {
	if report.Alone != nil {
		p.section(report.Alone)
	}
	if e := report.Experiment; e != nil {
		p.opening(e.Answer, e.Warnings)
		p.experimentDetails(e)
	}
	several := len(report.Gaps) > 1
	if several {
		for _, s := range report.Gaps {
			p.bullet(s.Answer[0])
		}
	}
	for _, s := range report.Gaps {
		if several {
			p.space()
			p.rule()
		}
		p.section(s)
	}
	return p.end(w)
}

func (p page) end(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

// opening writes the headline, the rest of the answer and the warnings.
func (p page) opening(answer, warnings []string) {
	p.answer(answer[0])
	p.space()
	p.details(answer[1:])
	for _, text := range warnings {
		p.warning(text)
	}
	p.space()
}

// details writes the sentences that follow a headline.
func (p page) details(sentences []string) {
	if len(sentences) > 0 {
		p.paragraph("", "In detail: "+strings.Join(sentences, " "))
		p.space()
	}
}

func (p page) experimentDetails(e *view.Experiment) {
	for i, b := range e.Blocks {
		if p.block(b); i == 0 && e.Plot != nil {
			p.code(drawPlot(e.Plot))
			p.space()
		}
	}
}

func (p page) section(s *view.Section) {
	p.opening(s.Answer, s.Warnings)
	p.sectionDetails(s)
}

func (p page) sectionDetails(s *view.Section) {
	blocks := []view.Block{s.Timers, s.Caller, s.Sources, s.Ledger, s.Via, s.TopOps(), s.Kernels, s.Latency}
	if s.Gap == nil {
		p.paragraph("", s.Runs[0].String())
		blocks = []view.Block{s.Ledger, s.Sources, s.Caller, s.Latency, s.TopOps(), s.Kernels, s.Roofline}
	} else {
		p.paragraph("A  ", s.Runs[0].String())
		p.paragraph("B  ", s.Runs[1].String())
	}
	p.space()
	p.block(s.WhatIf)
	for i, f := range s.Findings {
		p.finding(i+1, heading(s, f), f)
	}
	p.space()
	for _, b := range blocks {
		p.block(b)
	}

	for _, text := range s.Notes {
		p.paragraph("Note: ", text)
	}
	p.space()
	if s.Narrow != "" {
		p.paragraph("", "To narrow the gap's interval:")
		p.command(s.Narrow)
	}
}

func (p page) block(b view.Block) {
	if b.Table != nil {
		p.table(b.Table)
	}
	for _, paragraph := range b.Paragraphs {
		switch {
		case paragraph.Code != nil:
			p.code(paragraph.Code)
		case paragraph.Label != "":
			p.paragraph(paragraph.Label+": ", paragraph.Text)
		case paragraph.Opening != "":
			p.paragraph(paragraph.Opening+" ", paragraph.Text)
		default:
			p.paragraph("", paragraph.Text)
		}
	}
	p.space()
}

func heading(s *view.Section, f view.Finding) string {
	text := f.ID
	if f.Side != "" {
		text += " in " + s.NameOfSide(f.Side)
	}
	if f.Suspected {
		text += " (suspected)"
	}
	if f.Saves != "" {
		text += ": " + f.SavesAre + " " + f.Saves
	}
	return text
}

// rowName returns a row's name, with its basis if that is an estimate.
func rowName(r view.Row) string {
	if r.Estimated {
		return r.Name + " (estimated)"
	}
	return r.Name
}

// A buffer holds text whose parts are separated by blank lines.
type buffer struct{ strings.Builder }

func (b *buffer) space() {
	if b.Len() > 0 && !strings.HasSuffix(b.String(), "\n\n") {
		b.WriteByte('\n')
	}
}

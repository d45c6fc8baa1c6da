package textpage

import (
	"io"
	"strings"

	"github.com/tracegap/tracegap/report/internal/view"
)

// WriteMarkdown writes a report that can stand alone in an issue or a pull request, as GitHub
// renders it: a title, the answer, how it was measured, and the details folded away.
func WriteMarkdown(w io.Writer, report *view.Report) error {
	m := &markdown{}
	p, sections := page{m}, report.Sections()
	m.block("## " + prose(report.Title()))
	if e := report.Experiment; e != nil {
		p.opening(e.Answer, e.Warnings)
		m.provenance(report)
		m.folded("Details", func() { p.experimentDetails(e) })
	}
	for _, s := range sections {
		p.opening(s.Answer[:1], s.Warnings)
	}
	if len(sections) > 0 {
		m.provenance(report)
	}
	for _, s := range sections {
		of := ""
		if len(sections) > 1 {
			of = " of " + strings.Join([]string{s.SideNames[1], s.SideNames[0]}, " against ")
		}
		m.folded("Findings and figures"+of, func() {
			p.details(s.Answer[1:])
			p.sectionDetails(s)
		})
	}
	return p.end(w)
}

// provenance says which command made a report, and what its runs ran on.
func (m *markdown) provenance(report *view.Report) {
	if report.Command != "" {
		m.block("Made by tracegap " + prose(report.Version) + ", with:")
		m.command(report.Command)
	}
	lines := []string{"| Run | Hardware | Versions | Inputs and model |", "|:--|:--|:--|:--|"}
	for _, s := range report.Settings() {
		line := "|"
		for _, cell := range []string{s.Name, s.Hardware, s.Versions, s.Workload} {
			line += " " + strings.ReplaceAll(prose(cell), "|", `\|`) + " |"
		}
		lines = append(lines, line)
	}
	if len(lines) > 2 {
		m.block(strings.Join(lines, "\n"))
	}
}

// folded writes a part that the reader opens with a click. Its title stands in a paragraph of
// its own, because Markdown is not rendered, and so does not keep a name text, on the line of a tag.
func (m *markdown) folded(title string, write func()) {
	m.block("<details><summary>\n\n" + prose(title) + "\n\n</summary>")
	write()
	m.block("</details>")
}

package report

import (
	"strings"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/report/internal/htmlpage"
)

// A clipping is a layout that keeps the paragraphs and tables given to it.
type clipping struct {
	blocks []htmlpage.Block
	rows   []tableRow // of the last table
}

// excerpt returns a part of the text report, so that HTML can say the very same.
func excerpt(write func(*page)) *clipping {
	c := new(clipping)
	write(&page{layout: c})
	return c
}

func (c *clipping) paragraph(lead, text string) {
	if !strings.HasSuffix(lead, ": ") { // it opens the sentence, and is no label
		lead, text = "", lead+text
	}
	c.blocks = append(c.blocks, htmlpage.Block{Lead: lead, Text: text})
}

func (c *clipping) table(rows []tableRow) {
	var table [][]string
	for _, r := range rows {
		table = append(table, append([]string{r.name}, r.figures...))
	}
	c.blocks, c.rows = append(c.blocks, htmlpage.Block{Table: table}), rows
}

func (c *clipping) opening(text string)                        { c.paragraph("", text) }
func (c *clipping) command(text string)                        { c.paragraph("", text) }
func (c *clipping) finding(_ int, _ string, f analyze.Finding) { c.paragraph("", f.Saw) }
func (c *clipping) rule()                                      {}
func (c *clipping) space()                                     {}
func (c *clipping) String() string                             { return "" }

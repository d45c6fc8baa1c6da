package htmlpage

import (
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/report/internal/view"
)

// This file turns the view's tables and paragraphs into the page's.

// sideLabels holds the labels of A and B. It has one label with no letter for a run alone.
type sideLabels []label

func newSideLabels(names []string) sideLabels {
	labels := lists.Map(names, func(name string) label { return label{Name: name} })
	if len(labels) == 2 {
		labels[0].Letter, labels[1].Letter = "A", "B"
	}
	return labels
}

// named returns a heading or a row's name as a label. A side's key gains the side's name.
func (sides sideLabels) named(text string) label {
	if run, ok := view.SideOf(strings.TrimSpace(text)); ok && len(sides) == 2 {
		return sides[run]
	}
	return label{Name: text}
}

// blocks returns the table and each paragraph of some parts of the report.
func (sides sideLabels) blocks(parts ...view.Block) (out []block) {
	for _, from := range parts {
		if from.Table != nil {
			out = append(out, block{Table: sides.table(from.Table)})
		}
		for _, p := range from.Paragraphs {
			paragraph := block{Text: p.Text, Code: lists.Map(p.Code, plain.Line)}
			if p.Label != "" {
				paragraph.Lead = sides.named(p.Label)
			}
			if p.Opening != "" {
				paragraph.Text = p.Opening + " " + p.Text
			}
			out = append(out, paragraph)
		}
	}
	return out
}

func (sides sideLabels) table(from *view.Table) *table {
	t := &table{Title: from.Title, Headings: lists.Map(from.Headings(), sides.named)}
	for _, r := range from.Rows {
		row := tableRow{Name: label{Name: r.Name}, Figures: figures(from, r), Detail: r.Kind == view.DetailRow, Total: r.Kind == view.TotalRow}
		if r.Kind == view.PlainRow { // Other rows have names from a trace.
			row.Name = sides.named(r.Name)
		}
		t.Rows = append(t.Rows, row)
	}
	// Lines and kernels are ranked by their time, which a bar shows at a glance.
	if slices.ContainsFunc(from.Rows, func(r view.Row) bool { return (r.Kind == view.LineRow || r.Kind == view.KernelRow) && r.Time != 0 }) {
		t.Axis = new(axisAround(0, lists.Map(from.Rows, func(r view.Row) time.Duration { return r.Time })...))
		for i, r := range from.Rows {
			t.Rows[i].Bar = bar{To: r.Time, Paint: "a"}
		}
	}
	return t
}

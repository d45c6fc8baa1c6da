package view

import (
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/lists"
)

// A Table has named rows of figures.
type Table struct {
	Title   string // heads the column of names
	Unit    string // of its times
	Columns []Column
	Rows    []Row
}

// A Column is one column of figures.
type Column struct {
	Heading string
	// NamesUnit is set on the column that gives the table's unit, where there is no Title to give it.
	NamesUnit bool
	// Margin is how many characters at its right are kept for a mark after a figure,
	// so that the digits of marked and unmarked figures line up.
	Margin int
}

// A Row has a Cell for each Column.
type Row struct {
	Name      string
	Kind      RowKind
	Estimated bool
	Cells     []Cell

	// Time is the row's main figure: its share of a step, or of a gap.
	Time time.Duration
	// Charted is set when Time belongs in a bar chart beside the table.
	Charted bool
	// Interval is that of Time, if it has one. IntervalShown is set when it is wide
	// enough to show at the table's precision.
	Interval      *Interval
	IntervalShown bool

	Op       *Op            // nil unless the row is in a table of ops
	Roofline *RooflinePoint // nil unless the row is of an op that has a place under the roofline
}

// A RowKind says how a row relates to the others.
type RowKind int

// The kinds of row.
const (
	PlainRow  RowKind = iota
	BucketRow         // a bucket, or the unresolved time; these add up to the total
	DetailRow         // a part of the last row above that is not one
	TotalRow
	SumRow // adds up some rows of several buckets, and is no part of the total
	OpRow
	LineRow // a line of a program
	KernelRow
)

// A Cell is one figure. It may be empty.
type Cell struct {
	Text string
	Time time.Duration // what a reader sorts the column by

	// Bracketed is set when the figure does not count as the others do, and Starred
	// when it is an interval that excludes zero. The block's paragraphs explain both.
	Bracketed, Starred bool
	// Unrecorded is set when there is no figure, since the tracer could not see it.
	Unrecorded bool
}

// timeCell returns the cell of a time, written by one of a scale's methods.
func timeCell(write func(nanos int64) string, d time.Duration) Cell {
	return Cell{Text: write(int64(d)), Time: d}
}

func columns(headings ...string) []Column {
	return lists.Map(headings, func(heading string) Column { return Column{Heading: heading} })
}

// SideOf returns the index of the run that a column's heading or a row's name stands for,
// if that is the key of a side: 0 for "A" and 1 for "B". A renderer with room adds its name.
func SideOf(key string) (run int, ok bool) {
	run = slices.Index([]string{"A", "B"}, key)
	return run, run >= 0
}

// Headings returns the title with the unit, and then each column's heading.
func (t *Table) Headings() []string {
	headings := []string{t.Title + " (" + t.Unit + ")"}
	for _, c := range t.Columns {
		headings = append(headings, c.Heading+strings.Repeat(" ", c.Margin))
	}
	return headings
}

// Figures returns a row's cells with their marks, padded so that they line up when set to the right.
func (t *Table) Figures(r Row) []string {
	figures := make([]string, len(r.Cells))
	for i, c := range r.Cells {
		switch {
		case c.Bracketed:
			figures[i] = "(" + c.Text + ")"
		case c.Starred:
			figures[i] = c.Text + " *"
		case c.Text != "":
			figures[i] = c.Text + strings.Repeat(" ", t.Columns[i].Margin)
		}
	}
	return figures
}

package htmlpage

import (
	"slices"
	"time"

	"github.com/tracegap/tracegap/internal/wording"
	"github.com/tracegap/tracegap/report/internal/view"
)

// These types are what the templates in assets are given. Any string in them may come from a trace.

// A page is a whole report.
type page struct {
	Title      string
	Overview   *overview // nil unless there are several gaps
	Experiment *experiment
	Sections   []*section
	Runs       []*packedRun // Each is here once, as sections share them.
	// Command is the one that made the page, and Version is that of tracegap. Both may be empty.
	Command, Version string
}

// An overview sets the gaps of several runs from one base on one axis.
type overview struct {
	Base, BaseWall string
	Chart          *barChart // of every side's typical step
	Blocks         []block
	Rows           []overviewRow
	Axis           axis
	LeftOut        string
}

// An overviewRow sums up one gap.
type overviewRow struct {
	Section    string // the ID of its section, if it has one
	Name, Wall string
	Answer     string
	Warnings   []string
	Gap        gap
	Bar        bar
}

// A label is a name. That of a side of a gap has a Letter too, as its key.
type label struct{ Letter, Name string }

// A section is the report of one run, or of one gap.
type section struct {
	ID, Title    string
	Answer, Rest string // the headline, and the details
	Warnings     []string
	Sides        []side
	Gap          *gap
	Narrow       string

	WhatIf                []block
	Predictions           *barChart
	Findings              []finding
	Ledger                ledger
	Sources, Calls, Kinds []block
	Tail                  *ledger
	Latency               latency
	Ops                   ops
	Kernels               []block
	Rooflines             []roofline

	Environment, Bases, Losses []view.Fact
	Notes                      []string
}

// HasTimeline reports whether any side has a timeline.
func (s *section) HasTimeline() bool {
	return slices.ContainsFunc(s.Sides, func(s side) bool { return s.HasTimeline })
}

// A side is one run of a section.
type side struct {
	label
	FullName       string // empty if the label has it
	About          string
	Wall, OwnTimer string

	Run         int // an index into page.Runs, or -1
	HasTimeline bool
	Shown       caption // says which step the timeline shows at first, or why there is none
	Caveats     string
	LeftOut     string // says which steps there was no room for
}

// A gap is the card that gives a difference in wall time, and how sure it is.
type gap struct {
	Verdict       string
	Time, Percent string
	Interval      string
	Unfair        bool
}

// A mark says what a button highlights: some classes of each side's timeline, by index.
type mark [2][]int

// Empty reports whether m highlights nothing.
func (m mark) Empty() bool { return len(m[0])+len(m[1]) == 0 }

// A finding either has a Mark, or says in NoSpans why it has none.
type finding struct {
	view.Finding
	In      label // the side that it is about, if any
	Mark    mark
	NoSpans string
}

// A block is a paragraph, some lines of code or a table.
type block struct {
	Code  []string
	Lead  label
	Text  string
	Table *table
}

// A table has named rows of figures. Its first heading is that of the names.
type table struct {
	Title    string
	Headings []label
	Rows     []tableRow
	Axis     *axis // nil unless the rows have bars
}

type tableRow struct {
	Name          label
	Detail, Total bool
	Figures       []figure
	Bar           bar
}

// A ledger is the table of a step or a gap, with a waterfall beside it.
type ledger struct {
	Heading []label
	Rows    []ledgerRow
	Legend  wording.Sentences
	Remarks []block
	Axis    axis
	Origin  time.Duration // where the waterfall starts
	// Difference is set when it leads from one wall time to another, and Marks when its rows highlight spans.
	Difference, Marks bool
}

// A ledgerRow is one line of a ledger.
type ledgerRow struct {
	Name      string
	Estimated bool
	// Class is its CSS class: "bucket", "detail", "total", "sum" for a row that is
	// no part of the waterfall, or "start" for the step that a gap is measured from.
	Class   string
	Of      label // the side or the steps whose wall time this row is, if any
	Figures []figure
	Bar     *bar
	// Enter and Leave are the running totals at the row's top and bottom.
	Enter, Leave time.Duration
}

// A bar reaches from one time to another, which may be less.
type bar struct {
	From, To time.Duration
	Paint    string // the bucket or side whose colour it has
	// Interval holds the ends of To's interval.
	Interval *[2]time.Duration
	// Hollow is set for a difference that is not shown to be real.
	Hollow bool
}

// reach returns the times that an axis must hold for b: its end, and those of its interval.
func (b bar) reach() []time.Duration {
	if b.Interval == nil {
		return []time.Duration{b.To}
	}
	return []time.Duration{b.Interval[0], b.Interval[1], b.To}
}

// latency shows the spread of the steps.
type latency struct {
	Charts   *charts // nil if each side has one step
	NoCharts string  // says why
	Blocks   []block
}

// ops is the table of ops.
type ops struct {
	Heading []label // of the figures
	// SortedBy is the index of the heading that the rows are in order of, by size and whatever the sign.
	SortedBy int
	Rows     []op
	// Kernels has the short name of every kernel of the ops, and then the name that its trace gives it if that differs.
	Kernels        [][]string
	KernelsLeftOut bool
	Axis           axis
	Summary        string
}

// An op is one row of the table of ops.
type op struct {
	Name, Type string
	Kernel     string // the one that matters most
	Kernels    []int  // all of them, as indexes into ops.Kernels
	Figures    []figure
	Bar        bar
	Mark       mark
}

// A figure is one cell of a table, with the time that its column is sorted by.
type figure struct {
	Text       string
	Nanos      int64
	Unrecorded bool
}

package htmlpage

import (
	"time"

	"github.com/tracegap/tracegap/report/internal/htmltimeline"
)

// A Page is a whole report. Any string in it may come from a trace.
type Page struct {
	Title     string
	Overview  *Overview // if there are several gaps
	Sections  []*Section
	Timelines []*htmltimeline.Timeline // each run's once, as sections share them
}

// An Overview sets several gaps from one run on one axis.
type Overview struct {
	Base, BaseWall string
	Rows           []OverviewRow
	Axis           Axis
	LeftOut        string
}

// An OverviewRow sums up one gap.
type OverviewRow struct {
	Section    string // its ID, if it has one
	Name, Wall string
	Answer     string
	Warnings   []string
	Gap        Gap
	Bar        Bar
}

// A Section is the report of one run, or of one gap.
type Section struct {
	ID, Title    string
	Answer, Rest string // the first sentence, and the others
	Warnings     []string
	Sides        []Side
	Gap          *Gap
	Narrow       string

	Findings []Finding
	Ledger   Ledger
	Timers   []Block
	Latency  Latency
	Ops      Ops

	Environment Facts
	Bases       Facts
	Losses      Facts
	Notes       []string
}

// HasTimeline reports whether any side has one.
func (s *Section) HasTimeline() bool {
	for _, side := range s.Sides {
		if side.Timeline >= 0 {
			return true
		}
	}
	return false
}

// A Side is one run of a Section.
type Side struct {
	Letter      string // empty if it is the only one
	Name, About string
	Wall        string

	Timeline int    // index into Page.Timelines, or -1
	Shown    string // which step the timeline shows, or why there is none
	Caveats  []string
}

// A Gap is a difference in wall time, and how sure it is.
type Gap struct {
	Verdict       string
	Time, Percent string
	Interval      string
	Unfair        bool // the two sides were not like for like
}

// A Mark says what to highlight: classes of each side's timeline.
type Mark [2][]int

// Empty reports whether m highlights nothing.
func (m Mark) Empty() bool { return len(m[0])+len(m[1]) == 0 }

// A Finding has a Mark, or says why it has none.
type Finding struct {
	ID, Side, Saves   string
	Saw, Cause, Try   string
	Unfair, Suspected bool
	Mark              Mark
	NoSpans           string
}

// A Block is a paragraph or a table. A table's first row is its heading, and its
// first column names the rows.
type Block struct {
	Lead, Text string
	Table      [][]string
}

// A Ledger is a table of a step or a gap, with a waterfall beside it.
type Ledger struct {
	Heading []string
	Rows    []LedgerRow
	Legend  []string
	Axis    Axis
	Origin  time.Duration // where the waterfall starts
}

// FitAxis sets the axis to hold every bar. Those of totals may run off its start.
func (l *Ledger) FitAxis() {
	var times []time.Duration
	for _, row := range l.Rows {
		if row.Bar != nil {
			times = append(times, row.Bar.Reach()...)
		}
	}
	l.Axis = Around(l.Origin, times...)
}

// A LedgerRow is one line of a Ledger.
type LedgerRow struct {
	Name, Basis string
	Kind        RowKind
	Letter      string // of the side whose Total this is
	Figures     []string
	Bar         *Bar
	// Enter and Leave are the running totals at the row's top and bottom.
	Enter, Leave time.Duration
}

// A RowKind is a CSS class.
type RowKind string

// The kinds of row.
const (
	Start  RowKind = "start" // the step that a gap is measured from
	Bucket RowKind = "bucket"
	Detail RowKind = "detail"
	Total  RowKind = "total"
	Sum    RowKind = "sum" // of rows above, and no part of the waterfall
)

// A Bar reaches from one time to another, which may be less.
type Bar struct {
	From, To time.Duration
	Paint    string // a bucket or a side
	// Interval holds the ends of To's interval.
	Interval *[2]time.Duration
	// Hollow is set for a difference that is not shown to be real.
	Hollow bool
}

// Reach returns the end of b, and of its interval.
func (b Bar) Reach() []time.Duration {
	if b.Interval == nil {
		return []time.Duration{b.To}
	}
	return append(b.Interval[:], b.To)
}

// Latency shows the spread of the steps.
type Latency struct {
	Charts *Charts // nil with one step a side
	Blocks []Block
}

// Ops is the table of ops.
type Ops struct {
	Heading []string // of the figures
	Rows    []Op
	Axis    Axis
	Summary string
}

// An Op is one row of Ops.
type Op struct {
	Name, Type string
	Kernel     string // the one that matters most
	Figures    []Figure
	Bar        Bar
	Mark       Mark
}

// A Figure is a time as it is shown, and as it is sorted.
type Figure struct {
	Text  string
	Nanos int64
}

// Facts are set side by side.
type Facts []Fact

// A Fact has a value for each side, which is empty if it is not known.
type Fact struct {
	Name, Meaning string
	Values        []string
}

// Differs reports whether the sides are known to disagree.
func (f Fact) Differs() bool {
	return len(f.Values) == 2 && f.Values[0] != f.Values[1] && f.Values[0] != "" && f.Values[1] != ""
}

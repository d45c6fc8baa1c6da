package htmlpage

import (
	"slices"
	"time"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/report/internal/view"
)

// typicalWaterfall draws a section's ledger: from zero for one run, and from A's wall time to B's for a gap.
func typicalWaterfall(s *view.Section, sides sideLabels) ledger {
	l := ledger{Remarks: sides.blocks(view.Block{Paragraphs: s.Ledger.Paragraphs})}
	if s.Gap == nil {
		l.fill(s.Ledger.Table, sides)
		return l
	}
	l.Origin, l.Difference = s.Runs[0].Wall, true
	l.fill(s.Ledger.Table, sides)
	l.leadFrom(sides[0], sides[1], s.Ledger.Table, func(r view.Row) bool { return r.Interval == nil || !r.Interval.ExcludesZero() })
	l.Legend.Add(true, "Each bar starts where the last ended, and the dashed line is the wall time of "+shortName(sides[0].Name)+".")
	l.Legend.Add(s.Gap.Interval == nil, "Bars are hollow, as they have no intervals.")
	l.Legend.Add(s.Gap.Interval != nil, "Whiskers are 95% intervals; a bar is hollow unless its interval excludes zero.")
	l.Legend.Add(l.Axis.Cut(), axisIsCut)
	return l
}

const axisIsCut = "The axis does not start at zero."

// tailWaterfall leads from one run's typical step to its slowest, or from A's slowest steps to B's. It may return nil.
func tailWaterfall(s *view.Section, sides sideLabels) *ledger {
	tail := s.Tail()
	if tail == nil {
		return nil
	}
	from, to := label{Name: "typical"}, label{Name: "slowest"}
	if s.Gap != nil {
		from, to = sides[0], sides[1]
	}
	l := &ledger{Origin: tail.From, Difference: true, Remarks: sides.blocks(view.Block{Paragraphs: tail.Paragraphs})}
	l.fill(tail.Table, sides)
	l.leadFrom(from, to, tail.Table, func(view.Row) bool { return tail.Unclear })
	l.Legend.Add(true, "Each bar starts where the last ended. These rows have no intervals.")
	l.Legend.Add(tail.Unclear, "Bars are hollow, as the gap may be noise.")
	l.Legend.Add(l.Axis.Cut(), axisIsCut)
	return l
}

// fill gives each row of a table a bar. The buckets run on from one another, starting
// at the origin, and a bucket's details run on from its start.
func (l *ledger) fill(table *view.Table, sides sideLabels) {
	l.Heading = lists.Map(table.Headings(), sides.named)
	total, inBucket := l.Origin, l.Origin
	for _, r := range table.Rows {
		row := ledgerRow{Name: r.Name, Estimated: r.Estimated, Figures: figures(table, r), Enter: total}
		switch r.Kind {
		case view.TotalRow:
			row.Class, row.Bar = "total", &bar{To: total, Paint: "a"}
		case view.DetailRow:
			row.Class, row.Bar = "detail", &bar{From: inBucket, To: inBucket + r.Time, Paint: r.Bucket()}
			inBucket += r.Time
		case view.BucketRow:
			row.Class, row.Bar = "bucket", &bar{From: total, To: total + r.Time, Paint: r.Bucket()}
			inBucket, total = total, total+r.Time
		default:
			row.Class = "sum"
		}
		row.Leave = total
		l.Rows = append(l.Rows, row)
	}
	l.fitAxis()
}

func figures(table *view.Table, r view.Row) []figure {
	out := make([]figure, len(r.Cells))
	for i, text := range table.Figures(r) {
		out[i] = figure{Text: text, Nanos: int64(r.Cells[i].Time), Unrecorded: r.Cells[i].Unrecorded}
	}
	return out
}

// leadFrom makes a filled ledger that of a difference. Its rows gain their intervals, its
// total is named as the wall time that it leads to, and the one that it leads from goes on top.
func (l *ledger) leadFrom(from, to label, table *view.Table, hollow func(view.Row) bool) {
	start := ledgerRow{Class: "start", Of: from, Bar: &bar{To: l.Origin, Paint: "a"}, Leave: l.Origin}
	for i, r := range table.Rows {
		switch row := &l.Rows[i]; {
		case r.Kind == view.TotalRow:
			row.Of, row.Bar.Paint, row.Bar.Interval = to, "b", whisker(l.Origin, r.Interval)
			start.Name, start.Figures = row.Name, make([]figure, len(row.Figures))
			start.Figures[0] = row.Figures[0]
		case row.Bar != nil:
			if row.Bar.Hollow = hollow(r); r.IntervalShown {
				row.Bar.Interval = whisker(row.Bar.From, r.Interval)
			}
		}
	}
	l.Rows = slices.Insert(l.Rows, 0, start)
	l.fitAxis()
}

// whisker returns where an interval lies, if its bar starts at from. It returns nil for no interval.
func whisker(from time.Duration, interval *view.Interval) *[2]time.Duration {
	if interval == nil {
		return nil
	}
	return &[2]time.Duration{from + interval[0], from + interval[1]}
}

// fitAxis sets the axis to hold the end of every bar. The bars of totals may run off its start.
func (l *ledger) fitAxis() {
	var times []time.Duration
	for _, row := range l.Rows {
		if row.Bar != nil {
			times = append(times, row.Bar.reach()...)
		}
	}
	l.Axis = axisAround(l.Origin, times...)
}

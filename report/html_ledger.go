package report

import (
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/report/internal/htmlpage"
)

const signedLegend = "Unresolved is negative where the traced step is longer than the measured one."

func stepLedger(a *analyze.Analysis) htmlpage.Ledger {
	l := waterfall(excerpt(func(p *page) { p.ledgerTable(a) }), &a.Step, 0)
	if a.Step.Unresolved < 0 {
		l.Legend = append(l.Legend, signedLegend)
	}
	l.FitAxis()
	return l
}

func gapLedger(g *analyze.Gap) htmlpage.Ledger {
	l := waterfall(excerpt(func(p *page) { p.gapTable(g) }), &g.Step, g.A.Step.Wall)
	start := htmlpage.LedgerRow{
		Name: wall, Kind: htmlpage.Start, Letter: "A", Figures: make([]string, len(l.Heading)-1),
		Bar: &htmlpage.Bar{To: l.Origin, Paint: "a"}, Leave: l.Origin,
	}
	for i := range l.Rows {
		switch row := &l.Rows[i]; {
		case row.Kind == htmlpage.Total:
			row.Letter, row.Bar.Paint, row.Bar.Interval = "B", "b", intervalFrom(l.Origin, g, wall)
			start.Figures[0] = row.Figures[0]
		case row.Bar != nil:
			interval, ok := intervalOf(g, row.Name)
			row.Bar.Hollow = !ok || !interval.ExcludesZero()
			if ok && row.Figures[len(row.Figures)-1] != "" { // else it is too short to write, or to draw
				row.Bar.Interval = intervalFrom(row.Bar.From, g, row.Name)
			}
		}
	}
	l.Rows = slices.Insert(l.Rows, 0, start)
	l.FitAxis()

	how := "Each bar starts where the last ended, and the dashed line is A's wall time."
	if g.Intervals == nil {
		how += " Bars are hollow, as they have no intervals."
	} else {
		how += " Whiskers are 95% intervals; a bar is hollow unless its interval excludes zero."
	}
	if l.Axis.Cut() {
		how += " The axis does not start at zero."
	}
	l.Legend = slices.Insert(l.Legend, 0, how)
	if min(g.A.Step.Unresolved, g.B.Step.Unresolved) < 0 {
		l.Legend = append(l.Legend, signedLegend)
	}
	return l
}

// intervalFrom returns where a row's interval lies, if its bar starts at from.
func intervalFrom(from time.Duration, g *analyze.Gap, name string) *[2]time.Duration {
	if interval, ok := intervalOf(g, name); ok {
		return &[2]time.Duration{from + interval[0], from + interval[1]}
	}
	return nil
}

// waterfall gives each row of the text report's table of l a bar. The buckets
// run on from origin, and a bucket's details run on from its start.
func waterfall(text *clipping, l *analyze.Ledger, origin time.Duration) htmlpage.Ledger {
	out := htmlpage.Ledger{Heading: text.blocks[0].Table[0], Origin: origin}
	for _, legend := range text.blocks[1:] {
		out.Legend = append(out.Legend, legend.Text)
	}
	total, inBucket := origin, origin
	for _, r := range text.rows[1:] {
		name, basis, _ := strings.Cut(strings.TrimSpace(r.name), " ")
		bucket, _, _ := strings.Cut(name, ".")
		row := htmlpage.LedgerRow{Name: name, Basis: strings.Trim(basis, "()"), Figures: r.figures, Enter: total}
		switch d := value(l, name); {
		case name == overhead || name == caller:
			row.Kind = htmlpage.Sum
		case name == wall:
			row.Kind, row.Bar = htmlpage.Total, &htmlpage.Bar{To: total, Paint: "a"}
		case isDetail(name):
			row.Kind, row.Bar = htmlpage.Detail, &htmlpage.Bar{From: inBucket, To: inBucket + d, Paint: bucket}
			inBucket += d
		default:
			row.Kind, row.Bar = htmlpage.Bucket, &htmlpage.Bar{From: total, To: total + d, Paint: bucket}
			inBucket, total = total, total+d
		}
		row.Leave = total
		out.Rows = append(out.Rows, row)
	}
	return out
}

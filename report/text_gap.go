package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
)

func (p *page) comparison(c *analyze.Comparison) {
	if c.Alone != nil {
		p.analysis(c.Alone)
	}
	if len(c.Diffs) > 1 {
		for _, g := range c.Diffs {
			p.paragraph("- ", answer(g))
		}
	}
	for _, g := range c.Diffs {
		if len(c.Diffs) > 1 {
			p.space()
			p.rule()
		}
		p.gap(g)
	}
}

func (p *page) gap(g *analyze.Gap) {
	p.opening(answer(g))
	p.space()
	p.list(warningLead, gapWarnings(g))
	p.paragraph("A  ", describe(g.A))
	p.paragraph("B  ", describe(g.B))
	p.space()
	p.findings(g.Findings)
	p.audit(g)
	p.gapTable(g)
	p.space()
	p.via(g.Via)
	p.opGapTable(g)
	p.latencyTable(g)
	p.list("Note: ", gapNotes(g))
	if g.Narrow != nil {
		p.paragraph("", "To narrow the gap's interval:")
		p.command(*g.Narrow)
	}
}

func gapWarnings(g *analyze.Gap) []string {
	return slices.Concat(g.Warnings, ofSides(g.A.Warnings, g.B.Warnings))
}

func gapNotes(g *analyze.Gap) []string {
	notes := slices.Concat(g.Notes, ofSides(g.A.Notes, g.B.Notes))
	if hasCopies(g.A) && hasCopies(g.B) {
		notes = append(notes, fmt.Sprintf("Hidden or not, a step's copies take %s in A, and %s in B.",
			describeCopies(g.A.Copies), describeCopies(g.B.Copies)))
	}
	if g.OutputsMatch != nil && *g.OutputsMatch {
		notes = append(notes, "Both ran the same model on the same input, and their outputs match.")
	}
	return notes
}

// ofSides says which side each remark is about.
func ofSides(a, b []string) (remarks []string) {
	for _, remark := range a {
		if slices.Contains(b, remark) {
			remarks = append(remarks, "(A and B) "+remark)
		} else {
			remarks = append(remarks, "(A) "+remark)
		}
	}
	for _, remark := range b {
		if !slices.Contains(a, remark) {
			remarks = append(remarks, "(B) "+remark)
		}
	}
	return remarks
}

func (p *page) gapTable(g *analyze.Gap) {
	s := units.ScaleFor(max(g.A.Step.Wall, g.B.Step.Wall))
	rows := []tableRow{{name: "Typical step (" + s.Unit + ")", figures: []string{"A", "B", "gap"}}}
	if g.Intervals != nil {
		rows[0].figures = append(rows[0].figures, "95% interval  ")
	}

	names := append(ledgerRows(&g.A.Step, &g.B.Step), wall)
	var legend []string
	if g.A.Device == "GPU" || g.B.Device == "GPU" || g.Cause != nil && *g.Cause == overhead {
		names = append(names, overhead)
		legend = append(legend, "overhead = wall - compute - device copies.")
	}
	if g.A.Phases != nil && g.B.Phases != nil {
		names = append(names, caller)
		legend = append(legend, "caller = prepare + fetch + binding.")
	}

	var starred, bracketed bool
	for _, name := range names {
		r := tableRow{name: rowName(name, g.A, g.B), figures: []string{
			figure(s, g.A, &g.A.Step, name), figure(s, g.B, &g.B.Step, name), s.Signed(int64(value(&g.Step, name))),
		}}
		comparable := recorded(g.A, name) && recorded(g.B, name)
		if !comparable && value(&g.Step, name) == 0 {
			r.figures[2] = ""
		} else if !comparable {
			r.figures[2], bracketed = "("+r.figures[2]+")", true
		}
		if interval, ok := intervalOf(g, name); ok && s.Number(int64(max(interval[0].Abs(), interval[1].Abs()))) != s.Number(0) {
			mark := " "
			if interval.ExcludesZero() {
				mark, starred = "*", true
			}
			r.figures = append(r.figures, fmt.Sprintf("%s to %s %s", s.Signed(int64(interval[0])), s.Signed(int64(interval[1])), mark))
		} else if g.Intervals != nil {
			r.figures = append(r.figures, "")
		}
		if comparable && name != overhead && name != caller && !isDetail(name) {
			r.bar = value(&g.Step, name)
		}
		rows = append(rows, r)
	}
	p.table(rows)
	if bracketed {
		legend = append(legend, "A gap in brackets is only one of recording.")
	}
	if starred {
		legend = slices.Insert(legend, 0, "* excludes zero.")
	}
	if len(legend) > 0 {
		p.paragraph("", strings.Join(legend, " "))
	}
}

func (p *page) opGapTable(g *analyze.Gap) {
	// Beside an op that moved a thousand times as far, another would show as zero.
	ops := slices.DeleteFunc(slices.Clone(g.Ops[:min(topOps, len(g.Ops))]), func(op analyze.OpGap) bool {
		return op.Gap.Abs() <= g.Ops[0].Gap.Abs()/1000
	})
	if len(ops) == 0 {
		return
	}
	var largest, shown time.Duration
	for _, op := range ops {
		largest, shown = max(largest, op.A, op.B), shown+op.Gap
	}
	s := units.ScaleFor(largest)
	rows := []tableRow{{name: "Ops that moved most (" + s.Unit + ")", figures: []string{"A", "B", "gap"}}}
	for _, op := range ops {
		rows = append(rows, tableRow{
			name:    opName(op.Name, op.Type),
			op:      true,
			figures: []string{s.Number(int64(op.A)), s.Number(int64(op.B)), s.Signed(int64(op.Gap))},
		})
	}
	p.table(rows)
	summary := fmt.Sprintf("%d of %s, together %s.", len(ops), units.Count(len(g.Ops), "op"), units.SignedTime(shown))
	if g.Verdict == analyze.Unclear {
		summary += " With no clear gap, this may all be noise."
	}
	p.paragraph("", summary)
	p.space()
}

func (p *page) latencyTable(g *analyze.Gap) {
	if g.A.StepsUsed == 1 && g.B.StepsUsed == 1 {
		return
	}
	a, b := g.A.Latency, g.B.Latency
	s := units.ScaleFor(max(a.P99, b.P99))
	rows := []tableRow{{name: "Latency (" + s.Unit + ")"}, {name: "A"}, {name: "B"}, {name: "gap"}}
	column := func(heading string, a, b time.Duration) {
		for i, text := range []string{heading, s.Number(int64(a)), s.Number(int64(b)), s.Signed(int64(b - a))} {
			rows[i].figures = append(rows[i].figures, text)
		}
	}
	column("mean", a.Mean, b.Mean)
	column("p50", a.P50, b.P50)
	column("p90", a.P90, b.P90)
	column("p99", a.P99, b.P99)
	if g.Tail != nil {
		column("slowest 10%", g.A.Tail.Wall, g.B.Tail.Wall)
	}
	if g.A.Between != nil && g.B.Between != nil {
		column("between steps", *g.A.Between, *g.B.Between)
	}
	p.table(rows)
	if g.OfTail != nil && g.OfTail.Verdict == analyze.Slower {
		p.paragraph("In B, ", describeTail(g.B))
	} else if g.OfTail != nil && g.OfTail.Verdict == analyze.Faster {
		p.paragraph("In A, ", describeTail(g.A))
	}
	p.space()
}

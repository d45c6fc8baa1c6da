package htmlpage

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/report/internal/view"
)

// maxBytes is the size that a page stays under, so that it can be mailed or attached.
const maxBytes = 5_000_000

// limits says how much a page may hold.
type limits struct {
	timelineBytes, ops int // for the whole page; its runs and sections share them
	lanes              int // in each timeline
	gaps, sections     int // the gaps that the overview lists, and those that are shown in full
	items              int // in any other list
}

// usualLimits leave a page with names of ordinary length well under maxBytes.
var usualLimits = limits{timelineBytes: 3_600_000, ops: 2000, lanes: 32, gaps: 200, sections: 12, items: 100}

func (l limits) halved() limits {
	half := func(n int) int { return (n + 1) / 2 }
	return limits{half(l.timelineBytes), half(l.ops), half(l.lanes), half(l.gaps), half(l.sections), half(l.items)}
}

// Write writes a report, with as much detail as fits. It measures the finished
// page, since a name can grow sixfold as it is escaped.
func Write(w io.Writer, report *view.Report) error {
	for l := usualLimits; ; l = l.halved() {
		var out bytes.Buffer
		if err := templates().ExecuteTemplate(&out, "page", build(report, l)); err != nil {
			return err
		}
		if out.Len() < maxBytes || l == l.halved() {
			_, err := out.WriteTo(w)
			return err
		}
	}
}

// A builder fills a page from a report.
type builder struct {
	page
	limits limits // with timelineBytes for one run, and ops for one section
	runs   map[*view.Run]*drawnRun
}

func build(report *view.Report, l limits) *page {
	inFull := lists.First(report.Gaps, l.sections)
	l.timelineBytes, l.ops = l.timelineBytes/(len(inFull)+1), max(l.ops/max(len(inFull), 1), 1)

	b := &builder{page: page{Command: report.Command, Version: report.Version}, limits: l, runs: map[*view.Run]*drawnRun{}}
	if report.Alone != nil {
		b.addSection(report.Alone)
	}
	if e := report.Experiment; e != nil {
		b.Experiment, b.Title = b.experiment(e, report.Illustrations), e.Title
	}
	for _, s := range inFull {
		b.addSection(s)
	}
	if len(report.Gaps) > 1 {
		b.Overview, b.Title = b.overview(report), fmt.Sprintf("%d runs compared", len(report.Gaps)+1)
	}
	return &b.page
}

func (b *builder) addSection(from *view.Section) {
	runs, sides := lists.Map(from.Runs, b.run), newSideLabels(from.Labels())
	s := &section{
		ID: fmt.Sprint("s", len(b.Sections)+1), Title: sides[0].Name,
		Answer: from.Answer[0], Rest: strings.Join(from.Answer[1:], " "),
		Warnings: b.someRemarks(from.Warnings), Notes: b.someRemarks(from.Notes), Narrow: from.Narrow,
		Findings: lists.Map(from.Findings, func(f view.Finding) finding { return markFinding(f, runs, sides) }),
		WhatIf:   sides.blocks(from.WhatIf), Predictions: newBarChart(from.Predictions()),
		Ledger: typicalWaterfall(from, sides), Tail: tailWaterfall(from, sides),
		Sources: sides.blocks(from.Sources), Calls: sides.blocks(from.Timers, from.Caller, from.Via), Kinds: sides.blocks(from.Kinds()...),
		Latency: latency{Blocks: sides.blocks(from.Latency)},
		Ops:     opTable(from, runs, sides, b.limits.ops),
		Kernels: sides.blocks(from.Kernels),

		Environment: b.someFacts(from.Environment()), Bases: from.Bases(), Losses: b.someFacts(from.Losses()),
	}
	s.Latency.Charts, s.Latency.NoCharts = latencyCharts(runs, sides)
	for i, run := range runs {
		s.Sides = append(s.Sides, run.side(sides[i]))
		if table := run.Roofline(); table.Table != nil {
			s.Rooflines = append(s.Rooflines, newRoofline(table, sides[i]))
		}
	}
	if s.Ledger.Marks = s.HasTimeline(); from.Gap != nil {
		s.Title, s.Gap = sides[1].Name+" against "+sides[0].Name, new(gapCard(from.Gap))
	}
	b.Title, b.Sections = s.Title, append(b.Sections, s)
}

// someRemarks keeps as many warnings or notes as there is room for, and counts the others.
func (b *builder) someRemarks(all []string) []string {
	kept := slices.Clip(lists.First(all, b.limits.items))
	if more := len(all) - len(kept); more > 0 {
		kept = append(kept, fmt.Sprintf("%d more are left out here. The text report has them all.", more))
	}
	return kept
}

// someFacts puts the differences first, and keeps as many facts as there is room for.
func (b *builder) someFacts(facts []view.Fact) []view.Fact {
	alike := func(f view.Fact) bool { return !f.Differs() }
	facts = slices.Concat(slices.DeleteFunc(slices.Clone(facts), alike), slices.DeleteFunc(facts, view.Fact.Differs))
	if more := len(facts) - b.limits.items; more > 0 {
		facts = append(facts[:b.limits.items], view.Fact{Name: fmt.Sprintf("%d more", more), Meaning: "left out here; --format json has them all"})
	}
	return facts
}

func gapCard(g *view.Gap) gap {
	card := gap{Verdict: g.Verdict, Time: units.SignedTime(g.Time), Percent: g.Percent, Interval: "No interval: see the findings.", Unfair: g.Unfair}
	if g.Interval != nil {
		card.Interval = fmt.Sprintf("95%% interval: %s to %s", units.SignedTime(g.Interval[0]), units.SignedTime(g.Interval[1]))
	}
	return card
}

func (b *builder) overview(report *view.Report) *overview {
	gaps := report.Gaps
	chart, table := report.AllSides()
	o := &overview{Base: gaps[0].Labels()[0], BaseWall: units.Time(gaps[0].Runs[0].Wall), Chart: newBarChart(chart), Blocks: sideLabels{}.blocks(table)}
	var times []time.Duration
	for i, s := range lists.First(gaps, b.limits.gaps) {
		row := overviewRow{
			Name: s.Labels()[1], Wall: units.Time(s.Runs[1].Wall), Answer: strings.Join(s.Answer, " "),
			Warnings: b.someRemarks(s.Warnings), Gap: gapCard(s.Gap),
			Bar: bar{To: s.Gap.Time, Paint: "b", Interval: whisker(0, s.Gap.Interval), Hollow: s.Gap.Unclear},
		}
		if i < len(b.Sections) {
			row.Section, row.Answer = b.Sections[i].ID, s.Answer[0]
		}
		o.Rows, times = append(o.Rows, row), append(times, row.Bar.reach()...)
	}
	o.Axis = axisAround(0, times...)
	if len(b.Sections) < len(gaps) {
		o.LeftOut = fmt.Sprintf("To keep this file small, it lists %d of the %d gaps and shows %d in full. The text report has them all.",
			len(o.Rows), len(gaps), len(b.Sections))
	}
	return o
}

// markFinding finds the spans that a finding is about. In a gap, the other side's
// like spans are marked too, since the finding is about how the two differ.
func markFinding(f view.Finding, runs []*drawnRun, sides sideLabels) finding {
	marked, own := finding{Finding: f}, 0
	if run, ok := view.SideOf(f.Side); ok && run < len(runs) {
		own, marked.In = run, sides[run]
	}
	for i, run := range runs {
		if subject := f.Subject(i); subject != nil && run.drawings() != nil {
			marked.Mark[i] = run.drawings().Find(subject)
		}
	}
	if len(marked.Mark[own]) == 0 {
		marked.NoSpans = runs[own].whyNoSpans(f.Subject(own))
	}
	return marked
}

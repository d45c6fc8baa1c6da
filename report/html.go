package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/report/internal/htmlpage"
)

// maxHTML is the size that a page stays under, so that it can be mailed or attached.
const maxHTML = 5_000_000

// An htmlRoom says how much a page may hold. Its runs and sections share the
// timeline's bytes and the ops.
type htmlRoom struct {
	timelineBytes, ops int
	lanes              int // of each timeline
	gaps, sections     int // in the overview, and shown in full
	items              int // in any other list
}

// fullRoom leaves a page of ordinary names well under maxHTML.
var fullRoom = htmlRoom{timelineBytes: 2_400_000, ops: 2000, lanes: 32, gaps: 200, sections: 12, items: 100}

func (r htmlRoom) halved() htmlRoom {
	half := func(n int) int { return (n + 1) / 2 }
	return htmlRoom{half(r.timelineBytes), half(r.ops), half(r.lanes), half(r.gaps), half(r.sections), half(r.items)}
}

// writeHTML measures the page itself, since names can grow sixfold as they are escaped.
func writeHTML(w io.Writer, result any) error {
	for room := fullRoom; ; room = room.halved() {
		var out bytes.Buffer
		if err := htmlpage.Write(&out, buildHTML(result, room)); err != nil {
			return err
		}
		if out.Len() < maxHTML || room == room.halved() {
			_, err := out.WriteTo(w)
			return err
		}
	}
}

// An htmlBuilder fills a page with the text report's own words and figures.
type htmlBuilder struct {
	htmlpage.Page
	room htmlRoom // for one run and one section
	runs map[*analyze.Analysis]*htmlRun
}

func buildHTML(result any, room htmlRoom) *htmlpage.Page {
	var alone *analyze.Analysis
	var gaps []*analyze.Gap
	switch r := result.(type) {
	case *analyze.Analysis:
		alone = r
	case *analyze.Gap:
		gaps = []*analyze.Gap{r}
	case *analyze.Comparison:
		alone, gaps = r.Alone, r.Diffs
	}
	inFull := firstOf(gaps, room.sections)
	room.timelineBytes, room.ops = room.timelineBytes/(len(inFull)+1), max(room.ops/max(len(inFull), 1), 1)

	b := &htmlBuilder{room: room, runs: map[*analyze.Analysis]*htmlRun{}}
	if alone != nil {
		b.addSection(b.analysis(alone))
	}
	for _, g := range inFull {
		b.addSection(b.gap(g))
	}
	if len(gaps) > 1 {
		b.Overview, b.Title = b.overview(gaps), fmt.Sprintf("%d runs compared", len(gaps)+1)
	}
	return &b.Page
}

func (b *htmlBuilder) addSection(s *htmlpage.Section) {
	s.ID, b.Title = fmt.Sprint("s", len(b.Sections)+1), s.Title
	b.Sections = append(b.Sections, s)
}

func firstOf[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// remarks keeps as many as there is room for, and counts the others.
func (b *htmlBuilder) remarks(all []string) []string {
	kept := slices.Clip(firstOf(all, b.room.items))
	if more := len(all) - len(kept); more > 0 {
		kept = append(kept, fmt.Sprintf("%d more are left out here. The text report has them all.", more))
	}
	return kept
}

func (b *htmlBuilder) analysis(a *analyze.Analysis) *htmlpage.Section {
	run := b.run(a)
	s := &htmlpage.Section{
		Title: a.Name, Answer: analysisAnswer(a), Rest: runExplanation(a),
		Warnings: b.remarks(a.Warnings), Notes: b.remarks(a.Notes),
		Sides:    []htmlpage.Side{run.side("")},
		Findings: htmlFindings(a.Findings, run),
		Ledger:   stepLedger(a),
		Latency:  htmlpage.Latency{Charts: latencyCharts(run), Blocks: excerpt(func(p *page) { p.stepFacts(a) }).blocks},
		Ops:      b.stepOps(run),
	}
	b.addFacts(s, run)
	return s
}

func (b *htmlBuilder) gap(g *analyze.Gap) *htmlpage.Section {
	runA, runB := b.run(g.A), b.run(g.B)
	s := &htmlpage.Section{
		Title:    g.B.Name + " against " + g.A.Name,
		Warnings: b.remarks(gapWarnings(g)), Notes: b.remarks(gapNotes(g)),
		Sides:    []htmlpage.Side{runA.side("A"), runB.side("B")},
		Gap:      new(htmlGap(g)),
		Findings: htmlFindings(g.Findings, runA, runB),
		Ledger:   gapLedger(g),
		Timers:   excerpt(func(p *page) { p.audit(g); p.via(g.Via) }).blocks,
		Latency:  htmlpage.Latency{Charts: latencyCharts(runA, runB), Blocks: excerpt(func(p *page) { p.latencyTable(g) }).blocks},
		Ops:      b.gapOps(g, runA, runB),
	}
	if s.Answer, s.Rest, _ = strings.Cut(answer(g), ". "); s.Rest != "" {
		s.Answer += "."
	}
	if g.Narrow != nil {
		s.Narrow = *g.Narrow
	}
	b.addFacts(s, runA, runB)
	return s
}

func htmlGap(g *analyze.Gap) htmlpage.Gap {
	gap := htmlpage.Gap{
		Verdict: string(g.Verdict), Time: units.SignedTime(g.Step.Wall), Percent: signedPercent(g.Step.Wall, g.A.Step.Wall),
		Interval: "No interval: see the findings.",
		Unfair:   slices.ContainsFunc(g.Findings, func(f analyze.Finding) bool { return unlike(f) && !f.Suspected }),
	}
	if interval, ok := g.Intervals[wall]; ok {
		gap.Interval = fmt.Sprintf("95%% interval: %s to %s", units.SignedTime(interval[0]), units.SignedTime(interval[1]))
	}
	return gap
}

// unlike reports whether f says that the sides were not like for like.
func unlike(f analyze.Finding) bool {
	return f.Unfair && f.Saves == nil && f.Because != "" && !isAboutTimers(f)
}

func (b *htmlBuilder) overview(gaps []*analyze.Gap) *htmlpage.Overview {
	o := &htmlpage.Overview{Base: gaps[0].A.Name, BaseWall: units.Time(gaps[0].A.Step.Wall)}
	var times []time.Duration
	for i, g := range firstOf(gaps, b.room.gaps) {
		row := htmlpage.OverviewRow{
			Name: g.B.Name, Wall: units.Time(g.B.Step.Wall), Answer: answer(g), Warnings: b.remarks(gapWarnings(g)), Gap: htmlGap(g),
			Bar: htmlpage.Bar{To: g.Step.Wall, Paint: "b", Interval: intervalFrom(0, g, wall), Hollow: g.Verdict == analyze.Unclear},
		}
		if i < len(b.Sections) {
			row.Section = b.Sections[i].ID
		}
		o.Rows, times = append(o.Rows, row), append(times, row.Bar.Reach()...)
	}
	o.Axis = htmlpage.Around(0, times...)
	if len(b.Sections) < len(gaps) {
		o.LeftOut = fmt.Sprintf("To keep this file small, it lists %d of the %d gaps and shows %d in full. The text report has them all.",
			len(o.Rows), len(gaps), len(b.Sections))
	}
	return o
}

func htmlFindings(findings []analyze.Finding, runs ...*htmlRun) (out []htmlpage.Finding) {
	for _, f := range findings {
		shown := htmlpage.Finding{ID: f.ID, Saw: f.Saw, Cause: f.Cause, Try: f.Try, Unfair: f.Unfair, Suspected: f.Suspected}
		if f.Side != nil {
			shown.Side = strings.ToUpper(*f.Side)
		}
		if f.Saves != nil {
			shown.Saves = units.Time(*f.Saves)
		}
		// The other side's like spans are marked too, as the finding is about how they differ.
		own := 0
		for i, run := range runs {
			if shown.Mark[i] = run.find(run.subjectOf(&f)); i > 0 && shown.Side == "B" {
				own = i
			}
		}
		if len(shown.Mark[own]) == 0 {
			shown.NoSpans = runs[own].whyNoSpans(&f)
		}
		out = append(out, shown)
	}
	return out
}

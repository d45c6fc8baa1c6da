package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/ranks"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/internal/units"
)

// This file chooses the bar charts of a report, for a renderer that can draw them.

// Illustrations are the charts that go with an Experiment.
type Illustrations struct {
	Charts []Chart
	// Sides names A and B, if the experiment's tables have them.
	Sides []string
}

// A Chart has a bar for each of its rows, all on one axis of time.
type Chart struct {
	Title, Caption string
	Bars           []ChartBar
}

// A ChartBar is made of Parts, end to end. If it has none, it reaches from zero to Time.
type ChartBar struct {
	Name, Figure string
	Parts        []ChartPart
	Time         time.Duration
	Interval     *Interval // of Time, or nil
	Unproven     bool      // Time may be noise, or is only a prediction
}

// A ChartPart is the time of a bucket, or of one of the parts of a collective: "communication", "waiting" or "unpaired".
type ChartPart struct {
	Name string
	Time time.Duration
}

// maxChartBars is the most bars in a chart.
const maxChartBars = 64

func ledgerBar(name string, l *analyze.Ledger) ChartBar {
	bar := ChartBar{Name: name, Figure: units.Time(l.Wall), Time: l.Wall}
	for _, bucket := range append(buckets(), unresolved) {
		if d := value(l, bucket); d > 0 {
			bar.Parts = append(bar.Parts, ChartPart{bucket, d})
		}
	}
	return bar
}

// ledgerChart returns a chart of bars that ledgerBar made.
func ledgerChart(title string, bars []ChartBar) Chart {
	c := Chart{Title: title, Bars: lists.First(bars, maxChartBars)}
	overruns := func(bar ChartBar) bool {
		var sum time.Duration
		for _, part := range bar.Parts {
			sum += part.Time
		}
		return exceeds(sum, bar.Time)
	}
	if slices.ContainsFunc(c.Bars, overruns) {
		c.Caption = "A bar is longer than its wall time, which the line marks, where its parts come from traced calls that tracing slowed. "
	}
	if len(bars) > len(c.Bars) {
		c.Caption += fmt.Sprintf("The chart shows the first %d of %d.", len(c.Bars), len(bars))
	}
	return c
}

// AllSides returns a chart and a table of the typical step of every run in a report of gaps.
func (r *Report) AllSides() (Chart, Block) {
	runs, labels := []*analyze.Analysis{r.Gaps[0].Runs[0].source}, []string{r.Gaps[0].Labels()[0]}
	for _, s := range r.Gaps {
		runs, labels = append(runs, s.Runs[1].source), append(labels, s.Labels()[1])
	}
	scale := units.ScaleFor(slices.Max(lists.Map(runs, func(a *analyze.Analysis) time.Duration { return a.Step.Wall })))
	rows := append(buckets(), unresolved, wall)
	table := &Table{Title: "Typical step", Unit: scale.Unit, Columns: columns(append(rows, "throughput")...)}
	var bars []ChartBar
	for i, a := range runs {
		bars = append(bars, ledgerBar(labels[i], &a.Step))
		cells := lists.Map(rows, func(name string) Cell { return ledgerCell(scale, a, &a.Step, name) })
		table.Rows = append(table.Rows, Row{Name: labels[i], Cells: append(cells, Cell{Text: units.Rate(a.Throughput)})})
	}
	table.Rows = lists.First(table.Rows, maxChartBars)
	return ledgerChart("Where each side's typical step goes", bars), Block{Table: table}
}

// Predictions returns the chart of what each replayed change would save. It has no bars if none was replayed.
func (s *Section) Predictions() Chart {
	c := Chart{Title: "Predicted saving in a step", Caption: "Whiskers show the least and the most that a change may save."}
	if s.gap != nil {
		return c
	}
	a := s.Runs[0].source
	for _, p := range lists.First(a.WhatIf, maxChartBars) {
		c.Bars = append(c.Bars, ChartBar{
			Name: p.Spec, Figure: fmt.Sprintf("%s (%s)", units.Time(p.Saves), percent(p.Saves, a.Step.Wall)), Time: p.Saves, Interval: new(Interval(p.Range)),
		})
	}
	return c
}

func illustrateSweep(c *analyze.Comparison) Illustrations {
	return Illustrations{Charts: []Chart{ledgerChart("Where the mean call goes", lists.Map(c.Sweep, func(p analyze.SweepPoint) ChartBar {
		return ledgerBar(p.Runner+", "+runnerspec.Settings(p.Settings).String(), &p.Mean)
	}))}}
}

func illustrateTuning(r *tuning.Result) Illustrations {
	c := Chart{Title: "Saving in a step", Caption: "Whiskers are 95% intervals. A bar is hollow unless fresh rounds confirmed its saving."}
	for _, t := range lists.First(r.Trials, maxChartBars) {
		if t.Saves != nil {
			c.Bars = append(c.Bars, ChartBar{
				Name: runnerspec.Settings(t.Settings).String(), Figure: fmt.Sprintf("%s, %s", units.SignedTime(*t.Saves), t.Outcome),
				Time: *t.Saves, Interval: t.Interval, Unproven: t.Outcome != tuning.Confirmed,
			})
		}
	}
	return Illustrations{Charts: []Chart{c}}
}

func illustrateJob(job *ranks.Job) Illustrations {
	return Illustrations{Charts: jobCharts(job, "")}
}

func illustrateJobGap(g *ranks.Gap) Illustrations {
	sides := []string{filepath.Base(g.A.Name), filepath.Base(g.B.Name)}
	if sides[0] == sides[1] {
		sides = []string{g.A.Name, g.B.Name}
	}
	return Illustrations{Sides: sides, Charts: slices.Concat(jobCharts(g.A, ", in "+sides[0]), jobCharts(g.B, ", in "+sides[1]))}
}

// jobCharts draws the ranks that the job's tables show. The words of where end each title.
func jobCharts(job *ranks.Job, where string) []Chart {
	shown := extremeRanks(job.Ranks, func(r ranks.Rank) time.Duration { return r.Waits }, func(r ranks.Rank) bool {
		return slices.Contains(lists.First(job.Late, maxRankRows), r.Rank)
	})
	steps := ledgerChart("Where each rank's typical step goes"+where, lists.Map(shown, func(r ranks.Rank) ChartBar { return ledgerBar(rankName(r.Rank, job), &r.Step) }))
	if len(shown) < len(job.Ranks) {
		steps.Caption += fmt.Sprintf("These are the %d of %d ranks that wait least and most.", len(shown), len(job.Ranks))
	}
	if job.Steps == 0 { // No collective was looked at.
		return []Chart{steps}
	}
	waits := Chart{Title: "Time in collectives" + where, Caption: "The rank that the others wait for is the one that waits least."}
	for _, r := range shown {
		waits.Bars = append(waits.Bars, ChartBar{
			Name: rankName(r.Rank, job), Figure: units.Time(r.Collectives), Time: r.Collectives,
			Parts: []ChartPart{{"communication", r.Communication}, {"waiting", r.Waits}, {"unpaired", r.Unpaired}},
		})
	}
	return []Chart{waits, steps}
}

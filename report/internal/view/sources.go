package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file sets out the lines of a recorded program that its own time is spent at, and the
// frames of a trace that its host and idle time is spent in.

const (
	sourcesTitle = "Your code"
	framesTitle  = "Host and idle time by frame"
	maxSources   = 8
	// minSourceShare is the share of a step under which a line is left to the JSON.
	minSourceShare = 0.005
)

func sourceName(l analyze.Location, isFrame bool) string {
	switch {
	case isFrame && l.File == "":
		return l.Function
	case isFrame:
		return wording.FileAndLine(l.File, l.Line) + " " + l.Function
	}
	name := wording.FileAndLine(l.File, l.Line) + " " + wording.FunctionName(l.Function)
	switch {
	case l.Lock:
		return name + " (lock)"
	case l.Callee != "":
		return name + " → " + l.Callee
	}
	return name
}

// sourcesShown returns the first of some lines, which are in order, as far as they matter to a step.
func sourcesShown[S any](all []S, step time.Duration, timeOf func(S) time.Duration) []S {
	end := slices.IndexFunc(all, func(s S) bool { return float64(timeOf(s).Abs()) < minSourceShare*float64(step) })
	if end < 0 {
		end = len(all)
	}
	return all[:min(end, maxSources)]
}

func sourcesLegend(shown, all int, areFrames bool) string {
	if areFrames {
		return fmt.Sprintf("%d of %s. Time goes to the innermost frame or annotation on the thread that launches the work.", shown, units.Count(all, "frame"))
	}
	return fmt.Sprintf("%d of %s, estimated from samples. An arrow leads to the library's function that a line calls.", shown, units.Count(all, "line"))
}

// runSources returns the table of a program's longest lines.
func runSources(a *analyze.Analysis) (b Block) {
	shown := sourcesShown(a.Sources, a.Step.Wall, func(s analyze.Source) time.Duration { return s.Time })
	if len(shown) == 0 {
		return b
	}
	scale := units.ScaleForSmall(shown[0].Time)
	b.Table = &Table{Title: sourcesTitle, Unit: scale.Unit, Columns: columns("time", "share")}
	for _, s := range shown {
		b.Table.Rows = append(b.Table.Rows, Row{
			Name: sourceName(s.Location, a.SourcesAreFrames), Kind: LineRow, Time: s.Time,
			Cells: []Cell{timeCell(scale.Number, s.Time), {Text: percent(s.Time, a.Step.Wall), Time: s.Time}},
		})
	}
	legend := sourcesLegend(len(shown), len(a.Sources), a.SourcesAreFrames)
	if a.SourcesAreFrames {
		var named time.Duration
		for _, s := range a.Sources {
			named += s.Time
		}
		b.Table.Title = framesTitle
		legend += fmt.Sprintf(" All the frames name %s of the host and idle time.", percent(named, a.Step.Buckets["host"]+a.Step.Buckets["idle"]))
	}
	b.say(legend)
	return b
}

// gapSources returns the table of the lines that moved most between two programs.
func gapSources(g *analyze.Gap) (b Block) {
	all, title, areFrames := g.Sources, sourcesTitle, g.A.SourcesAreFrames && g.B.SourcesAreFrames
	if areFrames {
		title = framesTitle
	}
	if g.MeanSources != nil {
		all, title = g.MeanSources, title+", in the mean step"
	}
	shown := sourcesShown(all, min(g.A.Step.Wall, g.B.Step.Wall), func(s analyze.SourceGap) time.Duration { return s.Gap })
	if len(shown) == 0 {
		return b
	}
	scale := units.ScaleForSmall(max(shown[0].A, shown[0].B))
	b.Table = &Table{Title: title, Unit: scale.Unit, Columns: columns("A", "B", "gap")}
	var total time.Duration
	for _, s := range shown {
		total += s.Gap
		b.Table.Rows = append(b.Table.Rows, Row{
			Name: sourceName(s.Location, areFrames), Kind: LineRow, Time: s.Gap,
			Cells: []Cell{timeCell(scale.Number, s.A), timeCell(scale.Number, s.B), timeCell(scale.Signed, s.Gap)},
		})
	}
	legend := wording.Sentences{sourcesLegend(len(shown), len(all), areFrames)}
	legend.Add(!areFrames, "A line is named as on the side where it takes longer.")
	if why := whyPartsExceedGap(g, total); len(why) > 0 {
		legend = slices.Concat(legend, wording.Sentences{"Together they moved by " + units.SignedTime(total) + "."}, why)
	}
	b.say(legend.String())
	return b
}

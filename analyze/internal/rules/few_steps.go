package rules

import (
	"fmt"

	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

var fewSteps = Rule{
	ID: "few-steps",
	Doc: fmt.Sprintf("A diff has no intervals, so only a gap of over %s gets a verdict. A side has fewer than %d steps, or one round "+
		"with one trace, or [a latency that you gave](#your-own-figures).", percent(gap.MinShareWithoutInterval), gap.MinForInterval),
	Evidence:       fewStepsEvidence{},
	AboutStepCount: true,
	Unfair:         true,
	OfGap:          findFewSteps,
}

type fewStepsEvidence struct {
	StepsA      int  `json:"steps_a"`
	StepsB      int  `json:"steps_b"`
	WallGiven   bool `json:"wall_given"`
	OneByFormat bool `json:"one_step_format,omitzero" doc:"a side's format gives one step, however many ran"`
}

func findFewSteps(g *gap.Gap) *Observation {
	if g.Typical.HasIntervals() {
		return nil
	}
	isTable := func(run *sample.Summary) bool { return run.DurationsOnly && run.Census.Total == 1 }
	return &Observation{Evidence: fewStepsEvidence{
		StepsA: len(g.A.Steps), StepsB: len(g.B.Steps), WallGiven: g.A.Outside != 0 || g.B.Outside != 0, OneByFormat: isTable(g.A) || isTable(g.B),
	}}
}

func (e fewStepsEvidence) Explain(runtimes.Audience) Explanation {
	saw, consequence := "", fmt.Sprintf("so only a gap over %s gets a verdict.", percent(gap.MinShareWithoutInterval))
	switch {
	case min(e.StepsA, e.StepsB) < gap.MinForInterval:
		saw = fmt.Sprintf("A has %s and B has %d. An interval takes %d a side, %s",
			units.Count(e.StepsA, "usable step"), e.StepsB, gap.MinForInterval, consequence)
	case e.WallGiven:
		saw = "A given wall time is one figure, with no interval, " + consequence
	default:
		saw = "A side has one round and one trace, which give no interval."
	}
	x := Explanation{
		Saw:   saw,
		Cause: "Steps of one and the same run differ, and these cannot show by how much.",
		Try:   fmt.Sprintf("Record %d steps or more a side, after a warm-up.", steps.MinForTail),
	}
	switch {
	case e.OneByFormat:
		x.Cause, x.Try = "The format gives one step, however many ran, and so cannot show how much they differ.", wording.RecordEachStep
	case e.WallGiven && min(e.StepsA, e.StepsB) >= gap.MinForInterval:
		x.Cause, x.Try = "One figure cannot show how much the steps differ.", "Compare the traces without a given wall time too."
	}
	return x
}

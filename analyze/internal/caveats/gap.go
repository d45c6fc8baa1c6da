package caveats

import (
	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/wording"
)

// OfGap says what limits a comparison, beyond what limits each of its runs.
func OfGap(g *gap.Gap) *Caveats {
	c := none()
	switch {
	case g.A.Series != nil && g.B.Series != nil:
		c.addOfRounds(g)
	case g.BothTimeCalls():
		c.addOfUnplannedCalls(g)
	default:
		c.Warnings.Add(g.A.TimesCalls() || g.B.TimesCalls(), wording.BundleAgainstBareTrace)
		c.Notes.Add(g.Typical.HasIntervals(), wording.IntervalsWithinOneRun)
	}

	// The rule outside-steps explains a sure change. A gate goes by this warning, which also covers the others.
	if a, b := g.A.Between, g.B.Between; a != nil && b != nil {
		change, smallerWall := stats.Abs(*b-*a), min(g.A.Typical().Wall(), g.B.Typical().Wall())
		c.Warnings.Add(change > stats.Abs(g.Typical.Difference.Wall()) && float64(change) > gap.MinShare*float64(smallerWall),
			wording.VerdictLeavesOutPauses(*a, *b))
	}
	c.Warnings.Add(g.WholeTraces, wording.OnlyOneHasSteps)
	c.Warnings.Add(g.ComputeRecorded() && !g.ComputeAlike(), wording.ComputeTimedDifferently)

	if typical, mean := g.Typical, g.Mean; typical.Verdict != gap.Unclear && mean.CauseClear {
		c.Notes.Add(mean.Cause != typical.Cause || mean.Verdict != typical.Verdict,
			wording.MeanTellsAnotherStory(stats.Abs(mean.Difference.Wall()), string(mean.Verdict), mean.Cause))
	}
	c.addOfOverhead(g)

	c.Notes.Add(g.BothTimeCalls() && g.A.Calls.Stamped != g.B.Calls.Stamped && g.A.Calls.WholeSteps == g.B.Calls.WholeSteps, wording.OnlyOneSideIsStamped)
	c.Notes.Add(g.Comparable(ledger.OwnCode) && g.A.Calls.WholeSteps != g.B.Calls.WholeSteps, wording.OnlyOneSideIsAProgram)
	c.Notes.Add(g.AcrossRuntimes() && g.ComputeRecorded(), wording.OpsPooledByFamily)
	if a, b := g.A.Workload, g.B.Workload; a != nil && b != nil {
		c.Notes.Add(b.IsConvertedFrom(a), wording.ModelWasConverted("B", "A"))
		c.Notes.Add(a.IsConvertedFrom(b), wording.ModelWasConverted("A", "B"))
	}
	return c
}

// addOfRounds says what limits two runs that tracegap made itself, in rounds.
func (c *Caveats) addOfRounds(g *gap.Gap) {
	together := g.A.Series.ID == g.B.Series.ID
	c.Notes.Add(together && !g.TookTurns(), wording.OnlyOneRound)
	for _, side := range g.Sides() {
		run := side.This
		needed := run.Language.CallsToCompile()
		c.Notes.Add(run.Plan != nil && g.Typical.FindsSlower(side) && g.Typical.Cause != model.Compute.String() && run.Census.Warmup < needed*len(run.Rounds()),
			wording.JITNotWarm(needed))
	}
	c.Notes.Add(!together, wording.NotInTurns)
	c.Notes.Add(!g.BothPlanned() && !knowModelFiles(g.Pair), wording.ModelFileUnknown)
	if interval, ok := g.Typical.Interval(ledger.Wall); ok && together && g.A.Series.Precision > 0 {
		reached := stats.Share(interval.High-interval.Low, 2*g.A.Typical().Wall())
		c.Notes.Add(reached > g.A.Series.Precision, wording.PrecisionNotReached(reached, g.A.Series.Precision))
	}
}

func knowModelFiles(p gap.Pair) bool {
	return p.A.Workload.Model.SHA256 != "" && p.B.Workload.Model.SHA256 != ""
}

// minShareBetweenSteps is the share of a step from which the time between steps is worth a warning.
const minShareBetweenSteps = 0.10

// addOfUnplannedCalls says what limits the comparison when a side is a program that ran as it pleased.
func (c *Caveats) addOfUnplannedCalls(g *gap.Gap) {
	c.Notes.Add(true, wording.IntervalsWithinOneProcess)
	c.Notes.Add(!knowModelFiles(g.Pair), wording.ModelFileUnknown)
	difference, sides := stats.Abs(g.Typical.Difference.Wall()), g.Sides()
	for i, side := range sides {
		unseen, list := gap.UnseenWork(side.This, side.Other), &c.Notes
		if stats.Share(unseen.Wall(), difference) > gap.MinCauseShare {
			list = &c.Warnings
		}
		list.Add(unseen.Wall() > 0, wording.RecordingMayMissWork(side.Name, sides[1-i].Name, unseen.Wall()))

		// If the other side's time between steps is known too, OfGap compares the two.
		between := side.This.Between
		if between != nil && side.Other.Between == nil && side.This.Calls.MissesOwnWork() && !g.Typical.FindsSlower(side) {
			c.Warnings.Add(stats.Share(*between, side.This.Typical().Wall()) > minShareBetweenSteps && *between > difference,
				wording.RecordingWorksBetweenSteps(side.Name, *between))
		}
	}
}

// addOfOverhead says why the overhead is not split further, and how to split it.
func (c *Caveats) addOfOverhead(g *gap.Gap) {
	isCause := g.Typical.Cause == ledger.Overhead.Name
	switch {
	case !g.ComputeRecorded() || seesNoOverhead(g.A) || seesNoOverhead(g.B):
	case !g.ClocksAligned():
		c.Notes.Add(isCause, wording.OverheadNeedsAlignedClocks)
	case g.AcrossRuntimes() && g.BothTimeCalls():
		c.Notes.Add(true, wording.EachRuntimeHasItsTracer)
	case !g.OverheadAlike():
		c.Notes.Add(true, wording.OverheadTracedDifferently)
	default:
		c.Notes.Add(isCause, wording.TracingHidesOverhead(g.A.TracingCost, g.B.TracingCost))
	}
}

// seesNoOverhead reports whether a run's format gives only the durations of kernels and copies, and a step that is their sum.
func seesNoOverhead(s *sample.Summary) bool {
	unseen := func(b model.Bucket) bool { return s.Basis[b] == model.Unrecorded }
	return s.DurationsOnly && unseen(model.Launch) && unseen(model.HostTime) && unseen(model.Idle) &&
		stats.Share(stats.Abs(ledger.Overhead.In(s.Typical())), s.Typical().Wall()) < gap.MinShare
}

// HowToNarrow says how to get about half the interval, which takes four times the data.
func HowToNarrow(p gap.Pair) string {
	if oneStepOnly := func(s *sample.Summary) bool { return s.DurationsOnly && s.Census.Total == 1 && !s.TimesCalls() }; oneStepOnly(p.A) || oneStepOnly(p.B) {
		return wording.TimeEachStep
	}
	if !p.BothPlanned() && !p.InOneSeries() {
		return wording.RecordMoreSteps(max(steps.MinForTail, 4*min(len(p.A.Steps), len(p.B.Steps))))
	}
	rounds := max(gap.MinForInterval, 4*min(len(p.A.Rounds()), len(p.B.Rounds())))
	if !p.BothPlanned() || !runnerspec.SafeToSuggest(p.A.Plan.Spec, p.A.Plan.Flags) || !runnerspec.SafeToSuggest(p.B.Plan.Spec, nil) {
		return wording.CompareCommandsAgain(rounds)
	}
	return wording.CompareAgain(p.A.Plan.Spec, p.B.Plan.Spec, rounds, p.A.Plan.Flags)
}

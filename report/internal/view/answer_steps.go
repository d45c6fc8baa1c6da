package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file words the part of a report's answer that is about the steps themselves: their
// kinds, how many are in flight, and the time in and around them that is not their own.

const (
	// minConcurrency is the mean number of steps in flight from which they are said to overlap.
	minConcurrency = 1.05
	// minConcurrencyGap is the difference in that number from which two runs are under unlike loads.
	minConcurrencyGap = 0.5
	// minUnresolvedShare is the share of a step from which an answer explains unresolved time.
	minUnresolvedShare = 0.05
	// Two runs' set-up is mentioned if it differs by minSetupGap, and by a factor of minSetupRatio.
	minSetupGap   = time.Second
	minSetupRatio = 1.5
	// Their warm-up is mentioned if it differs by that factor, and by minWarmupShare of the steps' whole time.
	minWarmupShare = 0.25
	// minMixChange is by how much a kind's share of the steps must change, for the mix to be said to differ.
	minMixChange = 0.1
	// maxKindsNamed keeps a list of kinds to a line or two.
	maxKindsNamed = 3
)

func overlaps(a *analyze.Analysis) bool { return a.Concurrency >= minConcurrency }

func hasKinds(a *analyze.Analysis) bool { return len(a.StepKinds) > 1 }

func shownKind(a *analyze.Analysis) string {
	return a.StepKinds[max(0, slices.IndexFunc(a.StepKinds, func(k analyze.StepKind) bool { return k.Shown }))].Name
}

// comparedKind names the kind that a gap is of, as g.Kinds does.
func comparedKind(g *analyze.Gap) string {
	if hasKinds(g.A) {
		return shownKind(g.A)
	}
	return shownKind(g.B)
}

// describeKinds lists a run's kinds of step, those that take most time first.
func describeKinds(a *analyze.Analysis) string {
	kinds := slices.SortedStableFunc(slices.Values(a.StepKinds), func(x, y analyze.StepKind) int { return cmp.Compare(y.Total, x.Total) })
	parts := lists.Map(lists.First(kinds, maxKindsNamed), func(k analyze.StepKind) string {
		part := fmt.Sprintf("%s of %s", units.Count(k.Steps, "step"), units.Time(k.P50))
		if hasKinds(a) {
			part += " (" + k.Name + ")"
		}
		return part
	})
	if more := len(kinds) - len(parts); more > 0 {
		parts = append(parts, units.Count(more, "more kind"))
	}
	return wording.List(parts)
}

func totalTime(a *analyze.Analysis) (total time.Duration) {
	for _, k := range a.StepKinds {
		total += k.Total
	}
	return total
}

// aboutSteps says what else one run's reader must know of its steps.
func aboutSteps(a *analyze.Analysis) (s wording.Sentences) {
	s = unresolvedReasons(a, "it")
	if between := a.Between; between != nil {
		s.Add(*between > a.Mean.Wall, fmt.Sprintf("More time passes between the steps than in them: %s each.", units.Time(*between)))
	}
	s.Add(hasKinds(a), fmt.Sprintf("The run has %d kinds of step: %s.", len(a.StepKinds), describeKinds(a)))
	s.Add(overlaps(a), fmt.Sprintf("On average %.1f steps are in flight at once, and the throughput is %s.", a.Concurrency, units.Rate(a.Throughput)))
	return s
}

// unresolvedReasons explains the larger parts of a step's unresolved time. The step goes by the given name.
func unresolvedReasons(a *analyze.Analysis, step string) (s wording.Sentences) {
	matters := func(d time.Duration) bool { return float64(d) > minUnresolvedShare*float64(a.Step.Wall) }
	s.Add(matters(a.Step.EarlierWork), fmt.Sprintf("For %s of %s the GPU is busy with earlier work, launched before the trace or the step began.",
		units.Time(a.Step.EarlierWork), step))
	s.Add(matters(a.Step.LostWork), fmt.Sprintf("For %s of %s the GPU may be running kernels that the tracer lost.", units.Time(a.Step.LostWork), step))
	return s
}

// overAllKinds says how the mean of all the steps moved, if that is clear and the kind that is compared shows nothing.
func overAllKinds(g *analyze.Gap) []string {
	all := g.AllKinds
	if all == nil || all.Interval == nil || !all.Interval.ExcludesZero() || g.Verdict != analyze.Unclear || float64(all.Gap.Abs()) < minMeanMovement*float64(all.A) {
		return nil
	}
	a, b := sideNames(g)
	direction := analyze.Slower
	if all.Gap < 0 {
		direction = analyze.Faster
	}
	return []string{fmt.Sprintf("On average over all kinds of step, %s is %s %s than %s (%s).", b, units.Time(all.Gap.Abs()), direction, a, signedPercent(all.Gap, all.A))}
}

// whyTheQueueMoved explains a gap that is mostly time behind other steps, if about as many are in
// flight on both sides. The queue is then only the effect of each step's work on the GPU.
func whyTheQueueMoved(g *analyze.Gap, gap *analyze.Ledger) (s wording.Sentences) {
	queue, onGPU := gap.Details["idle.queue"], gap.Wall-gap.Overhead
	others := min(g.A.Concurrency, g.B.Concurrency) - 1
	explained := float64(onGPU) * others / float64(queue)
	s.Add(2*queue.Abs() > gap.Wall.Abs() && math.Abs(g.A.Concurrency-g.B.Concurrency) < minConcurrencyGap && explained > 0.5,
		fmt.Sprintf("That queue is an effect: each step's kernels and copies moved by %s, and it also waits for those of the others.", units.SignedTime(onGPU)))
	return s
}

// scopeOf returns the words that open a verdict which is not of all the steps, or "".
func scopeOf(g *analyze.Gap) string {
	switch {
	case g.WholeTraces:
		return "over the whole traces, "
	case len(g.Kinds) > 0:
		return "in steps of the kind “" + comparedKind(g) + "”, "
	case g.KindsDiffer:
		return "in the kind of step that each repeats most, "
	}
	return ""
}

// aboutStepsOfGap says what else the reader of a gap must know of the two runs' steps.
func aboutStepsOfGap(g *analyze.Gap) (s wording.Sentences) {
	a, b := sideNames(g)
	s.Add(overlaps(g.A) || overlaps(g.B), fmt.Sprintf("%s has %.1f steps in flight and a throughput of %s, against %.1f and %s in %s.",
		b, g.B.Concurrency, units.Rate(g.B.Throughput), g.A.Concurrency, units.Rate(g.A.Throughput), a))

	s.Add(g.KindsDiffer, fmt.Sprintf("The two have different kinds of step: %s has %s; %s has %s.", a, describeKinds(g.A), b, describeKinds(g.B)))
	if len(g.Kinds) > 1 {
		s = append(s, describeOtherKinds(g))
		s.Add(!g.KindsDiffer && mixDiffers(g), fmt.Sprintf("The mix of kinds differs: %s has %s; %s has %s.", a, describeKinds(g.A), b, describeKinds(g.B)))
	}
	s.Add(g.KindsDiffer || len(g.Kinds) > 0, fmt.Sprintf("In total, the steps take %s in %s and %s in %s.",
		units.Time(totalTime(g.A)), a, units.Time(totalTime(g.B)), b))

	s = slices.Concat(s, unresolvedReasons(g.A, a+"'s step"), unresolvedReasons(g.B, b+"'s step"))
	if setupDiffers(g) {
		s = append(s, fmt.Sprintf("Before the steps, set-up took %s in %s and %s in %s.", units.Time(*g.A.Setup), a, units.Time(*g.B.Setup), b))
	}
	warmA, warmB := *cmp.Or(g.A.Warmup, new(time.Duration)), *cmp.Or(g.B.Warmup, new(time.Duration))
	s.Add(float64((warmB-warmA).Abs()) > minWarmupShare*float64(min(totalTime(g.A), totalTime(g.B))) &&
		float64(max(warmA, warmB)) >= minSetupRatio*float64(min(warmA, warmB)),
		fmt.Sprintf("These figures leave out slow first steps as warm-up: %s in %s, and %s in %s.", timeOrNone(warmA), a, timeOrNone(warmB), b))
	return s
}

func setupDiffers(g *analyze.Gap) bool {
	x, y := g.A.Setup, g.B.Setup
	return x != nil && y != nil && (*y-*x).Abs() >= minSetupGap && float64(max(*x, *y)) >= minSetupRatio*float64(min(*x, *y))
}

func timeOrNone(d time.Duration) string {
	if d == 0 {
		return "none"
	}
	return units.Time(d)
}

// mixDiffers reports whether the kind that is compared has a clearly larger share of one side's steps.
func mixDiffers(g *analyze.Gap) bool {
	share := func(a *analyze.Analysis) float64 {
		var all int
		for _, k := range a.StepKinds {
			all += k.Steps
		}
		return float64(a.StepsUsed) / float64(all)
	}
	return math.Abs(share(g.A)-share(g.B)) > minMixChange
}

// describeOtherKinds gives the gaps of the kinds that the verdict is not of, the largest first.
func describeOtherKinds(g *analyze.Gap) string {
	others := slices.DeleteFunc(slices.Clone(g.Kinds), func(k analyze.PartGap) bool { return k.Name == comparedKind(g) })
	slices.SortStableFunc(others, func(x, y analyze.PartGap) int { return cmp.Compare(y.Gap.Abs(), x.Gap.Abs()) })
	parts := lists.Map(lists.First(others, maxKindsNamed), func(k analyze.PartGap) string {
		part := fmt.Sprintf("steps of the kind “%s” go from %s to %s", k.Name, units.Time(k.A), units.Time(k.B))
		if k.Interval == nil {
			part += ", but are too few for an interval"
		} else if !k.Interval.ExcludesZero() {
			part += ", which is no clear difference"
		}
		return part
	})
	if more := len(others) - len(parts); more > 0 {
		parts = append(parts, "and there are "+units.Count(more, "more kind"))
	}
	return "Besides, " + strings.Join(parts, "; ") + "."
}

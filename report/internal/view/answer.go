package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file words the sentences that follow a report's headline, from the verdict and
// the ledger. answer_findings.go adds what the findings say, and answer_steps.go
// what there is to say of the steps themselves.

// runAnswer says what one run's step comes to.
func runAnswer(a *analyze.Analysis) []string {
	return besides(runHeadline(a), aboutSteps(a), runLines(a))
}

// maxTracingShare is how much of a step tracing may add, before the split of its host time means little.
const maxTracingShare = 0.5

// stepSummary gives the length of a step, and its largest part.
func stepSummary(a *analyze.Analysis) []string {
	if wallIsSumOfOps(a) {
		return []string{fmt.Sprintf("The ops' times add up to %s. That is not the latency, which this profile does not give.", units.Time(a.Step.Wall))}
	}
	subject := "A typical step"
	if a.StepsUsed == 1 {
		subject = "The step"
	}
	if hasKinds(a) {
		subject += " (" + shownKind(a) + ")"
	}
	length := fmt.Sprintf("%s takes %s", subject, units.Time(a.Step.Wall))
	largest := slices.MaxFunc(append(buckets(), unresolved), func(x, y string) int {
		return cmp.Compare(value(&a.Step, x), value(&a.Step, y))
	})
	share := percent(value(&a.Step, largest), a.Step.Wall)
	if estimated(a, largest) {
		share += ", estimated"
	}
	added, overWall := -a.Step.Unresolved, value(&a.Step, largest) > a.Step.Wall
	switch {
	case !recorded(a, compute):
		return []string{length + ", but the trace cannot say how much of it is computing."}
	case largest != compute && (overWall || float64(added) > maxTracingShare*float64(a.Step.Wall)):
		return []string{length + ".", fmt.Sprintf("Tracing added %s to it, so the trace cannot say how that time is split.", units.Time(added))}
	case overWall:
		return []string{length + ", and its largest part is computing.", fmt.Sprintf("Tracing added %s, so the exact share is unknown.", units.Time(added))}
	}
	return []string{fmt.Sprintf("%s, and its largest part is %s (%s).", length, wordsOfRow(largestDetail(&a.Step, largest), a).Activity, share)}
}

// largestDetail returns the detail that is all but a rounding error of a bucket, or else the bucket.
func largestDetail(l *analyze.Ledger, bucket string) string {
	if detail := mostly(l, bucket); detail != "" && percent(value(l, detail), l.Wall) == percent(value(l, bucket), l.Wall) {
		return detail
	}
	return bucket
}

// gapAnswer gives a gap's headline, and then the figures behind it. If the programs' own timers
// mislead, those start with what they report, since that is the figure that the reader came with.
func gapAnswer(g *analyze.Gap) []string {
	var illusion wording.Sentences
	scope := scopeOf(g)
	if sentence := timerIllusion(g); sentence != "" {
		illusion, scope = wording.Sentences{sentence}, "like for like, "+scope
	}
	var known, aside []string // what the stamps at the runtime's entry point add to the verdict
	switch {
	case callerLeads(g) && scope == "" && g.Verdict == analyze.Unclear && g.OfMean.Verdict != analyze.Unclear:
		known = []string{"In typical steps, " + aroundAndInside(g)} // The verdict that follows is of the mean.
	case callerLeads(g) && scope == "":
		known, scope = []string{aroundAndInside(g)}, "in all, "
	case g.Cause == nil || *g.Cause != host: // Otherwise the verdict says it.
		aside = aroundTheCall(g)
	}
	open := func(alone, continued string) string {
		if scope == "" {
			return alone
		}
		return strings.ToUpper(scope[:1]) + scope[1:] + continued
	}
	return besides(gapHeadline(g), gapLead(g), overAllKinds(g), illusion, known, trueGap(g, open), aside, aboutStepsOfGap(g))
}

// trueGap gives the verdict, and the bucket and the finding behind it. open
// chooses its first words: those that start a sentence, or those that continue one.
func trueGap(g *analyze.Gap, open func(alone, continued string) string) []string {
	a, b := sideNames(g)
	verdict := func(opening string, j analyze.Judgement, gap *analyze.Ledger, base time.Duration) []string {
		statement := fmt.Sprintf("%s%s is %s %s than %s (%s)", opening, b, units.Time(gap.Wall.Abs()), j.Verdict, a, signedPercent(gap.Wall, base))
		return slices.Concat(withCause(statement, g, j, gap), whyTheQueueMoved(g, gap), gapLines(g), gapExplanation(g, true))
	}

	var other []string // the verdict on the mean or the tail
	switch {
	case g.Verdict != analyze.Unclear:
		return verdict(open("", ""), g.Judgement, &g.Step, g.A.Step.Wall)
	case g.OfMean.Verdict != analyze.Unclear:
		other = verdict(open("On average ", "on average "), g.OfMean, &g.Mean, g.A.Mean.Wall)
	case g.OfTail != nil && g.OfTail.Verdict != analyze.Unclear:
		other = verdict(open("In the slowest tenth of steps, ", "in the slowest tenth of steps, "), *g.OfTail, g.Tail, g.A.Tail.Wall)
	case g.SlowerLevel != nil && g.SlowerLevel.Interval != nil && g.SlowerLevel.Interval[0] > 0:
		level := g.SlowerLevel
		other = []string{fmt.Sprintf("%sits slower level, %s is %s slower than %s (%s).",
			open("At ", "at "), b, units.Time(level.Gap), a, signedPercent(level.Gap, level.A))}
	case meanMovedFar(g):
		lead := open("Typical", "typical") + " steps show no clear difference"
		mean := fmt.Sprintf("The mean moved by %s (%s), but in too few steps to be sure of.", units.SignedTime(g.Mean.Wall), signedPercent(g.Mean.Wall, g.A.Mean.Wall))
		return slices.Concat(noClearGap(g, lead), []string{mean}, gapLines(g), gapExplanation(g, false))
	case len(gapLines(g)) > 0 && open("", "continued") == "": // The lines are the surest thing that there is to tell.
		lead := fmt.Sprintf("Over the whole step, no clear difference shows between %s and %s", b, a)
		return slices.Concat(gapLines(g), noClearGap(g, lead), gapExplanation(g, false))
	default:
		lead := fmt.Sprintf("%s difference between %s and %s", open("No clear", "there is no clear"), b, a)
		return slices.Concat(noClearGap(g, lead), gapLines(g), gapExplanation(g, false))
	}
	return append(other, noClearGap(g, "Typical steps show no clear difference")...)
}

// minMeanMovement is the share of a step by which the mean must have moved, to be mentioned without a verdict.
const minMeanMovement = 0.1

// meanMovedFar reports whether the means differ by much more than the typical steps can.
func meanMovedFar(g *analyze.Gap) bool {
	interval, ok := g.Intervals[wall]
	beyond := max(g.Mean.Wall-interval[1], interval[0]-g.Mean.Wall)
	return ok && float64(beyond) > minMeanMovement*float64(min(g.A.Mean.Wall, g.B.Mean.Wall))
}

// noClearGap says, after its lead, how large the gap of the typical steps could still be.
func noClearGap(g *analyze.Gap, lead string) []string {
	gap := units.SignedTime(g.Step.Wall)
	sentences := wording.Sentences{fmt.Sprintf("%s: the gap is %s (%s), from too few steps to judge.", lead, gap, signedPercent(g.Step.Wall, g.A.Step.Wall))}
	if interval, ok := g.Intervals[wall]; ok {
		sentences[0] = fmt.Sprintf("%s: the gap measured %s, and the two are within ±%s.", lead, gap, units.Time(reach(&interval)))
	}
	moved := surelyMoved(g)
	sentences.Add(len(moved) > 0, "Beyond its own noise, though, "+strings.Join(moved, ", and ")+".")
	return sentences
}

// withCause completes the sentence of a verdict with its cause, claiming no more than j does.
func withCause(statement string, g *analyze.Gap, j analyze.Judgement, gap *analyze.Ledger) []string {
	cause := *j.Cause
	what := fmt.Sprintf("%s (%s)", cause, units.SignedTime(value(gap, cause)))
	if detail := mostly(gap, cause); detail != "" {
		what = strings.TrimSuffix(what, ")") + ", mostly " + detail + ")"
	}
	switch {
	case cause == unresolved && (!recorded(g.A, compute) || !recorded(g.B, compute)):
		return []string{statement + ", but without kernel times the traces cannot say why."}
	case cause == unresolved && 2*gap.Unresolved.Abs() < gap.Wall.Abs():
		return []string{statement + ", but the two were recorded too differently to say why."}
	case cause == unresolved && (blindToKernels(g.A) || blindToKernels(g.B)):
		return []string{
			fmt.Sprintf("%s, but a profile that cannot see kernels does not show why: %s is unresolved.", statement, units.SignedTime(gap.Unresolved)),
			"A recording with Nsight Systems would.",
		}
	case cause == unresolved:
		return []string{fmt.Sprintf("%s, but the traces do not show why: %s is unresolved.", statement, units.SignedTime(gap.Unresolved))}
	case cause == host && j.CauseClear && gap == &g.Step && !intervalOf(g, host).ExcludesZero():
		what = fmt.Sprintf("host time in the caller (%s)", units.SignedTime(gap.Caller))
	case cause == overhead:
		what = fmt.Sprintf("overhead, the time outside kernels and copies (%s)", units.SignedTime(gap.Overhead))
	}
	moreIsUnresolved := (gap.Unresolved < 0) == (gap.Wall < 0) && gap.Unresolved.Abs() > value(gap, cause).Abs()
	switch {
	case j.CauseClear:
		return []string{statement + ", and the cause is " + what + "."}
	case cause != overhead && moreIsUnresolved:
		return []string{statement + ".", fmt.Sprintf("The cause is not settled: it may be %s, but %s is unresolved.", what, units.SignedTime(gap.Unresolved))}
	case g.Intervals == nil:
		return []string{statement + ", and what moved most is " + what + "."}
	}
	doubt := "its interval includes zero"
	if interval := intervalOf(g, cause); gap == &g.Step && interval != nil && interval.ExcludesZero() {
		doubt = "time that the trace could not place may outweigh it"
	}
	return []string{statement + ".", "The cause is not settled: " + what + " moved most, but " + doubt + "."}
}

func blindToKernels(a *analyze.Analysis) bool { return a.Device == "GPU" && a.Counts.Kernels == nil }

// mostly returns the detail that makes up most of a bucket's gap, if one does.
func mostly(gap *analyze.Ledger, bucket string) string {
	for _, detail := range detailsOf(gap, bucket) {
		if detail != kernels && float64(gap.Details[detail])/float64(gap.Buckets[bucket]) > 0.5 {
			return detail
		}
	}
	return ""
}

// minMention is the share of the wall time under which a row that surely moved
// is left to the table. Rows of a few microseconds differ between any two runs.
const minMention = 0.001

// surelyMoved describes the rows whose own interval excludes zero, the largest
// first. A bucket is left out if the details that are named make up most of it.
func surelyMoved(g *analyze.Gap) []string {
	moved := func(name string) bool {
		interval := intervalOf(g, name)
		return interval != nil && interval.ExcludesZero() && float64(value(&g.Step, name).Abs()) > minMention*float64(g.A.Step.Wall)
	}
	toldByDetails := func(bucket string) bool {
		var told time.Duration
		for _, detail := range detailsOf(&g.Step, bucket) {
			if moved(detail) {
				told += value(&g.Step, detail)
			}
		}
		return 2*told.Abs() > value(&g.Step, bucket).Abs()
	}
	names := slices.DeleteFunc(ledgerRows(&g.A.Step, &g.B.Step), func(name string) bool {
		toldAlready := callersDiffer(g) && (name == host || isCallers(name))
		return !moved(name) || toldAlready || name != compute && toldByDetails(name)
	})
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(value(&g.Step, y).Abs(), value(&g.Step, x).Abs()) })
	return lists.Map(names, func(name string) string { return name + " moved by " + units.SignedTime(value(&g.Step, name)) })
}

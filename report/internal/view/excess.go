package view

import (
	"fmt"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file says why the parts of a figure add up to more than the figure itself.

// minExcess is the share by which parts must exceed their whole for a reader to notice.
const minExcess = 0.005

// exceeds reports whether parts go further than their whole, and in the same direction.
func exceeds(parts, whole time.Duration) bool {
	return (parts < 0) == (whole < 0) && float64(parts.Abs()) > (1+minExcess)*float64(whole.Abs())
}

// whyRowsExceedWall explains a ledger whose rows are longer than a step. The rows go by
// the given words, such as "The rows". It returns "" if they fit.
func whyRowsExceedWall(a *analyze.Analysis, rows string) string {
	sum := a.Step.Wall - a.Step.Unresolved
	switch {
	case wallIsSumOfOps(a):
		return rows + " and the wall are sums of op times, and not a measured latency: timing each op slows it, so they usually add up to more than the latency."
	case !exceeds(sum, a.Step.Wall):
		return ""
	}
	reason := "they come from traced calls, which tracing slows, and the wall from untraced ones"
	if a.Rounds == nil || wallWasGiven(a) {
		reason = "they come from the trace, which tracing slows, and the wall is the figure that you gave"
	}
	return fmt.Sprintf("%s add up to %s, more than the wall's %s, because %s; a negative unresolved takes the excess back.",
		rows, units.Time(sum), units.Time(a.Step.Wall), reason)
}

// wallWasGiven reports whether a run's wall time is the user's own figure.
func wallWasGiven(a *analyze.Analysis) bool {
	run := drilldown.RunOf(a)
	return run != nil && run.WallIsGiven
}

// wallIsSumOfOps reports whether a run's profiler timed only its ops, and never the step around them.
func wallIsSumOfOps(a *analyze.Analysis) bool {
	return a.Steps == 1 && estimated(a, compute) && !recorded(a, "memcpy") && !recorded(a, overhead)
}

// whyGapRowsExceedWalls is whyRowsExceedWall for both sides of a gap. It says one thing once.
func whyGapRowsExceedWalls(g *analyze.Gap) (s wording.Sentences) {
	a, b := sideNames(g)
	ofA, ofB := whyRowsExceedWall(g.A, a+"'s rows"), whyRowsExceedWall(g.B, b+"'s rows")
	switch {
	case wallIsSumOfOps(g.A) && wallIsSumOfOps(g.B):
		return wording.Sentences{whyRowsExceedWall(g.A, "Each side's rows")}
	case ofA != "" && ofB != "" && g.A.Rounds != nil && g.B.Rounds != nil && !wallWasGiven(g.A) && !wallWasGiven(g.B):
		return wording.Sentences{ofA, fmt.Sprintf("Likewise, %s's add up to %s against %s.", b, units.Time(g.B.Step.Wall-g.B.Step.Unresolved), units.Time(g.B.Step.Wall))}
	}
	s.Add(ofA != "", ofA)
	s.Add(ofB != "", ofB)
	return s
}

// whyPartsExceedGap follows the total of some rows of a gap. It is empty unless that total is larger than a clear gap.
func whyPartsExceedGap(g *analyze.Gap, parts time.Duration) (s wording.Sentences) {
	s.Add(g.Verdict != analyze.Unclear && exceeds(parts, g.Step.Wall),
		fmt.Sprintf("That is more than the whole gap, because the rest of the step moved the other way (%s).", units.SignedTime(g.Step.Wall-parts)))
	return s
}

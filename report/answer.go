package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
)

// minMention is the share of the wall time under which a row that surely moved
// is left to the table. Rows of a few microseconds differ between any two runs.
const minMention = 0.001

// sideNames returns what to call A and B in a sentence.
func sideNames(g *analyze.Gap) (a, b string) {
	if g.A.Rounds == nil || g.B.Rounds == nil || g.A.Name == g.B.Name {
		return "A", "B"
	}
	return g.A.Name, g.B.Name
}

// answer says in a few sentences what a gap comes to.
func answer(g *analyze.Gap) string {
	if illusion := timerIllusion(g); illusion != "" {
		rest := strings.NewReplacer("No clear", "there is no clear", "On average", "on average", "In the slowest", "in the slowest")
		return illusion + " Like for like, " + rest.Replace(trueGap(g))
	}
	return trueGap(g)
}

// trueGap gives the verdict, and the bucket and finding behind it.
func trueGap(g *analyze.Gap) string {
	a, b := sideNames(g)
	if g.Verdict != analyze.Unclear {
		return fmt.Sprintf("%s is %s %s than %s (%s)%s", b, units.Time(g.Step.Wall.Abs()), g.Verdict, a,
			signedPercent(g.Step.Wall, g.A.Step.Wall), because(g, g.Judgement, &g.Step)) + explanation(g)
	}

	var sentences []string
	switch {
	case g.OfMean.Verdict != analyze.Unclear:
		sentences = append(sentences, fmt.Sprintf("On average %s is %s %s than %s (%s)%s", b, units.Time(g.Mean.Wall.Abs()),
			g.OfMean.Verdict, a, signedPercent(g.Mean.Wall, g.A.Mean.Wall), because(g, g.OfMean, &g.Mean)))
	case g.OfTail != nil && g.OfTail.Verdict != analyze.Unclear:
		sentences = append(sentences, fmt.Sprintf("In the slowest tenth of steps, %s is %s %s than %s (%s)%s", b, units.Time(g.Tail.Wall.Abs()),
			g.OfTail.Verdict, a, signedPercent(g.Tail.Wall, g.A.Tail.Wall), because(g, *g.OfTail, g.Tail)))
	}
	lead := fmt.Sprintf("No clear difference between %s and %s", b, a)
	ending := explanation(g)
	if len(sentences) > 0 {
		lead, sentences[0], ending = "Typical steps show no clear difference", sentences[0]+ending, ""
	}
	if interval, ok := g.Intervals[wall]; ok {
		sentences = append(sentences, fmt.Sprintf("%s: the gap measured %s, and the two are within ±%s.", lead,
			units.SignedTime(g.Step.Wall), units.Time(max(interval[0].Abs(), interval[1].Abs()))))
	} else {
		sentences = append(sentences, fmt.Sprintf("%s: the gap is %s (%s), from too few steps to judge.", lead,
			units.SignedTime(g.Step.Wall), signedPercent(g.Step.Wall, g.A.Step.Wall)))
	}
	if moved := surelyMoved(g); len(moved) > 0 {
		sentences = append(sentences, "Beyond its own noise, though, "+strings.Join(moved, ", and ")+".")
	}
	return strings.Join(sentences, " ") + ending
}

// because ends a sentence with the cause of a gap, claiming no more than j does.
func because(g *analyze.Gap, j analyze.Judgement, gap *analyze.Ledger) string {
	cause := *j.Cause
	what := fmt.Sprintf("%s (%s%s)", cause, units.SignedTime(value(gap, cause)), mostly(gap, cause))
	switch {
	case cause == unresolved && (!recorded(g.A, "compute") || !recorded(g.B, "compute")):
		return ", but without kernel times the traces cannot say why."
	case cause == unresolved && 2*gap.Unresolved.Abs() < gap.Wall.Abs():
		return ", but the two were recorded too differently to say why."
	case cause == unresolved:
		return fmt.Sprintf(", but the traces do not show why: %s is unresolved.", units.SignedTime(gap.Unresolved))
	case cause == overhead:
		what = fmt.Sprintf("overhead, the time outside kernels and copies (%s)", units.SignedTime(gap.Overhead))
	}
	switch {
	case j.CauseClear:
		return ", and the cause is " + what + "."
	case cause != overhead && gap.Unresolved < 0 == (gap.Wall < 0) && gap.Unresolved.Abs() > value(gap, cause).Abs():
		return fmt.Sprintf(". The cause is not settled: it may be %s, but %s is unresolved.", what, units.SignedTime(gap.Unresolved))
	case g.Intervals == nil:
		return ", and what moved most is " + what + "."
	}
	return ". The cause is not settled: " + what + " moved most, but its interval includes zero."
}

// mostly names the detail that makes up most of a bucket's gap, if one does.
func mostly(gap *analyze.Ledger, bucket string) string {
	for _, detail := range detailsOf(gap, bucket) {
		if detail != "compute.kernel" && float64(gap.Details[detail])/float64(gap.Buckets[bucket]) > 0.5 {
			return ", mostly " + detail
		}
	}
	return ""
}

// surelyMoved describes the rows whose own interval excludes zero, the largest
// first. A detail speaks for its bucket.
func surelyMoved(g *analyze.Gap) (phrases []string) {
	moved := func(name string) bool {
		interval, ok := intervalOf(g, name)
		return ok && interval.ExcludesZero() && float64(value(&g.Step, name).Abs()) > minMention*float64(g.A.Step.Wall)
	}
	names := slices.DeleteFunc(ledgerRows(&g.A.Step, &g.B.Step), func(name string) bool {
		return !moved(name) || name != "compute" && slices.ContainsFunc(detailsOf(&g.Step, name), moved)
	})
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(value(&g.Step, y).Abs(), value(&g.Step, x).Abs()) })
	for _, name := range names {
		phrases = append(phrases, name+" moved by "+units.SignedTime(value(&g.Step, name)))
	}
	return phrases
}

// intervalOf returns a row's interval, if the row can be compared at all.
func intervalOf(g *analyze.Gap, name string) (analyze.Interval, bool) {
	interval, ok := g.Intervals[name]
	if !ok {
		interval, ok = g.DetailIntervals[name]
	}
	return interval, ok && recorded(g.A, name) && recorded(g.B, name)
}

func signedPercent(part, whole time.Duration) string {
	if part > 0 && whole > 0 {
		return "+" + percent(part, whole)
	}
	return percent(part, whole)
}

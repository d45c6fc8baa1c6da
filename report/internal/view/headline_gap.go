package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file words the headline of a gap: which side is slower, by how much, why, and what to do.

// gapHeadline claims no more than the verdicts and findings of g do.
func gapHeadline(g *analyze.Gap) string { return claimOf(g).headline() }

func (c claim) headline() string {
	g := c.Gap
	var lead, doubt part
	leading, isLed := leadingFinding(g)
	if isLed {
		sentence := leadOf(g, leading)
		lead = part{sentence, withoutEvidence(sentence)}
		if brief := leading.details().NamedBrief; brief != nil { // It is about the time between steps.
			lead = part{brief(sideNames(g))}
			if c.scope == "a step" {
				c.scope = "within a step"
			}
		}
	}
	statement, try := c.explain()
	if isLed {
		if try = advice(leading.Try); strings.HasSuffix(lead[0], "measure again.") {
			try = nil // It has said what to do.
		}
	}
	if i := slices.IndexFunc(g.Findings, saysUnlike); i >= 0 {
		f := g.Findings[i]
		doubt = unlike(g, f, c.verdict == analyze.Unclear)
		if lead == nil && (!f.Suspected || c.verdict == analyze.Unclear) {
			try = advice(f.Try)
		}
	} else if f, misleads := misleadingTimer(g); misleads {
		doubt = part{
			fmt.Sprintf("Their own timers show %s, %sbecause %s.", timersShow(g), probably(f), reason(g, f)),
			fmt.Sprintf("Their own timers mislead, %sbecause %s.", probably(f), reason(g, f)),
		}
		if lead == nil && (c.verdict == analyze.Unclear || (*g.Reported-g.Step.Wall).Abs() > c.size) {
			try = advice(f.Try)
		}
	}
	const leadAt, statementAt, doubtAt, tryAt = 0, 1, 2, 3
	return fit([]part{lead, statement, doubt, append(try, "")},
		tryAt, tryAt, statementAt, tryAt, doubtAt, statementAt, statementAt, tryAt, leadAt, doubtAt)
}

// leadingFinding returns the finding with which the report of a gap opens, if there is one.
func leadingFinding(g *analyze.Gap) (Finding, bool) {
	for _, f := range newFindings(g, g.Findings) {
		if leadOf(g, f) != "" {
			return f, true
		}
	}
	return Finding{}, false
}

// unlike says why the sides are not like for like. If they differ in load, latency alone would
// mislead, so it gives their throughputs too.
func unlike(g *analyze.Gap, f analyze.Finding, afterDoubt bool) part {
	opening := "But this is "
	if afterDoubt {
		opening = "Besides, this is "
	}
	opening += probably(f) + "not like for like"
	withReason := opening + ": " + reason(g, f)
	fullest := withReason
	if math.Abs(g.A.Concurrency-g.B.Concurrency) >= minConcurrencyGap {
		_, b := sideNames(g)
		fullest += fmt.Sprintf(", and %s's throughput is %s against %s", b, units.Rate(g.B.Throughput), units.Rate(g.A.Throughput))
	}
	return part{fullest + ".", withReason + ".", opening + "."}
}

// timersShow says what the programs' own timers make of the gap.
func timersShow(g *analyze.Gap) string {
	slower, _ := slowerFirst(g, *g.Reported)
	return fmt.Sprintf("%s as %s slower", slower, units.Time(g.Reported.Abs()))
}

// slowerFirst returns the names of the slower side and the other, given the sign of a gap.
func slowerFirst(g *analyze.Gap, gap time.Duration) (slower, faster string) {
	a, b := sideNames(g)
	if gap < 0 {
		return a, b
	}
	return b, a
}

// A claim is the surest thing that a gap has to say.
type claim struct {
	*analyze.Gap
	verdict analyze.Verdict
	// size is by how much one side is slower, in the steps that scope names, and sign is that of B less A.
	size, sign time.Duration
	base       time.Duration // the faster side's time
	scope      string        // follows "slower", as in "a step on average"
	// ledger is the gap of those steps, and judged says what its cause is. Both are unset if only their lengths are known.
	ledger *analyze.Ledger
	judged analyze.Judgement
	// In a gap of two jobs, opening takes the place of the words that give the side and the size,
	// and tryForCollectives that of the advice to look for a late rank.
	opening, tryForCollectives string
}

func claimOf(g *analyze.Gap) claim {
	of := func(scope string, a, b time.Duration) claim {
		c := claim{Gap: g, verdict: analyze.Slower, size: (b - a).Abs(), sign: 1, base: min(a, b), scope: scope}
		if b < a {
			c.verdict, c.sign = analyze.Faster, -1
		}
		return c
	}
	judged := func(scope string, j analyze.Judgement, gap *analyze.Ledger, a time.Duration) claim {
		c := of(scope, a, a+gap.Wall)
		c.ledger, c.judged = gap, j
		return c
	}
	step := "a step"
	switch {
	case g.WholeTraces:
		step = "over the whole trace"
	case len(g.Kinds) > 0:
		step = "in steps of the kind “" + clip(comparedKind(g), maxNameLength) + "”"
	case g.KindsDiffer:
		step = "in the step that it repeats most"
	case wallIsSumOfOps(g.A) && wallIsSumOfOps(g.B):
		step = "in the sum of its op times"
	}
	switch level := g.SlowerLevel; {
	case g.Verdict != analyze.Unclear:
		return judged(step, g.Judgement, &g.Step, g.A.Step.Wall)
	case overAllKinds(g) != nil:
		return of("on average over all kinds of step", g.AllKinds.A, g.AllKinds.B)
	case g.OfMean.Verdict != analyze.Unclear && !callerLeads(g):
		return judged(strings.TrimPrefix(step+" on average", "a step "), g.OfMean, &g.Mean, g.A.Mean.Wall)
	case g.OfTail != nil && g.OfTail.Verdict != analyze.Unclear && !callerLeads(g):
		return judged("in its slowest tenth of steps", *g.OfTail, g.Tail, g.A.Tail.Wall)
	case level != nil && level.Interval != nil && level.Interval[0] > 0:
		return of("at its slower level", level.A, level.B)
	}
	c := judged(step, g.Judgement, &g.Step, g.A.Step.Wall)
	c.verdict = analyze.Unclear
	return c
}

// explain returns the claim with its cause, and what to do.
func (c claim) explain() (statement, try part) {
	if c.verdict == analyze.Unclear {
		return c.explainUnclear()
	}
	slower, faster := slowerFirst(c.Gap, c.sign)
	opening := fmt.Sprintf("%s is %s slower than %s %s (%s)", slower, units.Time(c.size), faster, c.scope, c.relative())
	if c.scope == "a step" {
		opening = fmt.Sprintf("%s is %s slower a step than %s (%s)", slower, units.Time(c.size), faster, c.relative())
	}
	with := func(endings ...string) (p part) {
		for _, ending := range append(endings, "") {
			p = append(p, cmp.Or(c.opening, opening)+ending+".")
		}
		return p
	}
	found, isFound := c.cause()
	switch {
	case isFound && found.brief != "":
		because := ", " + probably(found.Finding) + "because its " + found.brief
		return with(slices.Compact([]string{because + c.rest(found.briefTime), because})...), advice(found.Try)
	case isFound && (c.ledger == nil || *c.judged.Cause == unresolved || !c.judged.CauseClear && c.Intervals != nil):
		return with(", " + probably(found.Finding) + "because " + found.because), advice(found.Try)
	case !isFound && slices.ContainsFunc(c.Findings, func(f analyze.Finding) bool { return saysUnlike(f) && !f.Suspected }):
		return with(), nil // That they are unlike is the cause.
	case c.ledger == nil:
		return with(), advice("Compare those steps by themselves, with --step or in a trace of their own.")
	case *c.judged.Cause == unresolved:
		return with(", but " + c.whyUnresolved()), advice(c.whatToRecord())
	case callerLeads(c.Gap) && !c.judged.CauseClear && c.ledger == &c.Step:
		return with("; only " + c.surelyTheCaller()), advice(c.howToNarrow())
	}

	row := c.leadingRow()
	words, moved := wordsOfRow(row, c.A, c.B), c.sign*value(c.ledger, row)
	if row == "compute.collective" {
		words.Try = cmp.Or(c.tryForCollectives, words.Try)
	}
	because := "it " + fmt.Sprintf(words.Longer, units.Time(moved))
	if !c.judged.CauseClear && c.Intervals != nil {
		return with("; the cause is not settled, but " + because + c.rest(moved)), advice(cmp.Or(c.whatToRecordIfUnresolved(), c.howToNarrow()))
	}
	rest := c.rest(moved)
	found, isFound = c.causeIn(row)
	if try = advice(words.Try); isFound {
		try = advice(found.Try)
	}
	switch {
	case isFound && found.restates == nil:
		because = ", " + probably(found.Finding) + "because " + found.because
		if rest == "" {
			return with(because), try
		}
		return with(fmt.Sprintf("%s (%s more goes to %s%s)", because, units.Time(moved), words.Activity, rest), because), try
	case 2*moved < c.size:
		because = ", in part because " + because
	default:
		because = ", because " + because
	}
	return with(because+c.leadingOp(row, moved)+rest, because+rest), try
}

// relative gives the claim's size as a share of the faster side's time or, from twice that, as a factor.
func (c claim) relative() string {
	factor := 1 + float64(c.size)/float64(c.base)
	switch {
	case factor < 2 || c.base <= 0:
		return signedPercent(c.size, c.base)
	case factor < 9.95:
		return fmt.Sprintf("%.1f times as long", factor)
	}
	return fmt.Sprintf("%.0f times as long", factor)
}

// minRest is the share of a gap by which its cause must exceed it, for the headline to say where the rest went.
const minRest = 0.02

// rest returns a clause that says where the difference went, if a cause is larger than the claim.
// It does not speak of work if what shrank is mostly unresolved time, which overhead holds already.
func (c claim) rest(cause time.Duration) string {
	over := cause - c.size
	switch {
	case float64(over) <= minRest*float64(c.size):
		return ""
	case c.ledger != nil && *c.judged.Cause != overhead && -2*c.sign*c.ledger.Unresolved > over:
		return "; unexplained time fell by " + units.Time(over)
	}
	return "; other work got " + units.Time(over) + " shorter"
}

// leadingRow returns the row that the cause is mostly in.
func (c claim) leadingRow() string {
	cause := *c.judged.Cause
	if cause == host && c.judged.CauseClear && c.ledger == &c.Step && intervalOf(c.Gap, host) != nil && !intervalOf(c.Gap, host).ExcludesZero() {
		return caller
	}
	if detail := mostly(c.ledger, cause); wording.HasOwnWords(detail) {
		return detail
	}
	return cause
}

// leadingOp names the op that has most of the typical step's gap in compute, if one does.
func (c claim) leadingOp(row string, moved time.Duration) string {
	if bucketOf(row) != compute || c.ledger != &c.Step || len(c.Ops) < 2 {
		return ""
	}
	for _, op := range c.Ops {
		if name := cmp.Or(op.Name, op.Type); 2*c.sign*op.Buckets[compute] > moved && name != "" {
			return ", mostly in " + clip(name, maxNameLength)
		}
	}
	return ""
}

// A foundCause is a finding that accounts for a claim.
type foundCause struct {
	analyze.Finding
	because, brief string
	briefTime      time.Duration
	restates       []string
}

// minExplained is the share of a gap that a finding must be able to save, to be given as its cause.
const minExplained = 0.4

// causes lists the findings that are about the slower side and account for much of the claim.
func (c claim) causes() (all []foundCause) {
	slower := map[time.Duration]string{1: "b", -1: "a"}[c.sign]
	for i, f := range newFindings(c.Gap, c.Findings) {
		public := c.Findings[i]
		switch {
		case public.Because == "", public.AboutTimers(), public.Saves == nil, public.Side != nil && *public.Side != slower:
		case float64(*public.Saves) >= minExplained*float64(c.size):
			found := foundCause{Finding: public, because: public.Because, restates: f.details().Restates}
			found.brief, found.briefTime = f.details().Brief, time.Duration(f.details().BriefTime)
			if public.Side != nil {
				found.because = "its " + found.because
			}
			all = append(all, found)
		}
	}
	return all
}

// cause returns the first of the causes.
func (c claim) cause() (foundCause, bool) {
	if all := c.causes(); len(all) > 0 {
		return all[0], true
	}
	return foundCause{}, false
}

// causeIn is cause for a headline that names a row, a bucket or the caller's time. It passes over
// findings that only say that some other part grew, whose advice would not fit.
func (c claim) causeIn(named string) (foundCause, bool) {
	isNamed := func(row string) bool {
		return row == named || bucketOf(row) == named || named == caller && isCallers(row)
	}
	for _, found := range c.causes() {
		if found.restates == nil || slices.ContainsFunc(found.restates, isNamed) {
			return found, true
		}
	}
	return foundCause{}, false
}

func (c claim) whyUnresolved() string {
	switch {
	case recorded(c.A, compute) && recorded(c.B, compute) && 2*c.ledger.Unresolved.Abs() < c.ledger.Wall.Abs():
		return "the two were recorded too differently to say why"
	case !recorded(c.A, compute) || !recorded(c.B, compute), blindToKernels(c.A) || blindToKernels(c.B):
		return "without the GPU's kernels the traces cannot say why"
	case 2*c.ledger.LostWork.Abs() > c.ledger.Unresolved.Abs():
		return "the tracer lost the kernels that could say why"
	case 2*c.ledger.EarlierWork.Abs() > c.ledger.Unresolved.Abs():
		return "the GPU spends that time on work from before the step"
	}
	return "that time lies outside what the traces cover"
}

// narrowEnough is the share of a step within which two sides are the same for any practical purpose.
const narrowEnough = 0.01

// whatToRecord says how to get traces that show the cause of an unresolved gap.
func (c claim) whatToRecord() string {
	if f, ok := faultOfRecording(c.Gap, c.Findings); ok {
		return f.Try
	}
	switch {
	case blindToKernels(c.A) || blindToKernels(c.B):
		return "Record both with Nsight Systems."
	case 2*c.ledger.EarlierWork.Abs() > c.ledger.Unresolved.Abs():
		return waitBeforeTracing
	case c.A.Rounds != nil && c.B.Rounds != nil:
		return "Capture both again in one tracegap compare, on a quiet machine."
	}
	return "Record both with one tracer that covers the whole step."
}

func (c claim) whatToRecordIfUnresolved() string {
	if c.sign*c.ledger.Unresolved > c.size/2 {
		return c.whatToRecord()
	}
	return ""
}

// howToNarrow says in a sentence how to get a surer answer.
func (c claim) howToNarrow() string {
	switch {
	case c.A.Rounds != nil && c.B.Rounds != nil:
		return "To tell more, compare again with more rounds."
	case c.Narrow != nil && *c.Narrow == wording.TimeEachStep:
		return "To tell, record both in a format that times each step."
	case c.Intervals == nil:
		return "To tell, record more steps of each."
	}
	return "To tell more, record more steps of each."
}

// surelyTheCaller gives the gap in the time around a call. It needs callersDiffer.
func (c claim) surelyTheCaller() string {
	slower, _ := slowerFirst(c.Gap, c.Step.Caller)
	return fmt.Sprintf("%s's %s more around each call is certain", slower, units.Time(c.Step.Caller.Abs()))
}

// explainUnclear says what is known of a gap that has no verdict.
func (c claim) explainUnclear() (statement, try part) {
	a, b := sideNames(c.Gap)
	interval, hasInterval := c.Intervals[wall]
	var within string
	if hasInterval {
		within = units.Time(reach(&interval))
	}
	// A program's lines and a caller's own time are known apart from the runtime's noise.
	for i, f := range newFindings(c.Gap, c.Findings) {
		if brief := f.details().Brief; brief != "" {
			sure := ofSide(c.Gap, c.Findings[i], brief)
			return part{sure + ", though noise hides that in the step as a whole.", sure + "."}, advice(c.Findings[i].Try)
		}
	}
	if callerLeads(c.Gap) {
		return c.explainCallers(within)
	}

	slower, faster := slowerFirst(c.Gap, c.sign)
	try = advice(c.howToNarrow())
	if hasInterval && len(c.Findings) == 0 && !meanMovedFar(c.Gap) && float64(reach(&interval)) < narrowEnough*float64(c.base) {
		try = advice("So there is nothing to mend in the steps.")
	}
	if f, ok := faultOfRecording(c.Gap, c.Findings); ok && !f.Suspected {
		try = advice(f.Try)[1:]
		fault := "The recordings are in doubt."
		if f.Side != nil {
			fault = fmt.Sprintf("The recording of %s is in doubt.", map[string]string{"a": a, "b": b}[*f.Side])
		}
		explained, shortest := fault+" "+sentences(f.Cause, 1), try[len(try)-1]
		try = part{explained + " " + try[0], explained + " " + shortest, fault + " " + shortest, shortest}
	}
	measuredBut := func(doubt string) string {
		return fmt.Sprintf("%s measured %s slower than %s (%s), but %s to tell that from noise.", slower, units.Time(c.size), faster, c.relative(), doubt)
	}
	if !hasInterval {
		measured := measuredBut("there are too few steps")
		if c.size == 0 {
			measured = fmt.Sprintf("%s and %s measured the same, %s, but there are too few steps to be sure.", b, a, units.Time(c.base))
		}
		return part{measured}, try
	}
	same := fmt.Sprintf("No clear difference shows between %s and %s: any gap is likely under %s %s (%s).", b, a, within, c.scope, percent(reach(&interval), c.base))
	if c.size > 0 && float64(reach(&interval)) > uselessBound*float64(c.base) {
		same = measuredBut("the timings vary too much")
	} else if meanMovedFar(c.Gap) { // The bound is not true of the mean.
		same = fmt.Sprintf("Typical steps show no clear difference between %s and %s.", b, a)
	}
	if setupDiffers(c.Gap) {
		slower, _ = slowerFirst(c.Gap, *c.B.Setup-*c.A.Setup)
		setup := fmt.Sprintf("%s takes %s longer to set up, before its first step.", slower, units.Time((*c.B.Setup - *c.A.Setup).Abs()))
		return part{setup + " " + same, setup}, advice("Look at what it loads and compiles, and keep that between runs.")
	}
	if meanMovedFar(c.Gap) {
		slower, _ = slowerFirst(c.Gap, c.Mean.Wall)
		mean := fmt.Sprintf("A few slow steps put %s's mean %s higher, but they may be chance.", slower, units.Time(c.Mean.Wall.Abs()))
		if _, isLed := leadingFinding(c.Gap); isLed { // That says why steps are slow, so they are no chance.
			mean = fmt.Sprintf("Over all steps, %s's mean is %s higher.", slower, units.Time(c.Mean.Wall.Abs()))
		}
		return part{same + " " + mean, mean}, try
	}
	for _, bucket := range buckets() {
		if interval, moved := intervalOf(c.Gap, bucket), value(&c.Step, bucket); interval != nil && interval.ExcludesZero() && float64(moved.Abs()) > minSureShare*float64(c.base) {
			slower, _ = slowerFirst(c.Gap, moved)
			words := wording.OfRow(bucket)
			return part{fmt.Sprintf("%s But %s surely %s.", same, slower, fmt.Sprintf(words.Longer, units.Time(moved.Abs()))), same}, advice(c.howToNarrow())
		}
	}
	return part{same}, try
}

// uselessBound is the share of a step from which a bound on a gap says too little to be the answer.
// "No clear difference" would then read as good news.
const uselessBound = 0.5

// minSureShare is the share of a step by which a bucket must surely have moved, for a headline without a verdict to say so.
const minSureShare = 0.05

// explainCallers is explainUnclear for sides that surely spend different times around a call.
func (c claim) explainCallers(within string) (statement, try part) {
	c.size, c.sign = c.Step.Caller.Abs(), c.Step.Caller/c.Step.Caller.Abs()
	slower, faster := slowerFirst(c.Gap, c.sign)
	largest := slices.MaxFunc(callerParts[:len(callerParts)-1], func(x, y callerPart) int {
		return cmp.Compare(c.sign*value(&c.Step, x.row), c.sign*value(&c.Step, y.row))
	})
	words := wording.OfRow(largest.row)
	try = advice(words.Try)
	if found, ok := c.causeIn(largest.row); ok {
		try = advice(found.Try)
	}
	around := fmt.Sprintf("%s spends %s longer than %s around each call, chiefly in %s.", slower, units.Time(c.size), faster, words.Activity)
	return part{fmt.Sprintf("%s Noise hides that in the calls as a whole, which are within %s of each other.", around, within), around}, try
}

package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

// minJITWarmup is the number of calls after which HotSpot has optimised a method.
const minJITWarmup = 5000

// remarkList gathers warnings or notes.
type remarkList []string

func (l *remarkList) add(when bool, format string, args ...any) {
	if when {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

// remarks says what limits the analysis of one run.
func (m *measured) remarks() (warnings, notes remarkList) {
	warnings, notes = remarkList{}, remarkList{}
	warnings.add(m.GPU == model.GPUUnaligned,
		"The GPU's clock could not be tied to the host's. Kernel and copy totals hold, "+
			"but the rest of the step cannot be split.")
	wall := model.Time(m.opts.Wall)
	warnings.add(2*m.outside < -wall, "The traced step takes %s, far more than the given %s. Either tracing slowed it that much, "+
		"or the two are of different calls; the host's share of the given time is unknown.", units.Time(wall-m.outside), units.Time(wall))
	warnings.add(m.blind > 0, "%s left out, having recorded less of the GPU than the others.", units.Count(m.blind, "traced step"))
	for _, loss := range slices.SortedFunc(maps.Keys(m.Losses), func(a, b model.Loss) int { return cmp.Compare(a.Name, b.Name) }) {
		warnings.add(true, "%d × %s.", m.Losses[loss], loss.Meaning)
	}

	if m.recording() != nil {
		m.recordingRemarks(&warnings, &notes)
	}
	notes = append(notes, m.claimNotes()...)
	notes.add(m.Caveat != "", "%s", m.Caveat)
	notes.add(m.unmarked, "No steps are marked or were found, so the whole trace is one. --step names the spans that are steps.")
	notes.add(m.from == fromRepetition, "No steps are marked, so they were found where the work repeats. "+
		"If those are not the model's steps, give --step or --whole.")
	notes.add(m.Capture == nil && m.warmup > 0, "%s set aside as warm-up; --whole keeps everything.", units.Count(m.warmup, "leading step"))
	notes.add(m.stub, "The last step is a stub, and was set aside.")
	notes.add(m.slack() > 0, "The GPU's clock was tied to the host's to within ±%s.", units.Time(m.slack()))
	return warnings, notes
}

// remarks says what limits the comparison, beyond what limits each side.
func (p pair) remarks(g *Gap) (warnings, notes remarkList) {
	warnings, notes = remarkList{}, remarkList{}
	if p.captured() && p.recorded() {
		p.recordingRemarks(g, &warnings, &notes)
	} else if p.captured() {
		together := p.a.Capture.Comparison == p.b.Capture.Comparison
		notes.add(together && !g.Paired, "One round cannot show how much fresh processes differ, so any interval is too narrow.")
		slower := map[Verdict]*measured{Slower: p.b, Faster: p.a}[g.Verdict]
		notes.add(slower != nil && slower.runner() == "java" && *g.Cause != model.Compute.String() && slower.warmup < minJITWarmup*len(slower.rounds()),
			"The JVM made too few calls to compile its hot code, so a long-running service may do better. To see, add java:warmup=%d.", minJITWarmup)
		notes.add(!together, "The two did not take turns in paired rounds, so any change in the machine between "+
			"them counts as part of the gap. `tracegap compare` avoids that.")
	} else {
		warnings.add(p.a.Capture != nil || p.b.Capture != nil,
			"One side is a bundle, timed with tracing off and from input to result. "+
				"The other is a bare trace, which covers the traced work alone.")
		notes.add(g.Intervals != nil, "The intervals come from blocks of steps within one run a side. "+
			"Variation from run to run is unmeasured.")
	}

	if a, b := g.A.Between, g.B.Between; a != nil && b != nil {
		change := abs(*b - *a)
		warnings.add(change > abs(g.Step.Wall) && float64(change) > minGap*float64(min(g.A.Step.Wall, g.B.Step.Wall)),
			"Time between steps is outside the ledger, and went from %s to %s: more than the gap. "+
				"If the steps leave out work such as loading data, the verdict may be the wrong way round.",
			units.Time(*a), units.Time(*b))
	}

	warnings.add(p.computeRecorded() && !p.computeAlike(),
		"The two sides time compute differently, so part of any gap in it comes from the recording. Record both the same way.")

	if g.Cause != nil && g.OfMean.Cause != nil && g.OfMean.CauseClear {
		notes.add(*g.OfMean.Cause != *g.Cause || g.OfMean.Verdict != g.Verdict,
			"The slow steps tell another story: on average B is %s %s, and there the cause is %s.",
			units.Time(abs(g.Mean.Wall)), g.OfMean.Verdict, *g.OfMean.Cause)
	}

	byOverhead := g.Cause != nil && *g.Cause == overheadTime.name
	switch {
	case !p.computeRecorded():
	case p.a.GPU == model.GPUUnaligned || p.b.GPU == model.GPUUnaligned:
		notes.add(byOverhead, "To split the overhead, record with TensorFlow's profiler or with TensorFlow 2.19 or later.")
	case p.acrossRuntimes() && p.captured():
		notes.add(true, "Each runtime has its own tracer, so launch, host and idle time compare only as their sum, overhead.")
	case !p.recordedAlike():
		notes.add(true, "The two sides record launch, host and idle time differently, so only their sum, overhead, "+
			"compares. To split it, record both the same way.")
	default:
		notes.add(byOverhead, "Tracing itself added %s to A and %s to B, more than the host time that moved. "+
			"To split the overhead, record both with a lighter tracer, such as Nsight Systems.",
			units.Time(p.a.tracingCost()), units.Time(p.b.tracingCost()))
	}
	return warnings, notes
}

// narrow says how to get about half the interval, which takes four times the data.
func (p pair) narrow() string {
	if !p.captured() || p.recorded() {
		steps := max(minForTail, 4*min(len(p.a.steps), len(p.b.steps)))
		return fmt.Sprintf("record %d steps or more a side, and run tracegap diff on those", steps)
	}
	rounds := max(minForInterval, 4*min(len(p.a.rounds()), len(p.b.rounds())))
	words := []string{"tracegap", "compare", p.a.Capture.Runner.Spec, p.b.Capture.Runner.Spec, "--rounds", fmt.Sprint(rounds)}
	return strings.Join(each(append(words, p.a.Capture.Flags...), shellWord), " ")
}

var safeWord = regexp.MustCompile(`^[\w./:=,+-]+$`)

func shellWord(word string) string {
	if safeWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

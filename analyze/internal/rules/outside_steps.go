package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/input"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	// minCycleChange is by how much the time from one step's start to the next must change.
	// A caller's loop varies by less.
	minCycleChange = 0.10
	// pauseBlocks is how many stretches a run's pauses are cut into. One long pause then
	// spoils only one of them, whereas one that comes every few steps shows in all.
	pauseBlocks = 5
	// minPauses is the fewest pauses that can outvote a long one.
	minPauses = 3
	// loneFactor is how many times as long as any other a pause must be to count as a single event, and not as scatter.
	loneFactor = 10
	// pauseComparisons widens each of two 95% intervals to 99.5%. The finding leads a report, so
	// chance may bring it about in at most one pair of runs in a hundred.
	pauseComparisons = 10
	// minWaitShareOfGap is how long a wait at one line must be beside the gap of the steps, to lead a report.
	minWaitShareOfGap = 0.25
)

var outsideSteps = Rule{
	ID: "outside-steps",
	Doc: fmt.Sprintf("The time between steps moved more than the steps did, in four fifths of each run, and the two together moved by over %s. "+
		"The change must lie beyond the scatter of the pauses, at 99%% confidence. A report then opens with it. It is suspected when the longer pauses are irregular, or may be what slows the steps. If both sides "+
		"pause for longer than they work, it is suspected and does not lead. It is left out if they also do so irregularly, as servers do, if "+
		"they differ in concurrency, or if [slow-after-pause](#slow-after-pause) is sure, or in doubt only about the shapes. "+
		"Only a diff can show this.\n\nOf two recordings, it also names the line at which the side with the lower throughput sleeps longer, or waits longer "+
		"for input or output. That needs %d samples, %[1]s of the other side's step and %[3]s of the gap, and holds for calls that overlap too.",
		percent(minCycleChange), minFunctionSamples, percent(minWaitShareOfGap)),
	Evidence: outsideStepsEvidence{},
	OfGap:    findTimeOutsideSteps,
}

type outsideStepsEvidence struct {
	Between  bothSides[model.Time] `json:"between_ns"`
	StepGap  model.Time            `json:"step_gap_ns"`
	Setup    bool                  `json:"setup,omitzero" doc:"the longer pauses are mostly set-up"`
	BothWait bool                  `json:"both_wait,omitzero" doc:"each side pauses for longer than it works"`
	NoWork   bool                  `json:"no_work,omitzero" doc:"the programs' own work is in their steps, so the pauses are sleep or waits"`
	Wait     *longerWait           `json:"wait,omitzero" doc:"the side, function, file, line and callee of a longer wait, and by how much it is longer, as time_ns"`
}

type longerWait struct {
	Side string `json:"side"`
	input.Source
	Time model.Time `json:"time_ns"`
}

// A pace describes the pauses between a run's steps.
type pace struct {
	// usual is their mean, unless a few long ones distort that. Low and high bound the means of all blocks but one.
	usual, low, high model.Time
	irregular        bool
	// pauses holds all but a lone long one, and blocks the means of their stretches.
	pauses, blocks []float64
}

// differsFrom reports whether two paces lie further apart than chance would put them. Single
// pauses tell best if they come at random, and blocks if a long one comes every few steps.
func (p pace) differsFrom(other pace) bool {
	apart := func(a, b []float64) bool {
		centre, halfWidth := stats.TIntervalAmong(pauseComparisons, a, b, false)
		return math.Abs(centre) > halfWidth
	}
	return apart(p.pauses, other.pauses) || apart(p.blocks, other.blocks)
}

// blockMeans cuts some pauses into stretches, and returns the mean of each.
func blockMeans(pauses []model.Time) []model.Time {
	blocks := make([]model.Time, min(pauseBlocks, len(pauses)))
	for i := range blocks {
		blocks[i] = stats.Mean(pauses[i*len(pauses)/len(blocks) : (i+1)*len(pauses)/len(blocks)])
	}
	return blocks
}

func paceOf(run *sample.Summary) (p pace, known bool) {
	pauses := pausesOfThreads(run)
	if run.Between == nil || len(pauses) < minPauses {
		return p, false
	}
	blocks, inOrder := blockMeans(pauses), slices.Clone(pauses)
	slices.Sort(blocks)
	slices.Sort(pauses)
	if n := len(pauses); n > minPauses && pauses[n-1] > loneFactor*pauses[n-2] {
		inOrder = slices.DeleteFunc(inOrder, func(t model.Time) bool { return t == pauses[n-1] })
	}
	asFloat := func(t model.Time) float64 { return float64(t) }
	spared := len(blocks) / pauseBlocks
	p = pace{
		usual: *run.Between, low: blocks[spared], high: blocks[len(blocks)-1-spared],
		irregular: stats.Percentile(pauses, 0.75) > 2*stats.Percentile(pauses, 0.25),
		pauses:    lists.Map(inOrder, asFloat), blocks: lists.Map(blockMeans(inOrder), asFloat),
	}
	if median := stats.Median(blocks); stats.Share(stats.Abs(p.usual-median), p.usual) > minCycleChange {
		p.usual = median
	}
	return p, true
}

// pausesOfThreads returns the time from each step to the next of its thread, in order.
func pausesOfThreads(run *sample.Summary) (pauses []model.Time) {
	for i := 1; i < len(run.Calls.All); i++ {
		if previous, call := &run.Calls.All[i-1], &run.Calls.All[i]; previous.Timed && call.Timed && previous.Round == call.Round {
			pauses = append(pauses, max(0, call.Start-previous.Start-previous.Latency()))
		}
	}
	for _, s := range run.Steps[1:] {
		if s.HasPause {
			pauses = append(pauses, s.Pause)
		}
	}
	return pauses
}

func findTimeOutsideSteps(g *gap.Gap) *Observation {
	for _, side := range g.Sides() {
		if seen := findLongerWait(g, side); seen != nil {
			return seen
		}
	}
	return findLongerPauses(g)
}

// findLongerWait looks for a line at which one recorded program waits for longer than the other. A wait for
// a request is one too, so it counts only if that side gets less done, and its pauses bear it out.
func findLongerWait(g *gap.Gap, side gap.Side) *Observation {
	wait, stepGap := g.LongerWait(side), g.Mean.Difference.Wall()
	_, waitsOfA := g.A.Waits()
	_, waitsOfB := g.B.Waits()
	between := bothSides[model.Time]{waitsOfA, waitsOfB}
	if g.A.Between != nil && g.B.Between != nil {
		between = bothSides[model.Time]{*g.A.Between, *g.B.Between}
	}
	if !side.Other.Calls.WholeSteps || wait.Samples < minFunctionSamples || side.This.Throughput*(1+minCycleChange) > side.Other.Throughput ||
		stats.Share(wait.Time, side.Other.Typical().Wall()) < minCycleChange || float64(wait.Time) < minWaitShareOfGap*math.Abs(float64(stepGap)) ||
		2*side.Sign*(between.B-between.A) < wait.Time {
		return nil
	}
	return &Observation{Evidence: outsideStepsEvidence{
		Between: between, StepGap: stepGap, NoWork: true, Wait: &longerWait{strings.ToLower(side.Name), wait.Source, wait.Time},
	}}
}

func findLongerPauses(g *gap.Gap) *Observation {
	a, knownA := paceOf(g.A)
	b, knownB := paceOf(g.B)
	if !knownA || !knownB || concurrencyDiffers(g.Pair) || !a.differsFrom(b) {
		return nil
	}
	stepA, stepB := g.A.Typical().Wall(), g.B.Typical().Wall()
	e := outsideStepsEvidence{Between: bothSides[model.Time]{a.usual, b.usual}, StepGap: stepB - stepA, BothWait: a.usual > stepA && b.usual > stepB}
	e.NoWork = g.A.Calls.WholeSteps && g.B.Calls.WholeSteps
	side, longer, shorter := g.Sides()[1], b, a
	if a.usual > b.usual {
		side, longer, shorter = g.Sides()[0], a, b
	}
	// At a fixed rate of calls, the pauses only give up what the steps take.
	cycleA, cycleB := stepA+a.usual, stepB+b.usual
	if longer.low-shorter.high <= stats.Abs(e.StepGap) || stats.Share(stats.Abs(cycleB-cycleA), min(cycleA, cycleB)) <= minCycleChange {
		return nil
	}
	if setup := setupBetweenSteps(side.This); setup != nil && 2*setup.Setup > longer.usual-shorter.usual {
		e.Setup, e.BothWait = true, false
		return &Observation{Evidence: e}
	}
	slowed := slowAfterPause.Slowdown.ofGap(g.Leading(), side, false)
	if slowed != nil && (!slowed.Suspected || slowed.Evidence.(slowAfterPauseEvidence).enoughToSlow) || e.BothWait && a.irregular && b.irregular {
		return nil
	}
	return &Observation{Evidence: e, Suspected: slowed != nil || e.BothWait || longer.irregular}
}

func (e outsideStepsEvidence) Explain(runtimes.Audience) Explanation {
	change, stepGap := units.SignedTime(e.Between.B-e.Between.A), units.SignedTime(e.StepGap)
	x := Explanation{
		Saw: fmt.Sprintf("The time between steps goes from %s in A to %s in B (%s), while the steps move by %s.",
			units.Time(e.Between.A), units.Time(e.Between.B), change, stepGap),
		Cause: "The caller works between the calls, as in preparing inputs or reading results, or it waits for a request or a timer. " +
			"The steps do not cover that time.",
		Try: "Profile the calling program between two calls. If it only waits there, go by the steps alone.",
		NamedLead: func(a, b string) string {
			return fmt.Sprintf("%s differs from %s most outside its steps: %s between calls, against %s inside them.", b, a, change, stepGap)
		},
		NamedBrief: func(a, b string) string {
			if e.Between.B < e.Between.A {
				a, b = b, a
			}
			doing := ""
			if e.Setup {
				doing = ", setting the model up again"
			}
			return fmt.Sprintf("%s is slower mainly between its steps, where it spends %s longer than %s each time%s.", b, units.Time(stats.Abs(e.Between.B-e.Between.A)), a, doing)
		},
	}
	if e.NoWork {
		x.Cause = "The program sleeps between its calls, or waits for input, output or a request. The steps do not cover that time."
		x.Try = "If it waits for its load, go by the steps alone. Otherwise look for a sleep, a slow file or a remote call in its loop."
	}
	switch w := e.Wait; {
	case w != nil:
		where := functionShare{Source: w.Source, Time: w.Time, LineTime: w.Time}.describe(" more a step")
		x.Saw += fmt.Sprintf(" %s waits %s.", strings.ToUpper(w.Side), where)
		sleeper := func(a, b string) string { return map[string]string{"a": a, "b": b}[w.Side] }
		x.NamedBrief = func(a, b string) string {
			return fmt.Sprintf("%s gets less done, since it sleeps or waits for input or output: %s.", sleeper(a, b), where)
		}
		x.NamedLead = func(a, b string) string {
			return strings.TrimSuffix(x.NamedBrief(a, b), ".") + ", which the steps below leave out."
		}
		x.Try = "Take the sleep or the remote call out of the loop, or overlap it with the model's work."
	case e.Setup:
		x.Cause, x.Try = "The slower side sets the model up again between its steps.", "Set it up once, before the first step."
	case e.BothWait:
		x.Cause = "Both sides pause for longer than they work. They may be called at different rates, or their callers do different work."
		x.NamedLead, x.NamedBrief = nil, nil
		return x
	}
	x.Lead = x.NamedLead("A", "B")
	return x
}

package input

import (
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/wording"
)

// A Timer is the program's own timer, which may cover only some phases of a call.
type Timer struct{ phases []string }

// Covers reports whether the timer runs during a phase. A nil Timer covers none.
func (t *Timer) Covers(p Phase) bool { return t != nil && slices.Contains(t.phases, p.String()) }

// Reading returns what the timer reads for a call with the given phases.
func (t *Timer) Reading(phases Phases) (total model.Time) {
	for p := range NumPhases {
		if t.Covers(p) {
			total += phases[p]
		}
	}
	return total
}

// A Plan says how tracegap made a run, and so how to make it again.
type Plan struct {
	Runner string // the runner's name, such as "go"
	Spec   string // the same with its options, such as "go:threads=1"
	// Flags are those of the command line that chose the model, input and runtime.
	Flags []string
}

// A Series is runs that took turns, and whose rounds therefore pair up.
type Series struct {
	ID string
	// Precision is the share of the wall time that the interval's half-width was to reach. If
	// it is not 0, rounds were added until it did, or until the time was up.
	Precision float64
}

// fromCapture fills in r from r.ofKind, which is of one of tracegap's own runners.
// byProfiles chooses its profiles to explain the calls, rather than its traces.
func (r *Run) fromCapture(byProfiles bool) {
	source, c := r.ofKind, r.ofKind.Capture
	if r.byProfiles = byProfiles; byProfiles {
		r.Losses = source.Profiles.Losses
		r.fromBundle(withProfilesAsTraces(c), source.Profiles.Timelines)
	} else {
		r.fromBundle(c, source.Timelines)
	}
	// A runtime that has no entry point to stamp is traced with its binding. Bundles of long turns keep their figures.
	r.Calls.TracesFit = r.Calls.Stamped || c.Schedule != nil && c.Runner.TracesFetch && !r.Runtime.CanBeStamped()
	if r.Calls.TracesChecked = r.Calls.Stamped && source.Profiles != nil; r.Calls.TracesChecked {
		r.Calls.OutsideTraces = timeOutsideTraces(source)
	}
	r.Notes.Add(!r.Calls.Stamped && r.Runtime.CanBeStamped(), wording.BindingNotMeasured(c.Runner.Unstamped))
	runner, _, _ := strings.Cut(c.Runner.Spec, ":")
	r.Language = runtimes.Language(runner)
	r.Timer = &Timer{c.Runner.Timer}
	r.Plan = &Plan{Runner: runner, Spec: c.Runner.Spec, Flags: c.Flags}
	r.joinSeries(c)
	r.setLoad(c)
	r.Contention = newContention(r.source.Capture.Iterations, r.UsesGPU()) // A turn has calls of every kind.
	r.Notes.Add(len(c.InputKinds) > 0, wording.InputsCycle)
	r.Environment.Syntax, _ = runnerspec.Find(runner) // An unknown one takes no option.
}

func (r *Run) joinSeries(c *bundle.Capture) {
	if r.Series = (&Series{ID: c.Comparison}); c.Schedule != nil {
		r.Calls.ByRound, r.Series.Precision = true, c.Schedule.Precision
	}
}

// fromBundle fills in what captures and recordings have in common.
func (r *Run) fromBundle(c *bundle.Capture, timelines []*model.Timeline) {
	r.setTimelines(timelines)
	// A call has no stamps if it went round the entry point that was stamped.
	unstamped := func(it bundle.Iteration) bool { return it.Role == bundle.Timed && it.Inside == 0 }
	r.setCalls(c.Iterations, c.Runner.EntryPoint != "" && !slices.ContainsFunc(c.Iterations, unstamped))
	r.Calls.TracesCoverFetch = c.Runner.TracesFetch
	r.Name, r.Runtime = c.Runner.Spec, runtimes.OfBundle(c.Runner.Runtime)
	r.Workload = &Workload{Model: c.Model, inputs: c.Inputs, outputs: c.Outputs}
	r.Environment = newEnvironment(&c.Manifest)
	r.Contention = newContention(c.Iterations, r.UsesGPU())
	if gpus := c.Machine.GPUs; len(gpus) > 0 && r.UsesGPU() {
		r.GPUName, r.Environment.GPUClockMHz = gpus[0].Name, megahertz(gpus[0].SMClock)
	}
}

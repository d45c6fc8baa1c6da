// Package steps is the second stage of the analysis. It finds a run's steps:
// the repeated units of work, such as one inference, whose time is to be explained.
//
// [Find] does the whole job. It has each timeline cut into steps (cut.go), parts
// those that are in flight at once (overlap.go), sorts them into kinds (kinds.go), and
// sets aside those that would distort the figures (setaside.go). If the run's calls
// were timed, those are its steps, and each timeline is one more step that explains
// them. A [Selection] picks the steps that a figure averages.
package steps

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"sort"
	"sync"

	"github.com/tracegap/tracegap/analyze/internal/input"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/wording"
)

// Options changes how timelines are cut. The zero value suits most traces.
type Options struct {
	Whole   bool           // Make each timeline one step.
	Pattern *regexp.Regexp // Make a step of each host span whose name matches.
	Device  *int           // Count the work of this GPU alone.
	// Kind is the number of the kind of step to use, from 1. By default it is the one that takes most time.
	Kind int

	// ClockShift moves each device's clock by this many times its uncertainty. It
	// is -1, 0 or 1, and shows how much a result depends on that clock.
	ClockShift model.Time
}

// A Window is the time [Start, End).
type Window struct{ Start, End model.Time }

// Length returns the window's duration.
func (w Window) Length() model.Time { return w.End - w.Start }

// Spans returns those of the spans, which are ordered by start, that start in w.
func (w Window) Spans(spans []model.Span) []model.Span {
	firstFrom := func(t model.Time) int {
		return sort.Search(len(spans), func(i int) bool { return spans[i].Start >= t })
	}
	// A step's spans are few among many, so its end is sought near its start.
	spans = spans[firstFrom(w.Start):]
	reach := 1
	for reach < len(spans) && spans[reach].Start < w.End {
		reach *= 2
	}
	spans = spans[:min(reach, len(spans))]
	return spans[:firstFrom(w.End)]
}

// A Timeline is one of the run's timelines, with the options applied and cut into
// steps. Or it is a slot of one whose steps overlap, with only its own steps' spans.
type Timeline struct {
	*model.Timeline
	// AsRead is the timeline before the options changed its spans.
	AsRead  *model.Timeline
	Issuers model.Issuers

	// Steps has all of its steps in the order they began, even those that are set aside.
	// It is empty for a slot.
	Steps []Step
	// Slots is empty unless the steps overlap. Each step's Timeline is then one of these,
	// whose Whole is this timeline.
	Slots []*Timeline
	Whole *Timeline

	// ColdUntil is the end of its last step that may do a first call's set-up, or 0.
	ColdUntil model.Time
	// Earlier says when a device is busy with work that none of the steps launched. It may be nil.
	Earlier *Busy
	// Neighbours is nil unless other steps or calls are in flight beside its own.
	Neighbours *Neighbours
	// ThreadWaits are the times in which a step's next op waits for a thread that another step holds.
	ThreadWaits []Window

	earlierLinks    []bool // by link, whether its work was recorded and is in Earlier; nil if none is
	shapesRecorded  bool
	longestCopyCall model.Time // It is not set for a slot.
}

// A Step is a window of a Timeline, or else a Call that was timed with tracing
// off. The window of such a call starts at zero.
type Step struct {
	Window
	Timeline *Timeline
	Call     *input.Call
	Round    int
	// Pause is the time since the previous step of its thread ended, if HasPause is set.
	Pause    model.Time
	HasPause bool
	Cold     bool // It was set aside as warm-up.

	// typicalOfRound is set by judgeByRound. If any of some steps has it, those that do are the typical ones.
	typicalOfRound bool
	used           bool
	marker         marker
	// nextMarker is when the next step of its thread began on the host, if that was before this step ended. Otherwise it is 0.
	nextMarker model.Time
}

// Spans returns the spans that start in a step of a timeline.
func (s *Step) Spans() []model.Span { return s.Window.Spans(s.Timeline.Spans) }

// Work yields the spans of a step of a timeline that are its own. Those are the spans that start
// in it, unless the host runs ahead of the device. The host's spans are then those from its marker on.
func (s *Step) Work() iter.Seq[*model.Span] { return s.workOfKinds(model.AllKinds) }

// workOfKinds is Work for only some kinds of span.
func (s *Step) workOfKinds(kinds model.Kinds) iter.Seq[*model.Span] {
	return func(yield func(*model.Span) bool) {
		earlier := s.Timeline.earlierLinks
		for _, part := range s.stretches(kinds) {
			for i := range part.spans {
				span := &part.spans[i]
				if part.kinds.Has(span.Kind) && (earlier == nil || !s.Timeline.IsEarlierWork(span)) && !yield(span) {
					return
				}
			}
		}
	}
}

// A stretch is some consecutive spans, of which those of some kinds are a step's own.
type stretch struct {
	spans []model.Span
	kinds model.Kinds
}

// stretches returns where a step's own spans of some kinds are. Either stretch may be empty.
func (s *Step) stretches(kinds model.Kinds) [2]stretch {
	in := func(w Window, kinds model.Kinds) stretch {
		if kinds == 0 {
			return stretch{}
		}
		return stretch{w.Spans(s.Timeline.Spans), kinds}
	}
	host := Window{s.marker.Start, cmp.Or(s.nextMarker, s.End)}
	if host == s.Window {
		return [2]stretch{in(host, kinds)}
	}
	return [2]stretch{in(host, kinds&^model.LaunchedKinds), in(s.Window, kinds&model.LaunchedKinds)}
}

// A Set is the steps of one run.
type Set struct {
	// Used are the steps whose lengths are the run's latency, in the order they
	// ran. There is at least one. They are those of Kinds[Shown].
	Used  []*Step
	Kinds []*Kind
	Shown int
	// All are the steps of all the Kinds, in the order they ran. Of timed calls, it has only those that are Used.
	All []*Step
	// Traced are the traced calls that explain the Used steps, if those are untraced.
	Traced []*Step
	// First is the first step that was cut from a timeline, even if it was then
	// set aside as warm-up. It is nil if the steps are timed calls.
	First *Step
	// Timelines are in the order they ran, without the traces of calls that are not used.
	Timelines []*Timeline

	Census
	Load

	// These count the rare kinds of span, so that a run without them is not searched for them.
	lostSpans, otherCallSpans int
}

// A Census says how the steps were found, and what became of them.
type Census struct {
	Method Method
	// NoneFound is set when the whole trace is one step only for want of better.
	NoneFound bool

	Total      int  // all the steps, with those set aside
	Warmup     int  // the leading steps that were set aside as cold
	MissingGPU int  // the traced steps that were left out, having seen less of the GPU than others
	Stub       bool // The last step was cut short, and set aside.
	// Backlog is how long the first step waited for earlier work, if it was set aside for that.
	Backlog model.Time

	// Kernels and Copies count the device's work in the whole run.
	Kernels, Copies int
}

// Find returns the steps of a run.
func Find(run *input.Run, opts Options) (*Set, error) {
	if run.TimesCalls() && (opts.Whole || opts.Pattern != nil) {
		return nil, wording.StepsAreFixed(run.Path)
	}
	if opts.Device != nil && !run.GPUs()[*opts.Device] {
		return nil, wording.NoSuchGPU(run.Path, *opts.Device)
	}

	set := new(Set)
	for _, asRead := range run.Timelines {
		t := withOptions(asRead, opts)
		if run.Calls.TracesCoverFetch {
			t = withFetchSpan(t)
		}
		timeline := &Timeline{Timeline: t, AsRead: asRead}
		var counting sync.WaitGroup
		counting.Go(func() { set.countSpans(timeline) })
		timeline.Issuers = model.FindIssuers(t.Spans)
		timeline.shapesRecorded = slices.ContainsFunc(t.Labels, func(l model.Label) bool { return l.Inputs != "" })
		if counting.Wait(); set.otherCallSpans > 0 {
			timeline.Neighbours = otherCalls(t)
		}
		set.Method = timeline.cut(opts)
		set.Timelines = append(set.Timelines, timeline)
	}

	if run.TimesCalls() {
		set.useCalls(&run.Calls)
	} else {
		set.NoneFound = set.Method == WholeTrace && !opts.Whole
		if set.useTimelines(run.GPU); len(set.Kinds) == 0 {
			return nil, wording.NoStepMatches(run.Path, opts.Pattern)
		}
		set.show(opts.Kind)
	}
	return set, nil
}

// countSpans adds to the set's counts of spans, and sets t.longestCopyCall.
func (set *Set) countSpans(t *Timeline) {
	for i := range t.Spans {
		switch kind := t.Spans[i].Kind; {
		case kind.IsKernel():
			set.Kernels++
		case kind.IsCopy():
			set.Copies++
		case kind == model.CopyCall:
			t.longestCopyCall = max(t.longestCopyCall, t.Spans[i].End-t.Spans[i].Start)
		case kind == model.LostWork:
			set.lostSpans++
		case kind == model.OtherCall:
			set.otherCallSpans++
		}
	}
}

// useCalls makes a step of each timed call, and one of each traced call's whole timeline.
func (set *Set) useCalls(calls *input.Calls) {
	set.Method, set.Total = TimedCalls, calls.Warmup+len(calls.Timed)
	set.Warmup, set.MissingGPU = calls.Warmup, calls.MissingGPU

	all := set.Timelines
	set.Timelines = nil
	for _, traced := range calls.Traced {
		t := all[traced.Timeline]
		whole := t.Steps[0].Window
		for _, s := range t.Steps {
			whole.End = max(whole.End, s.End)
		}
		if len(t.Steps) > 1 { // All of the trace is the call's own.
			t.Slots, t.earlierLinks, t.Neighbours = nil, nil, otherCalls(t.Timeline)
			t.findEarlierWork(nil)
		}
		t.Steps = []Step{{Window: whole, Timeline: t, Round: traced.Round, marker: marker{Window: whole}}}
		set.Timelines, set.Traced = append(set.Timelines, t), append(set.Traced, &t.Steps[0])
	}
	for i, call := range calls.Timed {
		if calls.StandIns && len(set.Traced) > 0 {
			// A traced call also starts and stops the tracer, so its trace is the better guide.
			asTraced := *call
			asTraced.Phases[input.Execute] = set.Traced[i].Length()
			call = &asTraced
		}
		set.All = append(set.All, stepOfCall(call))
	}
	if calls.ByRound {
		judgeByRound(set.All, calls.Stamped)
	}
	set.Used, set.Load = set.All, loadOfCalls(calls, set.All)

	for i, kind := range calls.Kinds {
		set.Kinds = append(set.Kinds, &Kind{Name: kind.Name, Steps: lists.Map(kind.Timed, stepOfCall), named: true})
		if kind.Shown {
			set.Shown, set.Kinds[i].Steps = i, set.All
		}
	}
	if set.Kinds = withDistinctNames(set.Kinds); len(set.Kinds) == 0 {
		set.Kinds = []*Kind{{Name: OnlyKind, Steps: set.All}}
	}
}

func stepOfCall(call *input.Call) *Step {
	return &Step{Window: Window{0, call.Latency()}, Call: call, Round: call.Round}
}

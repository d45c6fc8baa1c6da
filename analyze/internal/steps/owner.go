package steps

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
)

// This file decides which of several steps in flight each span belongs to. In order:
//
//   - Device work, and a host span that is linked to a call, go with their issuer.
//   - A host span inside such a linked span goes with that.
//   - A span on a thread that runs steps goes to the step around it, or else to none.
//   - Any other span goes to the only step in flight as it starts, if there is just one.
//     Steps that feed another GPU than the span's thread does are not counted.

// These stand in for the index of a step.
const (
	noStep  int32 = -1 // The span is known to be none's.
	anyStep int32 = -2 // It could be that of any of several.
)

// maxHandover is the longest that a pool's thread takes from one task to the next, if
// that is waiting. After a longer pause, the next task was not waiting for the thread.
const maxHandover = 50 * model.Microsecond

// owners holds what findOwners found.
type owners struct {
	ofSpan []int32 // the step of each span
	// calls says when some thread is in the call that runs the model, if the reader
	// did not say which. It then holds for every step in flight.
	calls Busy
	// threadWaits are the times in which a step's next task waits for a thread that another step holds.
	threadWaits []threadWait
}

type threadWait struct {
	Window
	step int32
}

// A thread is what findOwners remembers of a lane.
type thread struct {
	steps []int32 // those that it runs itself, less some that have ended
	// isCaller is set if it runs any.
	isCaller bool
	tasks    []task // the open spans that it runs for a call, the innermost last

	last      task       // its last outermost task
	busySince model.Time // when it last paused
}

type task struct {
	end  model.Time
	step int32
}

func (t *Timeline) findOwners() *owners {
	o := &owners{ofSpan: make([]int32, len(t.Spans))}
	threads := make([]thread, len(t.Lanes))
	for k := range t.Steps {
		if m := t.Steps[k].marker; !m.async {
			th := &threads[m.lane]
			th.steps, th.isCaller = append(th.steps, int32(k)), true
		}
	}
	gpus, finders := gpuOfLanes(t.AsRead), map[int]func(model.Time) int32{}
	onlyStepOf := func(s *model.Span) int32 {
		gpu := gpus[s.Lane]
		if finders[gpu] == nil {
			finders[gpu] = t.onlyStepFinder(func(m marker) bool { return gpu == anyGPU || gpus[m.lane] == anyGPU || gpus[m.lane] == gpu })
		}
		return finders[gpu](s.Start)
	}
	ofLink := slices.Repeat([]int32{anyStep}, len(t.Issuers))

	for i := range t.Spans {
		s := &t.Spans[i]
		if followsLaunch(s) {
			continue
		}
		th, issuer := &threads[s.Lane], t.Issuers[s.Link]
		for n := len(th.tasks); n > 0 && th.tasks[n-1].end <= s.Start; n-- {
			th.tasks = th.tasks[:n-1]
		}
		var step int32
		switch {
		case issuer != nil && issuer.Lane != s.Lane && ofLink[s.Link] != anyStep:
			step = ofLink[s.Link]
			o.startTask(th, s, step)
		case len(th.tasks) > 0 && s.Kind != model.Marker:
			step = th.tasks[len(th.tasks)-1].step
		case th.isCaller:
			step = t.stepAround(th, s)
		case s.Kind == model.Call && t.GPU == model.NoGPU:
			step = noStep
			o.calls.add(Window{s.Start, s.End})
		default:
			if step = t.stepOfTwin(i, ofLink); step == anyStep {
				step = onlyStepOf(s)
			}
		}
		if o.ofSpan[i] = step; issuer == s {
			ofLink[s.Link] = step
		}
	}

	// These come second, since work may be stamped a little before its launch.
	for i := range t.Spans {
		switch s := &t.Spans[i]; {
		case !followsLaunch(s):
		case s.Kind == model.OtherCall:
			o.ofSpan[i] = noStep
		case t.Issuers[s.Link] != nil:
			o.ofSpan[i] = ofLink[s.Link]
		default:
			o.ofSpan[i] = onlyStepOf(s)
		}
	}
	return o
}

// maxTwins bounds the search among spans with equal times. Few nest that tightly.
const maxTwins = 8

// stepOfTwin returns the step of a linked span that has the same thread and times as the ith,
// or anyStep. Such a span is around the ith, even if it comes after it.
func (t *Timeline) stepOfTwin(i int, ofLink []int32) int32 {
	s := &t.Spans[i]
	for _, twin := range t.Spans[i+1 : min(i+1+maxTwins, len(t.Spans))] {
		if twin.Start != s.Start {
			break
		}
		if issuer := t.Issuers[twin.Link]; twin.End == s.End && twin.Lane == s.Lane && issuer != nil && issuer.Lane != s.Lane {
			return ofLink[twin.Link]
		}
	}
	return anyStep
}

// followsLaunch reports whether s is a device's work, which has no thread of its own.
func followsLaunch(s *model.Span) bool { return model.LaunchedKinds.Has(s.Kind) }

// startTask notes that a thread runs s for a step. If the thread comes straight from
// another step's task, this one was waiting for it.
func (o *owners) startTask(th *thread, s *model.Span, step int32) {
	if len(th.tasks) == 0 {
		if th.last == (task{}) || s.Start-th.last.end > maxHandover {
			th.busySince = s.Start
		} else if step >= 0 && step != th.last.step {
			o.threadWaits = append(o.threadWaits, threadWait{Window{th.busySince, s.Start}, step})
		}
		th.last = task{s.End, step}
	}
	th.tasks = append(th.tasks, task{s.End, step})
}

// stepAround returns the step of a calling thread that s starts in, or noStep.
func (t *Timeline) stepAround(th *thread, s *model.Span) int32 {
	for len(th.steps) > 1 && t.Steps[th.steps[1]].marker.Start <= s.Start {
		th.steps = th.steps[1:]
	}
	if m := t.Steps[th.steps[0]].marker; m.Start <= s.Start && (s.Start < m.End || s.End <= m.End) {
		return th.steps[0]
	}
	return noStep
}

// onlyStepFinder returns a function that gives the step whose marker is open at an
// instant, among those that count. That gives noStep if there is none, and anyStep if there are several.
func (t *Timeline) onlyStepFinder(counts func(marker) bool) func(model.Time) int32 {
	// After the changes are added up, the sum of the steps' indexes names the step if there is only one.
	type change struct {
		at         model.Time
		count, sum int64
	}
	changes := make([]change, 0, 2*len(t.Steps))
	for k := range t.Steps {
		if m := t.Steps[k].marker; counts(m) {
			changes = append(changes, change{m.Start, 1, int64(k)}, change{m.End, -1, -int64(k)})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(changes); i++ {
		changes[i].count, changes[i].sum = changes[i].count+changes[i-1].count, changes[i].sum+changes[i-1].sum
	}
	return func(at model.Time) int32 {
		switch i := sort.Search(len(changes), func(i int) bool { return changes[i].at > at }) - 1; {
		case i < 0 || changes[i].count == 0:
			return noStep
		case changes[i].count == 1:
			return int32(changes[i].sum)
		}
		return anyStep
	}
}

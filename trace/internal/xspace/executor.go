package xspace

import (
	"math"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// TensorFlow's executor runs a call's nodes in stretches, each a span on one of a pool's
// threads. On a GPU the nodes get no spans of their own unless the host tracer's level is 3.
// This file works out three things about the stretches:
//
//   - The profiler drops a span that is still open when it stops. A profile of one call often
//     loses the very stretch that launched the kernels, which is then put back.
//   - A stretch that launches nothing is dispatch all the same, if its run launches.
//   - A stretch may work for a call that began before the profile or ended after it, and so
//     has no span. Its kernels are not those of the calls that the profile does hold.

const executorSpan = "ExecutorState::Process"

// runsExecutor reports whether l is one of the threads on which the executor runs.
func (l *line) runsExecutor() bool { return strings.HasPrefix(l.name, "tf_Compute") }

// restoreOpenStretches adds a stretch for each of the executor's threads that launches in a
// task that has neither an end nor a stretch. It lasts until the thread's last call to the driver ends.
func (h *hostBuffer) restoreOpenStretches() {
	type latest struct{ task, stopOrStretch, launch, end model.Time }
	var lines []*line // in a fixed order
	threads, ofKey := map[*line]*latest{}, make([]*latest, len(h.keys))
	for i, k := range h.keys {
		if k.line.runsExecutor() && threads[k.line] == nil {
			lines, threads[k.line] = append(lines, k.line), new(latest)
		}
		ofKey[i] = threads[k.line]
	}
	if len(lines) == 0 {
		return
	}
	for packed := range h.added.All {
		e := h.unpack(packed)
		thread := ofKey[e.key]
		if thread == nil {
			continue
		}
		switch name := h.keys[e.key].name; {
		case name == taskStart:
			thread.task = max(thread.task, e.start)
		case name == taskStop, name == executorSpan:
			thread.stopOrStretch = max(thread.stopOrStretch, e.start)
		case e.correlation != 0:
			thread.launch, thread.end = max(thread.launch, e.start), max(thread.end, e.end)
		}
	}
	stretch := &attributes{name: executorSpan}
	for _, l := range lines {
		if t := threads[l]; t.task > t.stopOrStretch && t.launch > t.task {
			h.add(&event{attributes: stretch, line: l, start: t.task + 1, end: t.end})
		}
	}
}

// An origin says which call a span works for.
type origin uint8

const (
	unknownCall origin = iota
	recordedCall
	unrecordedCall
)

// executorWork holds what surveyExecutor found.
type executorWork struct {
	// launching holds the runs that launch device work, by the handoff that their stretches have.
	launching map[int32]bool
	// ofOtherCall says for each event whether it works for an unrecorded call. It is nil
	// unless such a call launches while a recorded one is in flight.
	ofOtherCall []bool
}

// A worker is what surveyExecutor remembers of a thread.
type worker struct {
	inTask    bool   // whether it is running a task of a pool
	begunTask bool   // whether the start of any task has been seen
	task      origin // that of the task

	// These describe the outermost open span that has a handoff or may be a step.
	until   model.Time
	span    origin
	handoff int32
}

// surveyExecutor follows the work that calls hand from thread to thread. The events are in order.
func surveyExecutor(host *hostBuffer, templates []*hostTemplate, handoffs []handoff) executorWork {
	work := executorWork{launching: map[int32]bool{}}
	if len(handoffs) == 0 || !slices.ContainsFunc(templates, (*hostTemplate).launches) {
		return work
	}
	// If the pools' tasks are recorded, one of the executor's threads that is at work before
	// its first task began that work before the profile did.
	hasTasks := host.has(names.Set{taskStart})
	workers, origins := map[*line]*worker{}, map[ticket]origin{}
	ofOtherCall := make([]bool, len(host.sorted))
	var inFlightUntil model.Time
	var mixed, recordedLaunches bool
	for i, stored := range host.events {
		var e event
		host.restore(&e, stored)
		t, h := templates[stored.key], handoffs[stored.handoff]
		w := workers[e.line]
		if w == nil {
			w = new(worker)
			if workers[e.line] = w; hasTasks && e.line.runsExecutor() {
				w.inTask, w.task = true, unrecordedCall
			}
		}
		from := w.originOf(&e, t, h, origins)
		if h.gives.scheme != 0 {
			origins[h.gives] = from
		}
		if e.start >= w.until && (stored.handoff != 0 || t.mayBeStep() || t.name == executorSpan) {
			w.until, w.span, w.handoff = e.end, from, stored.handoff
		}
		if t.mayBeStep() {
			inFlightUntil = max(inFlightUntil, e.end)
		}
		inStretch := e.start < w.until
		// Outside a stretch, a pool's thread may do anything for anyone, unless it is the stretch that is missing.
		ofOtherCall[i] = from == unrecordedCall && e.line.runsExecutor() && (inStretch || !w.begunTask)
		if t.launches() {
			mixed = mixed || ofOtherCall[i] && e.start < inFlightUntil
			recordedLaunches = recordedLaunches || from == recordedCall
			if inStretch && w.handoff != 0 {
				work.launching[w.handoff] = true
			}
		}
	}
	// If no launch leads back to a call, it is the handoffs that are not understood.
	if mixed && recordedLaunches {
		work.ofOtherCall = ofOtherCall
	}
	return work
}

// originOf takes the thread's next event, and returns the call that it works for.
func (w *worker) originOf(e *event, t *hostTemplate, h handoff, origins map[ticket]origin) origin {
	given, wasGiven := origins[h.takes]
	if !wasGiven && h.takes.scheme == byContext {
		given = unrecordedCall
	}
	switch {
	case e.name == taskStart:
		w.begunTask = true
		// Other pools run callbacks, which the GPU's events set off whichever call they are for.
		if w.inTask, w.task = true, unknownCall; e.line.runsExecutor() {
			w.task = given
		}
		return unknownCall
	case e.name == taskStop:
		w.inTask, w.task = false, unknownCall
		return unknownCall
	case t.mayBeStep(), h.gives.scheme != 0 && runStarters.Has(t.name):
		return recordedCall
	case h.takes.scheme != 0:
		return given
	case e.start < w.until:
		return w.span
	case h.gives.scheme != 0 && !w.inTask:
		return unrecordedCall // A call hands over work from inside its span, so this one's is missing.
	}
	return w.task
}

// disownCutLaunches gives to the other calls the work whose launch was under way as the
// profile began or ended, and so was not recorded. Its correlation ID lies outside those
// of the host's events.
func (r *reader) disownCutLaunches() {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, e := range r.host.events {
		if e.correlation != 0 {
			first, last = min(first, e.correlation), max(last, e.correlation)
		}
	}
	launch := activity.Class{Role: activity.API, Kind: model.LaunchCall}
	for _, blocks := range r.deviceSteps.work {
		for _, work := range slices.Concat(blocks...) {
			if work.correlation < first || work.correlation > last {
				lane := r.log.OtherCallsLane(activity.Thread("unknown thread"))
				r.log.AddInterned(launch, work.start, work.start, lane, 0, activity.ID{Correlation: work.correlation})
			}
		}
	}
}

func (t *hostTemplate) launches() bool {
	return t.Role == activity.API && (t.Kind == model.LaunchCall || t.Kind == model.CopyCall)
}

// quietStretches adds Dispatch spans to the stretches that launch nothing, in runs that do
// launch. The spans cover a stretch except where it runs a real op on the CPU, or waits.
// A stretch that launches needs none, since it becomes a Dispatch as a whole.
type quietStretches struct {
	open  map[*line]*quietStretch
	order []*quietStretch
}

type quietStretch struct {
	template    *hostTemplate
	next, end   model.Time      // next is where the next piece would start
	pieces      [][2]model.Time // the start and end of those so far
	hasLaunches bool
}

// follow takes the next event. Launching says whether it is of a run that launches.
func (q *quietStretches) follow(e *event, t *hostTemplate, launching bool) {
	s := q.open[e.line]
	switch {
	case s == nil || e.start >= s.end:
		if launching && t.name == executorSpan && t.Role == activity.Executor {
			s = &quietStretch{template: t, next: e.start, end: e.end}
			q.open, q.order = put(q.open, e.line, s), append(q.order, s)
		}
	case t.launches():
		s.hasLaunches, s.pieces = true, nil
	case s.hasLaunches, t.Role == activity.Op && (names.TFBookkeeping.Has(t.Label.Type) || names.TFTransfers.Has(t.Label.Type)):
	case t.Role == activity.Op, t.Role == activity.Wrapper, t.Kind < model.Scope:
		s.pieces, s.next = append(s.pieces, [2]model.Time{s.next, e.start}), max(s.next, e.end)
	}
}

// addTo adds the spans to log, once all the events have been followed.
func (q *quietStretches) addTo(log *activity.Log) {
	for _, s := range q.order {
		dispatch := s.template.template
		dispatch.Class = activity.OfKind(model.Dispatch)
		for _, piece := range append(s.pieces, [2]model.Time{s.next, s.end}) {
			if !s.hasLaunches && piece[0] < piece[1] {
				dispatch.addTo(log, piece[0], piece[1], activity.ID{})
			}
		}
	}
}

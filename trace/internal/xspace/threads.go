package xspace

import (
	"cmp"
	"strconv"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// A call hands its ops to a pool of threads, which all calls share. This file links the
// spans on those threads to their call, so that steps which overlap each own their ops.

// These events are the profiler's record of a thread pool's task. The first two are instants.
const (
	taskStart = "ThreadpoolListener::StartRegion"
	taskStop  = "ThreadpoolListener::StopRegion"
	wholeTask = "ThreadpoolListener::Region"
)

// A ticket is what the event that hands work over has in common with those that do it.
// Its zero value is none.
type ticket struct {
	scheme      scheme
	context, id int64
}

// A scheme is one of the profiler's ways to number work.
type scheme uint8

const (
	byContext scheme = iota + 1 // a producer's _p and _pt equal a consumer's _c and _ct
	byRun                       // the executor's spans have their run's id
	byGroup                     // the profiler gave all of a step's events one group_id
)

// eventIDs holds the stats of an event that tie it to others.
type eventIDs struct{ producer, consumer, run, group ticket }

// idStats lists those stats, each with a function that stores it.
var idStats = map[string]func(ids *eventIDs, value int64){
	"_p":       func(ids *eventIDs, v int64) { ids.producer.scheme, ids.producer.id = byContext, v },
	"_pt":      func(ids *eventIDs, v int64) { ids.producer.context = v },
	"_c":       func(ids *eventIDs, v int64) { ids.consumer.scheme, ids.consumer.id = byContext, v },
	"_ct":      func(ids *eventIDs, v int64) { ids.consumer.context = v },
	"id":       func(ids *eventIDs, v int64) { ids.run = ticket{scheme: byRun, id: v} },
	"group_id": func(ids *eventIDs, v int64) { ids.group = ticket{scheme: byGroup, id: v} },
}

// parseID parses a 64-bit ID, whether it is written with a sign or without.
func parseID(text string) int64 {
	if id, err := strconv.ParseInt(text, 10, 64); err == nil {
		return id
	}
	id, _ := strconv.ParseUint(text, 10, 64)
	return int64(id)
}

// Many events have an id, but only these use it for a run of the executor.
var (
	runStarters = names.Set{"SessionRun", "FunctionRun", "RunGraph", "KernelAndDeviceFunc::Run", "TraceContext"}
	runWorkers  = names.Set{"ExecutorState::Process", "ExecutorDoneCallback"}
)

// A handoff says which work an event hands to other threads, and which it does for one.
type handoff struct{ gives, takes ticket }

// A handoffTable numbers the distinct handoffs, so that an event need only hold an index.
// Index 0 is no handoff.
type handoffTable struct {
	list    []handoff
	indexes map[handoff]int32
}

// add returns the index of an event's handoff. It prefers the profiler's groups, which
// span whole steps, then its producers and consumers. The JSON has none of the latter.
func (t *handoffTable) add(e *attributes, ids *eventIDs) int32 {
	var h handoff
	switch {
	case ids.producer.scheme|ids.consumer.scheme|ids.run.scheme|ids.group.scheme == 0:
		return 0
	case ids.group.scheme != 0 && e.stepName != "":
		h.gives = ids.group
	case ids.group.scheme != 0:
		h.takes = ids.group
	case ids.producer.scheme != 0, ids.consumer.scheme != 0:
		h = handoff{ids.producer, ids.consumer}
	case runStarters.Has(e.name):
		h.gives = ids.run
	case runWorkers.Has(e.name):
		h.takes = ids.run
	default:
		return 0
	}
	if t.list == nil {
		t.list, t.indexes = []handoff{{}}, map[handoff]int32{{}: 0}
	}
	i, ok := t.indexes[h]
	if !ok {
		i, t.list = int32(len(t.list)), append(t.list, h)
		t.indexes[h] = i
	}
	return i
}

// threadLinks follows the host's events in order, and gives one link to a call and to the
// spans that other threads run for it, however many hands the work goes through.
type threadLinks struct {
	handoffs []handoff        // nil if no links are needed
	given    map[ticket]int64 // the link of each piece of work; an ID that is used again replaces it
	threads  map[*line]*threadState
	last     int64 // the last link that was made
}

// A threadState says which call a thread works for.
type threadState struct {
	link  int64 // that of the outermost linked span
	until model.Time
	task  int64 // the link of the pool's task that is running, or 0
}

// newThreadLinks returns a threadLinks that makes links only if steps can overlap, which
// takes calls on more than one thread.
func newThreadLinks(handoffs []handoff, templates []*hostTemplate) *threadLinks {
	callers := map[model.Lane]bool{}
	for _, t := range templates {
		if t.mayBeStep() {
			callers[t.Lane] = true
		}
	}
	if len(callers) < 2 {
		handoffs = nil
	}
	return &threadLinks{handoffs: handoffs, given: map[ticket]int64{}, threads: map[*line]*threadState{}}
}

func (t *hostTemplate) mayBeStep() bool { return t.Kind == model.Marker || t.entry != nil }

// follow takes the next event, whose template is t, and returns the ID that its span gets.
func (l *threadLinks) follow(log *activity.Log, e *event, t *hostTemplate) activity.ID {
	if t.Role == activity.API {
		return activity.ID{Correlation: e.correlation}
	}
	if l.handoffs == nil {
		return activity.ID{}
	}
	thread := l.threads[e.line]
	if thread == nil {
		thread = new(threadState)
		l.threads[e.line] = thread
	}
	if t.Kind == model.Marker { // A step works for itself, wherever it was started from.
		*thread = threadState{}
	} else if e.start >= thread.until {
		thread.link = 0
	}
	h := l.handoffs[e.handoff]
	link := l.given[h.takes]
	switch {
	case e.name == taskStart:
		thread.task = link
		return activity.ID{}
	case e.name == taskStop:
		thread.task = 0
		return activity.ID{}
	case link == 0 && thread.link == 0:
		link = thread.task
	}
	if h.gives.scheme != 0 {
		if link == 0 && thread.link == 0 {
			l.last++
			if link = l.last; e.end == e.start { // Instants are left out, but a link needs its issuer.
				t.addTo(log, e.start, e.end, betweenThreads(link))
			}
		}
		l.given[h.gives] = cmp.Or(link, thread.link)
	}
	if link != 0 && thread.link == 0 {
		thread.link, thread.until = link, e.end
	}
	return betweenThreads(link)
}

// ofTask returns the ID for the pool's task that e is, or ends.
func (l *threadLinks) ofTask(e *event) activity.ID {
	switch thread := l.threads[e.line]; {
	case l.handoffs != nil && e.name == wholeTask:
		return betweenThreads(l.given[l.handoffs[e.handoff].takes])
	case thread != nil:
		return betweenThreads(thread.task)
	}
	return activity.ID{}
}

func betweenThreads(link int64) activity.ID {
	return activity.ID{Process: activity.BetweenThreads, Correlation: link}
}

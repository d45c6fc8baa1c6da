package chrome

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/jsonscan"
)

// These are the indexes of an event's keys in schema.Values.
const (
	phaseKey = iota
	nameKey
	categoryKey
	pidKey
	tidKey
)

// These are the indexes of an event's keys in schema.Decimals. Both values are in
// microseconds, so their thousandths are nanoseconds.
const (
	startKey = iota
	durationKey
)

// These are the indexes of an event's arguments in schema.Integers.
const (
	correlationKey = iota
	deviceKey
)

// schema names the parts of a Chrome trace that readers use.
var schema = &jsonscan.Schema{
	Array:    "traceEvents",
	Values:   [jsonscan.MaxValues]string{phaseKey: "ph", nameKey: "name", categoryKey: "cat", pidKey: "pid", tidKey: "tid"},
	Decimals: [jsonscan.MaxDecimals]string{startKey: "ts", durationKey: "dur"},
	Object:   "args",
	Integers: [jsonscan.MaxIntegers]string{correlationKey: "correlation", deviceKey: "device"},
}

// An Event is one element of a trace's event array.
//
// An Event is valid only during the call that receives it. The memory of its strings is
// then reused, so clone any that you keep, including those taken from Args. The exceptions
// are PID, TID and the result of Thread, which may be kept.
type Event struct {
	*heading
	record  *jsonscan.Record
	own     heading     // the heading of an event that shares none
	threads threadTable // the threads of all the records that this Event has described
}

// A heading is what an event says apart from its times and arguments. The events that repeat
// in each step mostly share theirs.
type heading struct {
	Phase, Name, Category string
	PID, TID              string // as text, whether the file has numbers or strings

	// Known is nil, or what the consumer stored here for an earlier event with the same phase,
	// name, category and thread.
	Known any

	thread *thread
}

// set makes e describe the record r.
func (e *Event) set(r *jsonscan.Record) {
	e.record = r
	note := r.Note()
	if note != nil && *note != nil {
		e.heading, _ = (*note).(*heading)
		return
	}
	h, t := &e.own, e.threads.find(r)
	h.Phase, h.Name, h.Category = r.String(phaseKey), r.Text(nameKey), r.String(categoryKey)
	h.PID, h.TID, h.Known, h.thread = t.pid, t.tid, nil, t
	if e.heading = h; note != nil {
		e.heading = &heading{strings.Clone(h.Phase), strings.Clone(h.Name), strings.Clone(h.Category), t.pid, t.tid, nil, t}
		*note = e.heading
	}
}

// Raw returns the whole element, for arrays that hold something other than Chrome's events.
func (e *Event) Raw() string { return e.record.Raw() }

// Args returns the event's arguments.
func (e *Event) Args() gjson.Result {
	args := e.record.Object()
	if args != "" && args[0] == '{' {
		return gjson.Result{Type: gjson.JSON, Raw: args}
	}
	return gjson.Result{Raw: args}
}

// Thread returns the name of e's thread, which is "pid/tid".
func (e *Event) Thread() string { return e.thread.name }

// Lane returns the ID that intern gives to e's thread as a lane of the given device,
// which may be model.Host. It caches the ID, so a reader must always pass the same intern.
func (e *Event) Lane(device int, intern func(model.Lane) model.LaneID) model.LaneID {
	t := e.thread
	if !t.interned || t.device != device {
		t.device, t.lane, t.interned = device, intern(model.Lane{Name: t.name, Device: device}), true
	}
	return t.lane
}

// Arg returns the JSON of one member of Args, or "" if it is absent. It is much faster
// than Args.Get.
func (e *Event) Arg(key string) string { return e.record.Member(key) }

// IntArg returns a member of Args as an integer, whether it is written as a number or a
// string. It reports false if the member is absent or null.
func (e *Event) IntArg(key string) (int64, bool) { return e.record.IntMember(key) }

// Correlation returns the ID that CUPTI gives to a call and to the work that it issues, or 0.
func (e *Event) Correlation() int64 {
	id, _ := e.record.Integer(correlationKey)
	return id
}

// Device returns the number of the GPU that e's arguments name. It reports false if they name none.
func (e *Event) Device() (int64, bool) { return e.record.Integer(deviceKey) }

// Times returns when e starts and ends. An event without a duration ends as it starts.
// It reports false if ts or dur is not a number, or if the end would overflow.
func (e *Event) Times() (start, end model.Time, ok bool) {
	ts, ok := e.record.Thousandths(startKey)
	if !ok || !e.record.HasDecimal(durationKey) {
		return model.Time(ts), model.Time(ts), ok
	}
	dur, ok := e.record.Thousandths(durationKey)
	return model.Time(ts), model.Time(ts + dur), ok && (ts+dur < ts) == (dur < 0)
}

package chrome

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
)

// An Event is one element of a trace's event array.
//
// It is lent for one call. The memory of its strings, but for PID, TID and
// Thread, is then overwritten, so clone any that is kept, and any cut from Args.
type Event struct {
	Phase, Name, Category string
	PID, TID              string // numbers and strings alike
	Args                  gjson.Result
	Raw                   string // for arrays whose elements are not Chrome's events

	times
	thread  *thread
	text    string
	members []member
	escaped bool
}

// A thread is a pid and a tid, with memory of its own.
type thread struct {
	json           [2]string
	pid, tid, name string

	// The last answer of Lane.
	device   int
	lane     model.LaneID
	interned bool
}

// threads interns threads by the JSON of their IDs.
type threads struct {
	all    map[[2]string]*thread
	recent [2]*thread // launches and their kernels tend to alternate
}

func (ts *threads) find(pid, tid string) *thread {
	for _, t := range ts.recent {
		if t != nil && t.json[0] == pid && t.json[1] == tid {
			return t
		}
	}
	t := ts.all[[2]string{pid, tid}]
	if t == nil {
		t = &thread{json: [2]string{strings.Clone(pid), strings.Clone(tid)}}
		t.pid, t.tid = asText(t.json[0], true), asText(t.json[1], true)
		t.name = t.pid + "/" + t.tid
		ts.all[t.json] = t
	}
	ts.recent = [2]*thread{t, ts.recent[0]}
	return t
}

// set makes e the element el, which p parsed.
func (e *Event) set(p *parser, el *element, ts *threads) {
	text := p.text
	e.text, e.members, e.escaped, e.times = text, p.members[el.members.from:el.members.to], el.escaped, el.times
	e.Raw, e.Name = el.whole.of(text), asText(el.fields[nameField].of(text), el.escaped)
	e.Phase, e.Category = asString(el.fields[phaseField].of(text), el.escaped), asString(el.fields[categoryField].of(text), el.escaped)
	e.thread = ts.find(el.fields[pidField].of(text), el.fields[tidField].of(text))
	e.PID, e.TID = e.thread.pid, e.thread.tid
	if args := el.fields[argsField].of(text); args != "" && args[0] == '{' {
		e.Args = gjson.Result{Type: gjson.JSON, Raw: args}
	} else {
		e.Args, e.members = gjson.Result{Raw: args}, nil
	}
}

// asString returns the string that some JSON holds, or "" if it is no string.
func asString(json string, escaped bool) string {
	switch {
	case json == "" || json[0] != '"':
		return ""
	case escaped:
		return unquote(json)
	}
	return json[1 : len(json)-1]
}

// asText is like asString, but spells out other values than null.
func asText(json string, escaped bool) string {
	if json == "" || json[0] == '"' {
		return asString(json, escaped)
	}
	return gjson.Parse(json).String()
}

func unquote(json string) string { return gjson.Parse(json).Str }

// Thread names the lane that e is on.
func (e *Event) Thread() string { return e.thread.name }

// Lane returns the ID that intern gives e's thread, on a device or the host.
// It remembers the answer, so a reader must always give the same function.
func (e *Event) Lane(device int, intern func(model.Lane) model.LaneID) model.LaneID {
	t := e.thread
	if !t.interned || t.device != device {
		t.device, t.lane, t.interned = device, intern(model.Lane{Name: t.name, Device: device}), true
	}
	return t.lane
}

// Arg returns the JSON of one member of Args, or "". It is far quicker than Args.Get.
func (e *Event) Arg(key string) string {
	for _, m := range e.members {
		if int(m.key.to-m.key.from) == len(key) && m.key.of(e.text) == key || e.escaped && unquote(e.text[m.key.from-1:m.key.to+1]) == key {
			return m.value.of(e.text)
		}
	}
	if len(e.members) == maxMembers {
		return e.Args.Get(gjson.Escape(key)).Raw
	}
	return ""
}

// IntArg returns a member of Args, be it a number or a string, and whether it is there.
func (e *Event) IntArg(key string) (int64, bool) {
	json := e.Arg(key)
	if n, rest := leadingInt(json); rest == "" {
		return n, json != ""
	}
	return gjson.Parse(json).Int(), json != "null"
}

// Times returns when e starts and ends; with no dur, that is the same instant.
// It reports false if either is not a time.
func (e *Event) Times() (start, end model.Time, ok bool) { return e.start, e.end, e.ok }

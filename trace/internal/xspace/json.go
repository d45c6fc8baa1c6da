package xspace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
)

// Producer reads the trace.json that the profiler writes beside an XSpace.
// Its processes are the planes, and its threads the lines.
var Producer = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool {
		if e.Phase != "M" || e.Name != "process_name" {
			return false
		}
		name := e.Args().Get("name").Str
		return strings.Contains(name, "/device:") && gpuPlane.MatchString(name) || hostPlane.MatchString(name)
	},
	Start: func(run *model.Run) chrome.Consumer {
		return &jsonReader{reader: newReader(run), byPID: map[string]*plane{}, byThread: map[string]*line{}, shared: map[attributes]*attributes{}}
	},
}

// A jsonReader reads the JSON form. It buffers every event, because the names of planes
// and lines may come last.
type jsonReader struct {
	*reader
	events   []event
	shared   map[attributes]*attributes // one copy of each distinct set of attributes
	next     attributes                 // scratch space for the current event's attributes
	byPID    map[string]*plane
	byThread map[string]*line
}

// line returns e's line, and creates it and its plane if they are new. Their names may
// be set later.
func (r *jsonReader) line(e *chrome.Event) *line {
	if r.byPID[e.PID] == nil {
		r.byPID[strings.Clone(e.PID)] = &plane{}
	}
	thread := e.Thread()
	if r.byThread[thread] == nil {
		r.byThread[thread] = &line{plane: r.byPID[e.PID], id: thread}
	}
	return r.byThread[thread]
}

func (r *jsonReader) Event(e *chrome.Event) {
	switch {
	case e.Phase == "M" && e.Name == "process_name":
		r.line(e).plane.name = strings.Clone(e.Args().Get("name").Str)
	case e.Phase == "M" && e.Name == "thread_name":
		r.line(e).name = strings.Clone(e.Args().Get("name").Str)
	case e.Phase == "X":
		start, end, ok := e.Times()
		if !ok {
			r.run.Losses[model.BadTime]++
			return
		}
		r.next = attributes{name: cmp.Or(e.Args().Get("long_name").Str, e.Name)}
		out := event{attributes: &r.next, line: r.line(e), start: start, end: end}
		var ids eventIDs
		e.Args().ForEach(func(key, value gjson.Result) bool {
			if set := stats[key.Str]; set != nil {
				set(&out, value.String())
			} else if set := idStats[key.Str]; set != nil {
				set(&ids, parseID(value.String()))
			}
			return true
		})
		if out.attributes = r.shared[r.next]; out.attributes == nil {
			out.attributes = new(r.next)
			for _, text := range out.texts() {
				*text = strings.Clone(*text)
			}
			r.shared[*out.attributes] = out.attributes
		}
		out.handoff = r.handoffs.add(out.attributes, &ids)
		r.events = append(r.events, out)
	}
}

func (r *jsonReader) Finish(f *chrome.File) error {
	if f.Truncated {
		return f.TruncatedError("this profiler orders events by thread and stream, so whole ones may be missing; use the .xplane.pb beside it")
	}
	r.run.Format = "xspace-json"
	if len(r.events) == viewerEvents {
		r.run.Losses[lossViewerLimit]++
	}
	for _, p := range r.byPID {
		if err := r.findDevice(p); err != nil {
			return err
		}
	}
	for i := range r.events {
		r.add(&r.events[i])
	}
	r.events, r.shared = nil, nil
	return r.finish()
}

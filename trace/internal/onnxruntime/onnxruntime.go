// Package onnxruntime reads the profiles that ONNX Runtime writes.
//
// A profile has an event for each run of the model and for each node of its graph. Some
// builds also record the GPU's kernels. Without those, the nodes have to stand in for
// the GPU's work, unless tracegap added CUPTI's records as it captured the profile.
package onnxruntime

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/cupti"
	"github.com/tracegap/tracegap/trace/internal/names"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

const (
	runName    = "model_run"    // the name of the event around one run of the model
	nodeSuffix = "_kernel_time" // what follows a node's name in the event for its execution
	webGPULane = "queue"        // the lane of WebGPU's kernels, which name no stream

	// rounding is by how much two times may seem out of order, as each is cut to microseconds.
	rounding = model.Microsecond

	never = model.Time(math.MaxInt64)
)

// loading holds the names of the events in which a session is set up.
var loading = names.Set{"model_loading_*", "session_initialization"}

var lossCategory = model.Loss{Name: "unknown_category", Meaning: "event dropped: its category is not one of ONNX Runtime's"}

// Producer reads the file that InferenceSession.end_profiling names.
var Producer = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool {
		return e.Category == "Session" && (e.Name == runName || loading.Has(e.Name)) ||
			e.Category == "Node" && e.Args().Get("op_name").Exists()
	},
	Start: func(run *model.Run) chrome.Consumer {
		return &profile{run: run, ofNodes: chrome.Memo[*description]{Args: nodeArgs}, ofOthers: chrome.Memo[*description]{Args: otherArgs}}
	},
}

// An event is one span of the profile, kept until the whole file has been read.
type event struct {
	*description
	start, end model.Time
	kind       model.Kind
	lane       string

	run      int // for a node or a run, the index of that run; or unknown, or unfinished
	launcher int // for device work, the index of the node's execution that launched it; or unknown
}

// A profile collects the events of one file in four lists: the runs of the model, the
// nodes, the GPU's kernels and copies, and the session's other events.
type profile struct {
	run                          *model.Run
	runs, nodes, device, session []event
	loadingEnd                   model.Time // when the session had been set up
	injected                     cupti.Records
	ofNodes, ofOthers            chrome.Memo[*description]

	// While the file is read, the events are stored in the form of spans, because those pack
	// small and sort fast. The Label and Lane of each are indexes into these lists.
	stored       struct{ runs, nodes, device, session model.SpanBuffer }
	descriptions []*description
	lanes        []string
	laneIDs      repeat.Map[string, model.LaneID]
}

func (p *profile) Event(e *chrome.Event) {
	if e.Phase != "X" {
		return
	}
	start, end, ok := e.Times()
	if !ok {
		p.run.Losses[model.BadTime]++
		return
	}
	if !p.run.Losses.Admit(start, end) || p.injected.Take(e, start, end) {
		return
	}
	descriptions := &p.ofOthers
	if e.Category == "Node" {
		descriptions = &p.ofNodes
	}
	d := descriptions.Of(e, p.describe)
	switch {
	case d.list != nil:
		d.list.Add(model.Span{Start: start, End: end, Label: d.id, Lane: p.laneID(cmp.Or(d.stream, e.Thread()))})
	case e.Category != "Node" && e.Category != "Api": // Fences and API calls only repeat the time of runs and nodes.
		p.run.Losses[lossCategory]++
	}
	if d.firstKind == model.Setup {
		p.loadingEnd = max(p.loadingEnd, end)
	}
}

func (p *profile) laneID(name string) model.LaneID {
	id, ok := p.laneIDs.Get(name)
	if !ok {
		id, p.lanes = model.LaneID(len(p.lanes)), append(p.lanes, name)
		p.laneIDs.Put(name, id)
	}
	return id
}

// sorted empties a list of stored events, and returns them in order of start, the longer first.
func (p *profile) sorted(list *model.SpanBuffer) []event {
	stored := list.Sorted(func(a, b model.Span) int {
		x, y := p.descriptions[a.Label], p.descriptions[b.Label]
		return cmp.Or(strings.Compare(x.node, y.node), strings.Compare(p.lanes[a.Lane], p.lanes[b.Lane]), strings.Compare(x.label.Name, y.label.Name))
	})
	defer pages.Release(stored)
	return lists.Map(stored, func(s model.Span) event {
		d := p.descriptions[s.Label]
		return event{description: d, start: s.Start, end: s.End, kind: d.firstKind, lane: p.lanes[s.Lane], launcher: unknown}
	})
}

func (p *profile) Finish(f *chrome.File) error {
	p.runs, p.nodes = p.sorted(&p.stored.runs), p.sorted(&p.stored.nodes)
	p.device, p.session = p.sorted(&p.stored.device), p.sorted(&p.stored.session)
	// A run's event is written after its nodes, so every run in a truncated file is complete.
	switch {
	case len(p.runs) == 0 && (f.Truncated || f.Unclosed):
		return f.TruncatedError("no run of the model ends before the cut")
	case len(p.runs)+len(p.nodes) == 0:
		return errors.New("the profile has no model_run; run the session before end_profiling")
	}
	p.run.Format = "onnxruntime"
	if host := p.hostSpans(); p.injected.HasKernelOf(host) {
		return p.injected.Finish(p.run, host, model.Coverage{Tracer: "ONNX Runtime and CUPTI", Runtime: runtimes.ONNXRuntime})
	}
	return p.build()
}

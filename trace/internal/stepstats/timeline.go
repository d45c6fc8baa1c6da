package stepstats

import (
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// Timeline reads the JSON that tensorflow.python.client.timeline writes.
var Timeline = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool { return isOp(e) && e.Args().Get("op").Exists() },
	Start: func(run *model.Run) chrome.Consumer {
		return &timeline{run: run}
	},
}

func isOp(e *chrome.Event) bool { return e.Phase == "X" && e.Category == "Op" }

// A timeline collects the rows of a timeline JSON file.
type timeline struct {
	run        *model.Run
	processes  repeat.Map[string, *process] // by pid
	threads    repeat.Map[string, uint32]   // a number for each tid
	numThreads uint32
	rows       records
}

// A process is one lane of a timeline. Its name may come after its events.
type process struct {
	lane     lane
	contents chrome.Memo[model.LabelID]
	seen     map[string]bool // the nodes that have had a row
}

func (t *timeline) process(pid string) *process {
	p, ok := t.processes.Get(pid)
	if !ok {
		p = &process{contents: chrome.Memo[model.LabelID]{Args: []string{"name", "kernel"}}, seen: map[string]bool{}}
		t.processes.Put(pid, p)
	}
	return p
}

// contentOf returns the index of the content of an op's event. The first row of each node gets one of its
// own, which has the node's inputs.
func (t *timeline) contentOf(e *chrome.Event) model.LabelID {
	p := t.process(e.PID)
	first := model.LabelID(-1)
	shared := p.contents.Of(e, func(e *chrome.Event) model.LabelID {
		c := &content{
			lane: &p.lane, node: strings.Clone(e.Args().Get("name").Str), op: strings.Clone(e.Name),
			detail: strings.Clone(e.Args().Get("kernel").Str), // Only ROCm builds write this.
		}
		if !p.seen[c.node] {
			withInputs := new(*c)
			p.seen[c.node], withInputs.inputs = true, inputsInArgs(e)
			first = t.rows.addContent(withInputs)
		}
		return t.rows.addContent(c)
	})
	if first >= 0 {
		return first
	}
	return shared
}

func (t *timeline) Event(e *chrome.Event) {
	switch {
	case e.Phase == "M" && e.Name == "process_name":
		t.process(e.PID).lane = *parseLane(strings.Clone(strings.TrimSuffix(e.Args().Get("name").Str, " Compute")))
	case isOp(e):
		start, end, ok := e.Times()
		if !ok {
			t.run.Losses[model.BadTime]++
			return
		}
		thread, known := t.threads.Get(e.TID)
		if !known {
			thread, t.numThreads = t.numThreads, t.numThreads+1
			t.threads.Put(e.TID, thread)
		}
		t.rows.add(t.contentOf(e), thread, start, end)
	case e.Phase == "X" || e.Phase == "B" || e.Category == "Op":
		t.run.Losses[lossForeignEvent]++
	}
}

// inputsInArgs returns the nodes of an op's inputs.
func inputsInArgs(e *chrome.Event) (nodes []string) {
	for i := range maxInputs {
		input := e.Args().Get("input" + strconv.Itoa(i))
		if !input.Exists() {
			break
		}
		nodes = append(nodes, nodeOfInput(input.Str))
	}
	return nodes
}

func (t *timeline) Finish(f *chrome.File) error {
	if f.Truncated {
		return f.TruncatedError("a TensorFlow timeline is ordered by lane, so whole lanes may be missing")
	}
	for _, c := range t.rows.contents {
		if c.op == "unknown" {
			c.op = ""
		}
		if c.lane.role.fromGPUTracer() {
			name := c.node
			if c.op != "" {
				name += ":" + c.op // TensorFlow's converter split the name here.
			}
			c.setDeviceName(name)
		}
	}
	t.run.Format = "tensorflow-timeline"
	return build(&t.rows, t.run)
}

package stepstats

import (
	"errors"
	"math"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/tfpb"
)

// A collector turns NodeExecStats messages into rows, for both the binary and the text
// reader.
type collector struct {
	run     *model.Run
	devices int
	rows    records
	shapes  shapes
	seen    map[string]bool // the nodes that have had an executor row
	weights map[*row]string // the name of the second input of each convolution or matrix product
}

func newCollector(run *model.Run) *collector {
	return &collector{run: run, shapes: shapes{}, seen: map[string]bool{}, weights: map[*row]string{}}
}

func (c *collector) addLane(name string) *lane {
	c.devices++
	return parseLane(name)
}

func (c *collector) add(lane *lane, node *tfpb.NodeExecStats) {
	c.shapes.add(node)
	r, ok := newRow(lane, node)
	if !ok || r.end == 0 { // A row that ends at zero has no times at all.
		c.run.Losses[model.BadTime]++
		return
	}
	if input, ok := weightsOf(r, node.GetTimelineLabel()); ok {
		c.weights[r] = input
	}
	if lane.role == executor && !c.seen[r.node] {
		c.seen[r.node], r.inputs = true, inputsInLabel(node.GetTimelineLabel())
	}
	c.rows.add(c.rows.addContent(r.content), r.thread, r.start, r.end)
}

// finish counts each op's arithmetic, now that all shapes are known, and builds the
// timeline.
func (c *collector) finish() error {
	if c.devices == 0 {
		return errors.New("the RunMetadata has no step stats; run with trace_level FULL_TRACE")
	}
	for r, input := range c.weights {
		r.flops = c.shapes.flops(r, input)
	}
	c.run.Format = "tensorflow-stepstats"
	return build(&c.rows, c.run)
}

// newRow converts a node, using its times in nanoseconds if it has them. It reports
// false if the times overflow.
func newRow(lane *lane, n *tfpb.NodeExecStats) (*row, bool) {
	r := &row{content: &content{lane: lane, nanos: n.GetAllStartNanos() != 0}, thread: n.GetThreadId()}
	start, duration := n.GetAllStartNanos(), n.GetAllEndRelNanos()
	if !r.nanos {
		start, duration = n.GetAllStartMicros(), n.GetAllEndRelMicros()
		if duration == 0 {
			duration = n.GetOpEndRelMicros()
		}
		if !fitsNanos(start) || !fitsNanos(duration) {
			return nil, false
		}
		start, duration = start*1000, duration*1000
	}
	r.start, r.end = model.Time(start), model.Time(start+duration)

	if !lane.role.fromGPUTracer() {
		// An executor row's scheduled time is ignored. The ledger has no use for it, and
		// from TensorFlow 1.15 to 2.19 it holds the result of an overflow.
		r.node, r.op = n.GetNodeName(), opInLabel(n.GetTimelineLabel())
		return r, true
	}
	r.detail = n.GetTimelineLabel()
	r.setDeviceName(n.GetNodeName())
	if at := n.GetScheduledMicros(); at > 0 && fitsNanos(at) {
		r.scheduled = model.Time(at) * model.Microsecond
	}
	return r, true
}

func fitsNanos(micros int64) bool {
	return micros < math.MaxInt64/1000 && micros > math.MinInt64/1000
}

// opInLabel returns Op from "[allocator 1MB 1MB] name = Op(input, input)".
func opInLabel(label string) string {
	_, call, _ := strings.Cut(label, " = ")
	op, _, _ := strings.Cut(call, "(")
	return op
}

// maxInputs is how many of a node's inputs are kept. Few ops have more.
const maxInputs = 8

// inputsInLabel returns the nodes of the inputs in "name = Op(input:1, ^control)".
func inputsInLabel(label string) (nodes []string) {
	_, call, _ := strings.Cut(label, " = ")
	_, inputs, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
	for input := range strings.SplitSeq(inputs, ", ") {
		if nodes = append(nodes, nodeOfInput(input)); len(nodes) == maxInputs {
			break
		}
	}
	return nodes
}

// nodeOfInput returns a copy of the name in "name", "name:1" or "^name".
func nodeOfInput(input string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(input, "^"), ":")
	// An input from another device is named after its transfer, which adds a number to its node's name.
	if node, isTransfer := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "/_"); isTransfer {
		name = node
	}
	return strings.Clone(name)
}

// Package stepstats reads what a TensorFlow session records under FULL_TRACE: a
// RunMetadata or StepStats message, in binary or text, or the timeline JSON made from
// one.
//
// Each of these is first reduced to a list of rows, from which build makes the timeline.
// The rows have two sources. TensorFlow's executor records the host's time in each op,
// and the GPU tracer records kernels and copies.
//
// Four generations of GPU tracer have named their lanes and rows differently. The code
// calls them dialects, and tells them apart row by row:
//
//	A  1.x to 1.14  copies are "node:MEMCPYHtoD", also on the numbered streams
//	B  1.15         "node:Op@@kernel"; copies are on stream:all too
//	C  2.3          copy lanes end in <MemcpyH2D>; launch times wrap at 32 bits
//	D  2.12 on      device times, or only launch times, count from the trace's start
package stepstats

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// A content holds what a row says apart from its times. The rows that repeat in a timeline
// share one.
type content struct {
	lane     *lane
	node, op string
	// detail is the rest of a device row's text, which may give a kernel's name or a
	// copy's direction and size.
	detail string
	flops  int64
	inputs []string // the nodes that an op waits for; set on the first row of each node only

	// scheduled is when a device row was launched, by the tracer's clock; 0 if unknown. A
	// row that has such a time has a content of its own.
	scheduled model.Time
	nanos     bool // whether the times are finer than microseconds

	// The remaining fields are worked out by build, once for all the rows that share them.
	isCall bool       // whether the op calls a function
	opKind model.Kind // that of the executor's rows, unless they enclose a function's body
	// deviceKinds keeps the last results of deviceKind, for a row without a stream and with one.
	deviceKinds [2]knownKind
	// These keep the label that was last made for one of the rows, and that row's kind.
	lastLabel model.LabelID
	lastKind  model.Kind
}

// A row is one timed record: a NodeExecStats message, or an op event of a timeline.
type row struct {
	*content
	start, end model.Time
	// thread is the thread that ran an op or launched a device row. It is often 0 for all
	// rows, and a timeline's tids may only keep its rows from covering each other.
	thread uint32

	// The remaining fields are worked out by build.
	kind      model.Kind
	launched  bool // whether launch is known
	opensRun  bool // whether this is a device's _SOURCE for a whole run, and not for a function
	hasWork   bool // whether this is an op that is the issuer of some device work
	link      model.LinkID
	labelID   model.LabelID
	stream    *lane       // for a row on a merged lane, the lane of its duplicate
	latestEnd model.Time  // the latest end among this row and the earlier rows of its node
	launch    model.Time  // scheduled, converted to the host's clock
	run       *sessionRun // nil if the row's run is unknown
	issuer    *row        // the op that launched a device row, if that is known
}

// groupBy splits rows by a key, and keeps their order. The groups are in the order of
// their first rows.
func groupBy[K comparable](rows []*row, key func(*row) K) [][]*row {
	var index repeat.Map[K, int32]
	var sizes []int
	groupOf := make([]int32, len(rows))
	for i, r := range rows {
		k := key(r)
		group, ok := index.Get(k)
		if !ok {
			group, sizes = int32(len(sizes)), append(sizes, 0)
			index.Put(k, group)
		}
		groupOf[i] = group
		sizes[group]++
	}
	groups, room := make([][]*row, len(sizes)), make([]*row, len(rows))
	for group, size := range sizes {
		groups[group], room = room[:0:size], room[size:]
	}
	for i, group := range groupOf {
		groups[group] = append(groups[group], rows[i])
	}
	return groups
}

// where returns the rows that pass a test. If all do, the result shares their memory.
func where(rows []*row, test func(*row) bool) []*row {
	n := 0
	for n < len(rows) && test(rows[n]) {
		n++
	}
	passed := rows[:n:n]
	for _, r := range rows[min(n+1, len(rows)):] {
		if test(r) {
			passed = append(passed, r)
		}
	}
	return passed[:len(passed):len(passed)]
}

func (r *row) nodeName() string { return r.node }
func (r *row) isWork() bool     { return r.kind.OnDevice() }

// A lane is a named list of rows: a DeviceStepStats message, or a process of a timeline.
type lane struct {
	name string
	role role
	gpu  int // model.Host for a CPU
}

// A role says what the rows of a lane are. The GPU tracer stores each kernel and copy
// twice: on the lane of its stream, and on a merged lane, allStreams or allCopies.
type role uint8

const (
	unknownLane      role = iota
	executor              // the host's time in each op, whichever device the op is placed on
	hostScopes            // the runtime's own scopes, which repeat the executor's rows
	allStreams            // the kernels of all streams
	allCopies             // the copies of all streams
	oneStream             // the kernels and copies of one stream
	unnumberedStream      // memsets, and the tracer's own overhead
	syncCalls             // host threads waiting for a stream
)

func (r role) fromGPUTracer() bool { return r >= allStreams }

// gpuInLane captures the GPU's number in a lane's name, and the text after it.
var gpuInLane = regexp.MustCompile(`(?i)[/:](?:xla_)?gpu:(\d+)(.*)`)

// parseLane works out a lane's role and GPU from its name.
func parseLane(name string) *lane {
	l := &lane{name: name, gpu: model.Host}
	var rest string
	if m := gpuInLane.FindStringSubmatch(name); m != nil {
		l.gpu, _ = strconv.Atoi(m[1])
		rest = m[2]
	}
	switch {
	case strings.HasPrefix(name, "/host:"):
		l.role = hostScopes
	case rest == "/stream:all":
		l.role = allStreams
	case rest == "/memcpy":
		l.role = allCopies
	case rest == "/stream:":
		l.role = unnumberedStream
	case rest == "/sync":
		l.role = syncCalls
	case strings.HasPrefix(rest, "/stream:"), strings.Contains(rest, "/context#"):
		l.role = oneStream
	case rest == "" && strings.HasPrefix(name, "/"):
		l.role = executor
	}
	return l
}

// setDeviceName sets the node, op and detail of a device row from its name. That has the
// form "node:Op", "node:Op:MEMCPYHtoD" or "node:Op@@kernel", or is only a kernel's name.
func (c *content) setDeviceName(name string) {
	annotation, kernel, _ := strings.Cut(name, "@@")
	annotation, _, _ = strings.Cut(annotation, "#") // Drop metadata such as "#id=1#".
	node, rest, _ := strings.Cut(annotation, ":")
	if strings.HasPrefix(rest, ":") { // The colon is part of a C++ name.
		node, rest = annotation, ""
	}
	op, suffix, _ := strings.Cut(rest, ":")
	if op == "unknown" {
		op = ""
	}
	c.node, c.op = node, op
	c.detail = strings.TrimSpace(kernel + " " + suffix + " " + c.detail)
}

// labelIn returns the ID of r's label in b. It interns the label only once, although a
// kernel and its launch both use it.
func (r *row) labelIn(b *model.Builder) model.LabelID {
	switch {
	case r.labelID != 0:
	// A copy's label is interned for each row, so that a bad size is counted each time.
	case r.lastLabel != 0 && r.lastKind == r.kind && !r.kind.IsCopy():
		r.labelID = r.lastLabel
	default:
		r.labelID = b.Label(r.label())
		r.lastLabel, r.lastKind = r.labelID, r.kind
	}
	return r.labelID
}

func (r *row) label() model.Label {
	l := model.Label{Name: r.node, Op: names.TFNode(r.node), Type: r.op, FLOPs: r.flops}
	switch {
	case r.kind.IsKernel(), r.kind == model.OtherCall, r.kind == model.LostWork:
		l.Name = kernelName(r)
	case r.kind.IsCopy():
		describeCopy(r, &l)
	}
	return l
}

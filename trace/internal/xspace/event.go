// Package xspace reads what the profiler of TensorFlow 2 and JAX records: an XSpace
// (*.xplane.pb), or the trace.json made from one.
//
// An XSpace has a plane for the host and for each device. A plane has lines, which are
// threads or streams, and a line has events. An event's further details are called
// stats. Both file formats are first reduced to these, so that they give the same
// ledger.
package xspace

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// A plane holds the lines of the host or of one device.
type plane struct {
	name   string
	device int // a GPU's number, model.Host or otherDevice; set by reader.findDevice
}

// otherDevice is the device of a plane that is neither the host nor a GPU.
const otherDevice = model.Host - 1

// A line is a thread, a stream, or a derived view that repeats the time of other lines.
type line struct {
	plane    *plane
	id, name string
}

func (l *line) thread() model.Lane { return activity.Thread(l.name + " " + l.id) }

// feedsInput reports whether l is one of the input pipeline's own threads.
func (l *line) feedsInput() bool { return strings.HasPrefix(l.name, "tf_data") }

// An event is one span on a line.
type event struct {
	*attributes
	line        *line
	start, end  model.Time
	correlation int64
	handoff     int32 // an index into reader.handoffs
}

// attributes are the parts of an event that many events have in common. Such events
// share one copy.
type attributes struct {
	name string

	// The remaining fields come from the event's stats.
	annotation, tfOp string // the ops that were running at a launch
	hloOp            string // the XLA instruction that the event belongs to
	copyDetails      string
	stepName         string // set if the profiler took the event for a step
	functionCall     string // how a tf.function was called
	kernel, memset   bool   // whether it has a kernel's or a memset's details
	numbered, root   bool   // whether it has a step number, or is marked as the root of a step
	jaxModule        bool   // whether it belongs to an XLA module that JAX made
	gpuMemory        bool   // whether it names a GPU's allocator
}

// texts returns pointers to all the strings in t.
func (t *attributes) texts() [7]*string {
	return [...]*string{&t.name, &t.annotation, &t.tfOp, &t.hloOp, &t.copyDetails, &t.stepName, &t.functionCall}
}

// An eventKey holds everything that an event's classification depends on. Classifying
// takes regular expressions, so it is done only once for each key.
type eventKey struct {
	*attributes
	line       *line
	correlated bool
}

func (e *event) eventKey() eventKey { return eventKey{e.attributes, e.line, e.correlation != 0} }

// A template is a classified event without its times or correlation ID. It is added to
// the log once for each event that has its key.
type template struct {
	activity.Event
	interned bool
	lane     model.LaneID
	label    model.LabelID
}

// addTo adds one event to log. The caller must have checked the times with
// model.Losses.Admit.
func (t *template) addTo(log *activity.Log, start, end model.Time, id activity.ID) {
	// A label with a size is interned every time, so that a bad size is counted for each
	// event.
	if !t.interned || t.Label.Bytes != 0 {
		t.interned, t.lane, t.label = true, log.Lane(t.Lane), log.Label(t.Label)
	}
	log.AddInterned(t.Class, start, end, t.lane, t.label, id)
}

const correlationStat = "correlation_id"

// stats lists the stats that are used, each with a function that stores it in an event.
// The functions take text, because that is how the JSON gives every value.
var stats = map[string]func(e *event, value string){
	correlationStat:    func(e *event, v string) { e.correlation, _ = strconv.ParseInt(v, 10, 64) },
	"annotation":       func(e *event, v string) { e.annotation = v },
	"level 0":          func(e *event, v string) { e.tfOp = v },
	"tf_op":            func(e *event, v string) { e.tfOp = v },
	"hlo_op":           func(e *event, v string) { e.hloOp = v },
	"hlo_module":       func(e *event, v string) { e.jaxModule = jaxModules.Has(v) },
	"kernel_details":   func(e *event, _ string) { e.kernel = true },
	"memcpy_details":   func(e *event, v string) { e.copyDetails = v },
	"Memset_details":   func(e *event, v string) { e.copyDetails, e.memset = v, true },
	"memset_details":   func(e *event, v string) { e.copyDetails, e.memset = v, true },
	"step_name":        func(e *event, v string) { e.stepName = v },
	"step_num":         func(e *event, _ string) { e.numbered = true },
	"_r":               func(e *event, _ string) { e.root = true },
	"tf_function_call": func(e *event, v string) { e.functionCall = v },
	"allocator_name":   func(e *event, v string) { e.gpuMemory = strings.HasPrefix(v, "GPU_") },
}

var (
	hostPlane = regexp.MustCompile(`/host:(?:CPU|CUPTI|ROCTRACER|python-tracer)(?::\d+)?(?: \(.*)?$|^Host Threads$`)
	gpuPlane  = regexp.MustCompile(`/(?:device:)?GPU:(\d+)(?: \(.*)?$`)
	tpuPlane  = regexp.MustCompile(`/device:TPU:\d+`)
)

var lossLine = model.Loss{Name: "unknown_line", Meaning: "event dropped: it is on no host thread or GPU stream that the profiler names"}

// A reader takes the events of either file format. It adds device events to the log at
// once. It buffers the host's events, because their classification depends on their
// order.
type reader struct {
	run         *model.Run
	log         *activity.Log
	host        hostBuffer
	templates   repeat.Map[eventKey, *deviceTemplate]
	handoffs    handoffTable
	deviceSteps deviceSteps
	isJAX       bool
}

func newReader(run *model.Run) *reader {
	return &reader{run: run, log: activity.NewLog(run.Losses)}
}

// findDevice sets p.device from the plane's name. It returns an error for a TPU.
func (r *reader) findDevice(p *plane) error {
	switch m := gpuPlane.FindStringSubmatch(p.name); {
	case m != nil:
		p.device, _ = strconv.Atoi(m[1])
		r.log.GPUSuspected = true
	case hostPlane.MatchString(p.name):
		p.device = model.Host
	case tpuPlane.MatchString(p.name):
		return errors.New("it is a profile of a TPU; tracegap reads those of CPUs and GPUs")
	default:
		p.device = otherDevice
	}
	return nil
}

// add takes one event. findDevice must have been called for its plane.
func (r *reader) add(e *event) {
	r.log.GPUSuspected = r.log.GPUSuspected || e.gpuMemory
	r.log.GPUInUse = r.log.GPUInUse || e.gpuMemory
	r.isJAX = r.isJAX || e.jaxModule
	switch p := e.line.plane; {
	case p.device == model.Host:
		// An instant without a name, stats or correlation ID is not worth buffering.
		if r.run.Losses.Admit(e.start, e.end) && (e.end > e.start || e.correlation != 0 || *e.attributes != attributes{}) {
			r.host.add(e)
		}
	case p.name == "":
		r.run.Losses[lossLine]++
	case p.device != otherDevice:
		r.addDevice(e)
	}
}

// finish classifies the host's events, and appends the timeline to the run.
func (r *reader) finish() error {
	cov := model.Coverage{Tracer: "XSpace", Runtime: runtimes.TensorFlow}
	if r.isJAX || r.host.has(jaxScopes) {
		cov.Runtime = runtimes.JAX
	}
	r.addHost()
	cov.Caveat = r.deviceSteps.caveat
	r.host.clear()
	r.deviceSteps.clear()
	r.handoffs = handoffTable{}
	return r.log.Finish(r.run, cov)
}

// JAX uses TensorFlow's profiler, so only these names of its own give it away.
var (
	jaxScopes  = names.Set{"PjitFunction(*", "JaxCompiledFunction*", "JaxPmapFunction*", "$pjit.py:*", "$pxla.py:*"}
	jaxModules = names.Set{"jit_*", "pjit_*", "pmap_*"}
)

var (
	tfOpName = regexp.MustCompile(`^([^:\s]+):([A-Z_][\w<>]*)$`)
	metadata = regexp.MustCompile(`#[^#]*#`)
)

// parseOp splits a name of the form "node:Op".
func parseOp(name string) (node, opType string, ok bool) {
	m := tfOpName.FindStringSubmatch(name)
	if m == nil {
		return "", "", false
	}
	return names.TFNode(m[1]), names.TFNode(m[2]), true
}

// op returns the op that a kernel, a launch or an XLA thunk belongs to.
func (e *event) op() (node, opType string) {
	if e.hloOp != "" {
		opType, _, _ = strings.Cut(e.hloOp, ".")
		return e.hloOp, opType
	}
	// Annotations are listed from the outermost, so the last op among them is the
	// innermost.
	for name := range strings.SplitSeq(metadata.ReplaceAllString(e.tfOp+"::"+e.annotation, ""), "::") {
		if n, t, ok := parseOp(name); ok {
			node, opType = n, t
		}
	}
	return node, opType
}

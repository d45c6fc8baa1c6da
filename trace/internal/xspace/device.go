package xspace

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

const overheadLine = "CUPTI overhead"

var (
	// copyName matches the tracers' own names for copies, and no kernel's.
	copyName  = regexp.MustCompile(`^(?:Memcpy(?:[HDP](?:2|to)[HDP]|Other)?|MEMCPY[HDP]to[HDP]|Memset(?: \d+)?|Copy(?:Host|Device)To(?:Host|Device))$`)
	copyBytes = regexp.MustCompile(`(?:size|num_bytes): ?(-?\d+)`)

	// derivedLines are the lines that the profiler derives from the streams. They repeat
	// the streams' time, so they are skipped.
	derivedLines = names.Set{"Steps*", "TensorFlow *", "Framework *", "XLA *", "Launch Stats*", "Source code*", "Kernel Launch*", "NVTX*"}

	// notWork matches the events on a stream that are neither kernels nor copies.
	notWork = names.Set{"Memory*", "UnifiedMemory*", "*Synchronize"}
)

func (e *event) isCopy() bool { return e.copyDetails != "" || copyName.MatchString(e.name) }

// A deviceTemplate is the classification of the events with one eventKey on a GPU's
// plane.
type deviceTemplate struct {
	template
	work    bool // whether the events are to be added
	step    bool // whether they are the steps, as the device saw them
	unknown bool // whether their line is unrecognised, so that they count as lost
}

// addDevice adds an event of a GPU's plane, if it is a kernel, a copy or the tracer's
// overhead.
func (r *reader) addDevice(e *event) {
	t, ok := r.templates.Get(e.eventKey())
	if !ok {
		t = new(e.classifyOnDevice())
		r.templates.Put(e.eventKey(), t)
	}
	switch {
	case t.unknown:
		r.run.Losses[lossLine]++
	case t.work && r.run.Losses.Admit(e.start, e.end):
		t.addTo(r.log, e.start, e.end, activity.ID{Correlation: e.correlation})
		r.deviceSteps.addWork(e)
	case t.step && e.end > e.start && r.run.Losses.Admit(e.start, e.end):
		r.deviceSteps.addStep(e)
	}
}

// classifyOnDevice works out the class and label of an event on a GPU's plane.
func (e *event) classifyOnDevice() deviceTemplate {
	if !strings.HasPrefix(e.line.name, "Stream #") && e.line.name != overheadLine {
		return deviceTemplate{unknown: !derivedLines.Has(e.line.name), step: strings.HasPrefix(e.line.name, "Steps")}
	}
	out := activity.Event{
		Label: model.Label{Name: strings.TrimSuffix(e.name, ".kd")},
		Lane:  model.Lane{Name: e.line.name, Device: e.line.plane.device},
	}
	out.Label.Op, out.Label.Type = e.op()
	switch {
	case e.isCopy():
		out.Class = activity.OfKind(names.Copy(e.name))
	case e.line.name == overheadLine && !e.kernel && e.correlation == 0:
		out.Class = activity.OfKind(model.Profiler)
	case !e.kernel && notWork.Has(e.name):
		return deviceTemplate{}
	default:
		out.Class = activity.OfKind(names.TFKernel(e.name, out.Label.Type))
	}
	if out.Kind.IsCopy() {
		describeCopy(e, out.Kind, &out.Label)
	}
	return deviceTemplate{template: template{Event: out}, work: true}
}

// describeCopy completes the label of a copy with its standard name, its size, and
// whether its memory is pageable.
func describeCopy(e *event, kind model.Kind, l *model.Label) {
	if l.Name = names.CopyName(kind, e.name); e.memset {
		l.Name = "Memset"
	}
	if names.TFTransfers.Has(l.Type) {
		l.Op, l.Type = l.Name, l.Name
	}
	if m := copyBytes.FindStringSubmatch(e.copyDetails); m != nil {
		l.Bytes, _ = strconv.ParseInt(m[1], 10, 64) // A size that overflows is clamped, and later counted as a bad amount.
	}
	l.Pageable = strings.Contains(strings.ToLower(e.copyDetails), ":pageable")
}

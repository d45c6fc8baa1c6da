package kineto

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// A category is the meaning of an event's "cat" field.
type category uint8

const (
	unknown category = iota
	op
	opOrScope // Until 2022, ops and annotations shared a category.
	scope
	call
	kernel
	transfer
	overhead
	redundant // The event repeats the time of others, or spans the whole trace.
)

// categories holds the names that current releases use, and those of 2021.
var categories = map[string]category{
	"cpu_op": op, "Operator": opOrScope, "operator": opOrScope,
	"user_annotation": scope, "python_function": scope,
	"cuda_runtime": call, "cuda_driver": call, "Runtime": call, "runtime": call,
	"kernel": kernel, "Kernel": kernel,
	"gpu_memcpy": transfer, "gpu_memset": transfer, "Memcpy": transfer, "Memset": transfer,
	"overhead":  overhead,
	"cuda_sync": redundant, "cuda_event": redundant, "gpu_user_annotation": redundant, "cuda_profiler_range": redundant, "Trace": redundant,
}

// A nameInfo is what an event's category and name say about it.
type nameInfo struct {
	activity.Class
	name     string
	category category
	label    model.Label
	id       model.LabelID            // the ID of label, or 0 until it is interned
	byInputs map[string]model.LabelID // for an op whose inputs matter, its labels by the JSON that describes those
	count    counter                  // nil unless the op's cost can be worked out
}

// classify works out the class and label of the events that have a given name and
// category.
func classify(name string, c category) *nameInfo {
	info := &nameInfo{name: name, category: c, label: model.Label{Name: name}}
	switch c {
	case call:
		info.Role = activity.API
		info.Kind, _ = names.APICall(name)
	case kernel, transfer:
		if info.Class = activity.OfKind(names.Kernel(name)); c == transfer {
			info.Kind = names.Copy(name)
		}
		if info.Kind.IsCopy() {
			info.label = model.Label{Name: names.CopyName(info.Kind, name), Pageable: strings.Contains(name, "Pageable")}
		}
	case overhead:
		info.Class = activity.OfKind(model.Profiler)
	default:
		if info.label.Type = names.ServingStep(name); info.label.Type != "" {
			info.Class = activity.OfKind(model.Marker)
		} else if info.Class = hostClass(name, c); info.Role != activity.Fixed {
			info.label.Op, info.label.Type = name, name
			if info.count = counters[name]; info.count != nil || shapedOps.Has(name) {
				info.byInputs = map[string]model.LabelID{}
			}
		}
	}
	return info
}

// hostClass classifies a host event that is not an API call.
func hostClass(name string, c category) activity.Class {
	switch kind := names.TorchScopes.Find(name, model.HostOp); {
	case kind != model.HostOp:
		return activity.OfKind(kind)
	case c == op, c == opOrScope && isOpName(name):
		return activity.WithRole(activity.Op)
	case c == opOrScope:
		return activity.WithRole(activity.Wrapper)
	}
	return activity.OfKind(model.Scope)
}

// isOpName reports whether a name can only be an op's, and not an annotation's.
func isOpName(name string) bool {
	return strings.Contains(name, "::") || strings.Contains(name, "Backward")
}

// shapedOps are the ops whose input shapes are kept, because they show whether two
// traces are of the same workload.
var shapedOps = names.Set{"aten::convolution", "aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"}

// inputs returns the type of an op's first input and the shapes of its first two. It
// returns "" if the trace was recorded without record_shapes.
func inputs(dims, types string) string {
	if dims = gjson.Get(dims, "[0,1]|@ugly").Raw; dims == "" || dims == "[]" {
		return ""
	}
	return gjson.Get(types, "0").Str + dims
}

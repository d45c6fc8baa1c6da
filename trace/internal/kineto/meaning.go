package kineto

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

type category uint8

const (
	unknown category = iota
	op
	opOrScope // until 2022, ops and annotations shared a category
	scope
	call
	kernel
	transfer
	overhead
	restated // repeats other events' time, or spans the whole trace
)

// categories has the names of today, and those of 2021.
var categories = map[string]category{
	"cpu_op": op, "Operator": opOrScope, "operator": opOrScope,
	"user_annotation": scope, "python_function": scope,
	"cuda_runtime": call, "cuda_driver": call, "Runtime": call, "runtime": call,
	"kernel": kernel, "Kernel": kernel,
	"gpu_memcpy": transfer, "gpu_memset": transfer, "Memcpy": transfer, "Memset": transfer,
	"overhead":  overhead,
	"cuda_sync": restated, "cuda_event": restated, "gpu_user_annotation": restated, "cuda_profiler_range": restated, "Trace": restated,
}

// A meaning is what an event's category and name tell of it.
type meaning struct {
	activity.Class
	name     string
	next     *meaning // the last that came after it
	label    model.Label
	id       model.LabelID
	byInputs map[string]model.LabelID // of a shaped op, by the JSON of its arguments
}

func describe(name string, c category) *meaning {
	m := &meaning{name: name, label: model.Label{Name: name}}
	switch c {
	case call:
		m.Role = activity.API
		m.Kind, _ = names.APICall(name)
	case kernel, transfer:
		if m.Class = activity.Is(names.Kernel(name)); c == transfer {
			m.Kind = names.Copy(name)
		}
		if m.Kind.IsCopy() {
			m.label = model.Label{Name: names.CopyName(m.Kind, name), Pageable: strings.Contains(name, "Pageable")}
		}
	case overhead:
		m.Class = activity.Is(model.Profiler)
	default:
		if m.Class = hostClass(name, c); m.Role != activity.Fixed {
			m.label.Op, m.label.Type = name, name
			if shapedOps.Has(name) {
				m.byInputs = map[string]model.LabelID{}
			}
		}
	}
	return m
}

func hostClass(name string, c category) activity.Class {
	switch kind := names.TorchScopes.Find(name, model.HostOp); {
	case kind != model.HostOp:
		return activity.Is(kind)
	case c == op, c == opOrScope && (strings.Contains(name, "::") || strings.Contains(name, "Backward")):
		return activity.As(activity.Op)
	case c == opOrScope:
		return activity.As(activity.Wrapper)
	}
	return activity.Is(model.Scope)
}

// shapedOps are those whose shapes tell one workload from another.
var shapedOps = names.Set{"aten::convolution", "aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"}

// inputs returns what record_shapes says of an op's first two inputs, or "".
func inputs(dims, types string) string {
	if dims = gjson.Get(dims, "[0,1]|@ugly").Raw; dims == "" || dims == "[]" {
		return ""
	}
	return gjson.Get(types, "0").Str + dims
}

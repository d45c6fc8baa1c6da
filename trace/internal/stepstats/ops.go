package stepstats

import (
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// sourceNode is the node that the executor runs first in every graph, on each device.
const sourceNode = "_SOURCE"

var (
	// heavyOps always launch a kernel on a GPU. If a trace has such ops and no kernels,
	// the kernels were not recorded.
	heavyOps = names.Set{"Conv2D*", "Conv3D*", "_FusedConv2D", "MatMul", "_FusedMatMul", "BatchMatMul*", "Cudnn*"}

	// floatOps always launch a kernel too. Ops such as Add need not, since a GPU's arithmetic on shapes runs on the host.
	floatOps = names.Set{"Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Sigmoid", "Tanh", "Erf", "BiasAdd", "ReluGrad"}

	// oneKernelOps work element by element, and launch one kernel each time that they run.
	oneKernelOps = names.Set{"Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Sigmoid", "Tanh", "Erf", "Exp", "Log", "Sqrt", "Rsqrt",
		"Square", "Neg", "BiasAdd", "Add", "AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "Cast", "ReluGrad"}
)

// classifyOps gives each executor row its kind. The rows are in order.
func classifyOps(contents []*content, ops, device []*row) {
	launchers := map[string]bool{}
	for _, rows := range groupBy(where(device, (*row).isWork), (*row).nodeName) {
		launchers[rows[0].node] = true
	}
	for _, c := range contents {
		c.isCall, c.opKind = names.TFCalls.Has(c.op), opKind(c, launchers[c.node])
	}
	var sources []model.Time
	for _, r := range ops {
		if r.node == sourceNode {
			sources = append(sources, r.start)
		}
	}
	// A function that was not inlined runs a _SOURCE of its own, which shows that its
	// ops were recorded too.
	enclosesBody := func(r *row) bool {
		i, _ := slices.BinarySearch(sources, r.start)
		return i < len(sources) && sources[i] < r.end
	}

	for _, r := range ops {
		if r.kind = r.opKind; r.isCall && enclosesBody(r) {
			r.kind = model.Scope
		}
	}
}

// opKind returns the kind of an op that encloses no others. Launches says whether its node has device work.
func opKind(c *content, launches bool) model.Kind {
	switch {
	case names.TFInputs.Has(c.op):
		return model.InputWait
	case names.TFWaits.Has(c.op), c.node == "RecvTensor":
		return model.Sync
	case launches, c.lane.gpu != model.Host && c.node != sourceNode && !names.TFBookkeeping.Has(c.op):
		return model.Dispatch
	}
	return model.HostOp
}

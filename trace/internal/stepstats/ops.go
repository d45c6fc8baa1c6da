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

// nodesWithWork returns the names of the nodes that have a kernel or a copy.
func nodesWithWork(device []*row) map[string]bool {
	nodes := map[string]bool{}
	for _, rows := range groupBy(where(device, (*row).isWork), (*row).nodeName) {
		nodes[rows[0].node] = true
	}
	return nodes
}

// markEnclosingCalls gives the kind Scope to each executor row that calls a function whose
// own ops have rows too. The rows are in order.
func markEnclosingCalls(contents []*content, ops []*row) {
	for _, c := range contents {
		c.isCall = names.TFCalls.Has(c.op)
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
		if r.kind = model.HostOp; r.isCall && enclosesBody(r) {
			r.kind = model.Scope
		}
	}
}

// classifyOps gives the other executor rows their kinds. Launchers are the nodes that have device work.
func classifyOps(contents []*content, ops []*row, launchers map[string]bool) {
	for _, c := range contents {
		c.opKind = opKind(c, launchers[c.node])
	}
	for _, r := range ops {
		if r.kind != model.Scope {
			r.kind = r.opKind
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

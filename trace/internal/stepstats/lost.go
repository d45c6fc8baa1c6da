package stepstats

import (
	"slices"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// lostWork returns a row of kind LostWork for each op whose kernel the tracer missed. It
// lasts from the op's end until the device starts work that was issued later, or else
// until the run ends. findIssuers must have been called.
func lostWork(device, ops []*row, index opIndex) (lost []*row) {
	missing := opsWithoutKernels(device, index)
	if len(missing) == 0 {
		return nil
	}
	firstWork := map[*row]model.Time{} // by op
	for _, r := range slices.Backward(device) {
		if r.issuer != nil {
			firstWork[r.issuer] = r.start
		}
	}
	type queue struct {
		run *sessionRun
		gpu int
	}
	nextWork, lanes := map[queue]model.Time{}, map[int]*lane{}
	for _, op := range slices.Backward(ops) {
		q := queue{op.run, op.lane.gpu}
		if at, ok := firstWork[op]; ok {
			nextWork[q] = at
		}
		if !missing[op] {
			continue
		}
		end, ok := nextWork[q]
		if !ok {
			if end, ok = op.run.fetched(); !ok {
				end = op.run.end
			}
		}
		if lanes[q.gpu] == nil {
			lanes[q.gpu] = &lane{name: "lost kernels", gpu: q.gpu}
		}
		lost = append(lost, &row{
			content: &content{lane: lanes[q.gpu], node: op.node, op: op.op, detail: op.node},
			start:   op.end, end: max(end, op.end), kind: model.LostWork, run: op.run, issuer: op,
		})
	}
	return lost
}

// opsWithoutKernels returns the ops on a GPU that have no device work, although they must
// have launched some. An op must if its type always does, or if its node does in most
// runs, or if its node does in any run and its own run has no kernels at all.
func opsWithoutKernels(device []*row, index opIndex) map[*row]bool {
	isKernel := func(r *row) bool { return r.kind.IsKernel() || r.kind == model.LostWork }
	work := where(device, func(r *row) bool { return isKernel(r) || r.isWork() })
	for _, r := range work {
		if r.issuer != nil {
			r.issuer.hasWork = true
		}
	}
	lacksWork := func(op *row) bool { return !op.hasWork && op.run != nil && op.dispatchesToGPU() }
	if !slices.ContainsFunc(index.nodes, func(ops []*row) bool { return slices.ContainsFunc(ops, lacksWork) }) {
		return nil
	}
	rowsOf, hasKernel := map[string]int{}, map[string]bool{}
	for _, rows := range groupBy(work, (*row).nodeName) {
		rowsOf[rows[0].node], hasKernel[rows[0].node] = len(rows), slices.ContainsFunc(rows, isKernel)
	}
	// A kernel that names no op, or only the function around it, may be any op's.
	seen, anonymous := map[*sessionRun]bool{}, map[*sessionRun]bool{}
	for _, rows := range groupBy(where(work, isKernel), func(r *row) *sessionRun { return r.run }) {
		seen[rows[0].run] = true
		anonymous[rows[0].run] = slices.ContainsFunc(rows, func(r *row) bool { return r.isCall || len(index.of(r.node)) == 0 })
	}
	missing := map[*row]bool{}
	for _, ops := range index.nodes {
		node, launching := ops[0].node, lists.Count(ops, func(op *row) bool { return op.hasWork })
		usually := hasKernel[node] && 2*launching >= len(ops) && (launching > 1 || oneKernelOps.Has(ops[0].op))
		// If the node has its full count of kernels, some only waited past the end of their
		// run, or of their turn in a loop.
		complete := rowsOf[node] >= len(ops) && rowsOf[node]%len(ops) == 0
		for i, op := range ops {
			if !lacksWork(op) {
				continue
			}
			_, waited := op.run.fetched()
			inLoop := i > 0 && ops[i-1].run == op.run || i+1 < len(ops) && ops[i+1].run == op.run
			switch {
			case inLoop && seen[op.run], complete && !waited:
			case usually, hasKernel[node] && !seen[op.run]:
				missing[op] = true
			case (heavyOps.Has(op.op) && op.op != "CudnnRNNParamsSize" || floatOps.Has(op.op)) && (hasKernel[node] || !anonymous[op.run] && !anonymous[nil]):
				missing[op] = true
			}
		}
	}
	return missing
}

package stepstats

import (
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// Most nodes on a GPU launch nothing: they read a variable or change a shape. The executor
// still has to get through them, and from each node to the next, before it can launch the
// next kernel. This file counts that time as dispatch.

// maxDispatchGap is the longest that the executor takes from one node to the next, if that
// is ready. It usually takes 1 to 5 µs. A longer gap is a wait for a copy or a thread.
const maxDispatchGap = 50 * model.Microsecond

func (r *row) dispatchesToGPU() bool { return r.kind == model.Dispatch && r.lane.gpu != model.Host }

// widenDispatch gives the kind Dispatch to the ops on a GPU that launch nothing. It calls add with
// a span of that kind for each short gap between two ops of one run on a GPU, in which that
// run has no op on any device. The ops are in order, and have their runs.
//
// Until now only the ops that may launch have had that kind, which is how the other passes
// tell whether a GPU was used and whether kernels are missing.
func widenDispatch(b *model.Builder, add func(model.Span), ops []*row) {
	var latest repeat.Map[*sessionRun, **row] // for each run, the op that ends last so far
	for _, r := range ops {
		if r.kind == model.HostOp && r.lane.gpu != model.Host {
			r.kind = model.Dispatch
		}
		if r.kind == model.Scope { // A function's row only encloses those of its body.
			continue
		}
		lastToEnd, ok := latest.Get(r.run)
		if !ok {
			lastToEnd = new(*row)
			latest.Put(r.run, lastToEnd)
		}
		before := *lastToEnd
		if before == nil || r.end >= before.end {
			*lastToEnd = r
		}
		if before != nil && before.dispatchesToGPU() && r.dispatchesToGPU() && before.end < r.start && r.start-before.end <= maxDispatchGap {
			add(model.Span{Start: before.end, End: r.start, Kind: model.Dispatch, Lane: b.Lane(r.run.laneOr(r.lane.name))})
		}
	}
}

// maxStallDelay is the longest from the start of a call to a stall inside it.
const maxStallDelay = 20 * model.Microsecond

// delayStalledLaunches moves a launch to the end of the tracer's stall that held it up. Only the
// start of a launch call is recorded, so the stall would otherwise count as the work's
// wait to start. The rows are in order.
func delayStalledLaunches(device []*row) {
	stalls := where(device, func(r *row) bool { return r.kind == model.Profiler && names.TracerStalls.Has(r.node) })
	for _, r := range where(device, func(r *row) bool { return r.isWork() && r.launched }) {
		stall := lastStarted(stalls, r.launch+maxStallDelay)
		if stall != nil && stall.start+launchRounding >= r.launch && stall.end <= r.start+launchRounding {
			r.launch = max(r.launch, stall.end)
		}
	}
}

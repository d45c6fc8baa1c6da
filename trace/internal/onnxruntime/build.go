package onnxruntime

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// nodesOnly is the caveat for a profile in which nodes stand in for the GPU's work.
const nodesOnly = "This profile cannot see kernels: it has no device events, so compute and memcpy are the time that the host spent in each node. " +
	"A node may return before its kernels end, so the unresolved time may be the GPU's. " +
	"To see the kernels, record with Nsight Systems, or with a build of ONNX Runtime that has --enable_cuda_profiling."

// These bound the time of a copy that waits for nothing.
const (
	maxCopyOverhead = 30 * model.Microsecond // for the call, and for staging pageable memory
	slowCopy        = model.Time(1)          // for each byte, at a gigabyte a second
)

// A builder turns the events of a profile into spans.
type builder struct {
	*model.Builder
	*profile
	// since is the start of the first run that is wanted.
	since model.Time
	// runLinks joins each run to the nodes that are not on its lane. It is nil unless
	// runs overlap, since the times alone otherwise say which run a node belongs to.
	runLinks []model.LinkID
	labels   repeat.Map[model.Label, model.LabelID] // saves hashing the labels of each run again
}

// build turns the events into a timeline, and appends it to the run.
func (p *profile) build() error {
	offset := p.relate()
	b := builder{Builder: model.NewBuilder(p.run.Losses), profile: p, since: -never}
	b.Coverage = model.Coverage{Tracer: "ONNX Runtime", Runtime: runtimes.ONNXRuntime, WholeMicros: true}
	// A profile covers its session from the start, so it also holds the loading and some
	// warm-up. In a bundle, only the last run is the traced call.
	if p.run.Capture != nil && len(p.runs) > 0 {
		b.since = p.runs[len(p.runs)-1].start
	}
	if p.runsOverlap() {
		for range p.runs {
			b.runLinks = append(b.runLinks, b.NewLink())
		}
	}

	switch {
	case slices.ContainsFunc(p.device, func(e event) bool { return e.kind.IsKernel() }):
		b.ClockOffset = offset
		b.addWithDevice()
	case slices.ContainsFunc(p.nodes, event.onGPU):
		b.addNodesAsDevice()
	default:
		for _, n := range p.nodes {
			b.addNode(n, n.label, model.HostOp, model.Host, 0)
		}
	}
	for _, e := range p.session {
		b.add(e, e.label, model.Host, 0)
	}
	for _, e := range p.runs {
		b.add(e, e.label, model.Host, b.runLink(e.run))
		// Nodes on a GPU only queue their kernels, and the run call then waits for them.
		// Where the kernels cannot be seen, that wait must not count as the call's own
		// overhead. Leaving out the Call span makes it unresolved.
		if !b.Coarse {
			e.kind = model.Call
			b.add(e, model.Label{}, model.Host, 0)
		}
	}
	return b.FinishInto(p.run)
}

// relate works out which events belong together. It moves the device's
// events onto the host's clock, and returns the offset.
func (p *profile) relate() model.Time {
	for i := range p.runs {
		p.runs[i].run = i
	}
	p.assignRuns()
	p.dropUntimed()
	series := p.seriesOf(p.nodes, nodeOf)
	offset, inOrder := p.alignClock(series)
	for i := range series {
		p.link(&series[i], inOrder)
	}
	p.dropUnaligned()
	p.markFirstUse()
	return offset
}

// addNodesAsDevice adds the nodes as if they were kernels and copies, for a profile
// without device events. Each provider gets a lane, which is on the GPU if the provider
// is. Where runs overlap, it gets one for each thread.
func (b *builder) addNodesAsDevice() {
	b.GPU, b.Coarse, b.Caveat = model.GPUSeen, true, nodesOnly
	b.Basis = [model.NumBuckets]model.Basis{
		model.Compute: model.Estimated, model.Memcpy: model.Estimated, model.HostTime: model.Estimated,
		model.Launch: model.Unrecorded, model.Idle: model.Unrecorded,
	}
	for _, n := range b.nodes {
		if n.kind == model.Setup {
			b.addNode(n, n.label, model.Setup, model.Host, 0)
			continue
		}
		kind, device, lane := model.Kernel, model.Host, n.provider
		if direction, isCopy := copyNodes[n.label.Type]; isCopy {
			kind = direction
		}
		if n.onGPU() {
			device = 0
		}
		// A copy to the host first waits for the queued kernels. The time that its size
		// cannot explain is theirs, and stays unresolved.
		if kind == model.CopyD2H && 0 < n.label.Bytes && n.label.Bytes < int64(n.end-n.start) {
			n.start = max(n.start, n.end-maxCopyOverhead-slowCopy*model.Time(n.label.Bytes))
		}
		if b.runLinks != nil {
			lane += " on " + n.lane
		}
		label := n.label
		n.lane, label.Name = lane, "" // The name of the kernel is unknown.
		b.addNode(n, label, kind, device, 0)
	}
}

// addWithDevice adds the nodes, and the device events that are linked to them.
func (b *builder) addWithDevice() {
	b.GPU = model.GPUSeen
	// Launch calls are not recorded, and a wait for the device looks like the run call's
	// own time.
	b.Basis[model.Launch], b.Basis[model.HostTime], b.Basis[model.Idle] = model.Estimated, model.Estimated, model.Unrecorded
	if b.runLinks != nil {
		b.Basis[model.Idle] = model.Estimated // A wait behind another run's kernels can be seen.
	}

	links := make([]model.LinkID, len(b.nodes))
	addWork := func(e event) {
		if e.launcher == unknown {
			b.add(e, e.label, 0, 0)
			return
		}
		n := &b.nodes[e.launcher]
		if n.run == unfinished || n.start < b.since {
			return
		}
		if links[e.launcher] == 0 {
			links[e.launcher] = b.NewLink()
		}
		label := e.label
		if label.Op, label.Type = n.label.Op, n.label.Type; e.kind.IsCopy() {
			label.Bytes = n.label.Bytes
		}
		b.add(e, label, 0, links[e.launcher])
	}
	for _, e := range b.device {
		addWork(e)
	}
	for _, e := range b.lostWork() {
		e.lane = "unrecorded kernels"
		addWork(e)
	}
	for i, n := range b.nodes {
		kind := model.HostOp
		if _, isCopy := copyNodes[n.label.Type]; isCopy {
			kind = model.CopyCall
		} else if links[i] != 0 || n.onGPU() {
			kind = model.Dispatch
		}
		label := n.label
		label.Bytes = 0
		b.addNode(n, label, kind, model.Host, links[i])
	}
}

// addNode adds a node as a span of the given kind, unless it is set-up or its run never
// ends. WorkLink is the link to its device work, if it has any.
func (b *builder) addNode(n event, label model.Label, kind model.Kind, device int, workLink model.LinkID) {
	if n.run == unfinished {
		if n.start >= b.since {
			b.Losses[lossUnfinished]++
		}
		return
	}
	if n.kind == model.Setup {
		label = firstUseLabel(n)
	} else {
		n.kind = kind
	}
	var runLink model.LinkID
	if n.run >= 0 && n.lane != b.runs[n.run].lane {
		runLink = b.runLink(n.run)
	}
	if runLink != 0 && workLink != 0 {
		// A span has one link, so a scope around the node carries the other. The extra
		// nanosecond sorts the scope before the node.
		b.add(event{start: n.start, end: n.end + 1, kind: model.Scope, lane: n.lane}, model.Label{}, device, runLink)
	}
	b.add(n, label, device, cmp.Or(workLink, runLink))
}

// runLink returns the link of the run with an index, which is zero unless runs overlap.
func (b *builder) runLink(run int) model.LinkID {
	if b.runLinks == nil {
		return 0
	}
	return b.runLinks[run]
}

func (b *builder) add(e event, label model.Label, device int, link model.LinkID) {
	if e.start < b.since {
		return
	}
	// A label with a size is interned every time, so that a bad size is counted for each event.
	id, ok := b.labels.Get(label)
	if !ok || label.Bytes != 0 {
		if id = b.Label(label); !ok {
			b.labels.Put(label, id)
		}
	}
	b.Add(model.Span{Start: e.start, End: e.end, Kind: e.kind, Link: link, Label: id, Lane: b.Lane(model.Lane{Name: e.lane, Device: device})})
}

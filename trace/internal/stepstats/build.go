package stepstats

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/stalls"
)

var (
	lossUnknownLane  = model.Loss{Name: "unknown_lane", Meaning: "row dropped: its lane has no name, or one that TensorFlow does not use"}
	lossMisnamedLane = model.Loss{Name: "misnamed_lane", Meaning: "step has its ops on a lane named as a GPU's stream, so its split is wrong; read each run's own file"}
	lossForeignEvent = model.Loss{Name: "foreign_event", Meaning: "event dropped: it is not one of the timeline's ops"}
)

// build turns rows, in any order, into a timeline, and appends that to run.
func build(stored *records, run *model.Run) error {
	ops, scopes, tracer := stored.partition(run.Losses)
	if len(ops)+len(tracer) == 0 {
		if run.Losses[lossUnknownLane] > 0 {
			return errors.New("no row is on a lane named as a TensorFlow device")
		}
		return model.ErrNoSpans
	}
	// The GPU tracer's rows are prepared on another core than the executor's. The two have no row in
	// common. markEnclosingCalls sets isCall for both, so the other core must leave that field alone.
	var device []*row
	var launchers map[string]bool
	var merging sync.WaitGroup
	merging.Go(func() {
		device = stored.mergeDuplicates(tracer)
		launchers = nodesWithWork(device)
	})
	markEnclosingCalls(stored.contents, ops)
	runs, index := findRuns(ops, run.Losses), indexOps(ops)
	merging.Wait()
	classifyOps(stored.contents, ops, launchers)

	b := model.NewBuilder(run.Losses)
	b.Coverage = coverage(ops, device)
	// In dialect D, the device's times may count from the trace's start while the host's
	// do not.
	relative := len(ops) > 0 && len(device) > 0 && !model.SameClock(ops[0].start, device[0].start)
	switch {
	case !relative:
		placeOnSharedClock(b, device, index, runs)
	case len(runs.all) > 1:
		return errors.New("it holds several runs whose GPU times each count from that run's start, " +
			"so they cannot be told apart; keep each run in a file of its own")
	default:
		placeOnRelativeClock(b, device, ops, index, runs)
	}
	if b.GPU == model.GPUSeen {
		device = append(device, lostWork(device, ops, index)...)
	}
	delayStalledLaunches(device)
	runs.stretch(device, b.GPU != model.GPUUnaligned)

	// Only a trace in which the tracer did work of its own can have stalls, so only then must all spans be at hand.
	var spans []model.Span
	add := b.Add
	if b.GPU == model.GPUSeen && slices.ContainsFunc(device, func(r *row) bool { return r.kind == model.Profiler }) {
		add = func(s model.Span) { spans = append(spans, s) }
	}
	addDeviceSpans(b, add, device, relative)
	if b.GPU != model.NoGPU {
		widenDispatch(b, add, ops)
	}
	for _, rows := range [][]*row{ops, scopes} {
		for _, r := range rows {
			add(r.span(b, r.run.laneOr(r.lane.name)))
		}
	}
	slices.SortStableFunc(spans, func(a, b model.Span) int { return cmp.Compare(a.Start, b.Start) })
	stalls.CutOut(b, spans, func(k model.Kind) bool { return k == model.Dispatch })
	for _, s := range spans {
		b.Add(s)
	}
	for _, step := range runs.all {
		s := model.Span{
			Start: step.start, End: step.end, Kind: model.Marker, Link: step.link,
			Label: b.Label(model.Label{Name: "Session.Run"}), Lane: b.Lane(step.laneOr("steps")),
		}
		b.Add(s)
		if b.GPU == model.NoGPU {
			b.Add(model.Span{Start: s.Start, End: s.End, Kind: model.Call, Lane: s.Lane})
		}
	}
	pages.ReleaseGarbage((len(ops) + len(scopes) + len(device)) * int(unsafe.Sizeof(row{})))
	return b.FinishInto(run)
}

// placeOnSharedClock corrects the times of device rows that claim to be on the host's
// clock, marks those of other calls, and finds the runs and launch times of the rest.
// It keeps the rows in order.
func placeOnSharedClock(b *model.Builder, device []*row, index opIndex, runs runList) {
	repeated := repeatedNodes(device, index, runs)
	if !repeated.showOtherCalls {
		b.ClockOffset = correctClock(device, index, runs, repeated.nodes, b.Losses)
		sortStably(device, func(a, b *row) int { return cmp.Compare(a.start, b.start) })
	}
	if !runs.overlap {
		separateEachRun(device, index, runs)
	}
	// Correcting the clock changes no count of kernels. But a single run is also judged by their order.
	if len(repeated.nodes) > 0 || len(runs.all) == 1 {
		separateByOrder(device, index, runs, 0, b.Losses)
	}
	findIssuers(device, index, runs)
	if !hasLaunchTimes(device) {
		return
	}
	// Each run was traced by itself, so its launch times may have an offset of their own.
	for _, rows := range groupBy(where(device, (*row).isOwn), func(r *row) *sessionRun { return r.run }) {
		alignLaunches(rows, index)
	}
}

// placeOnRelativeClock converts the device rows of one run, whose times count from the
// trace's start, to the host's clock. It marks those of other calls, and gives the rest to
// the run.
func placeOnRelativeClock(b *model.Builder, device, ops []*row, index opIndex, runs runList) {
	for _, r := range device {
		r.launch, r.launched = r.scheduled, r.scheduled != 0 && r.scheduled <= r.start+clockTolerance
	}
	separateByLaunch(device, index, runs.all[0], ops[0].start+clockTolerance, fetchDelay(device, runs.all[0]))
	uncertainty, ok := alignDevice(device, ops, index, repeatedNodes(device, index, runs).showOtherCalls)
	b.ClockUncertainty = uncertainty
	if !ok {
		uncertainty = model.MaxDuration
	}
	separateByOrder(device, index, runs, uncertainty, b.Losses)
	findIssuers(device, index, runs)
	if !ok && b.GPU == model.GPUSeen {
		b.GPU = model.GPUUnaligned
		b.Basis[model.Launch], b.Basis[model.HostTime], b.Basis[model.Idle] = model.Unrecorded, model.Unrecorded, model.Unrecorded
	}
}

// coverage says whether the run used a GPU, and how well the rows show each bucket.
func coverage(ops, device []*row) model.Coverage {
	some := slices.ContainsFunc[[]*row]
	cov := model.Coverage{Tracer: "TensorFlow step stats", Runtime: runtimes.TensorFlow, GPU: model.GPUSeen, WholeMicros: true}
	// Launch calls have no rows, so time that looks idle may have been spent in one.
	cov.Basis[model.Launch], cov.Basis[model.Idle] = model.Estimated, model.Estimated

	hasDeviceWork := some(device, func(r *row) bool { return r.kind.OnDevice() })
	dispatched := some(ops, func(r *row) bool { return r.kind == model.Dispatch })
	kernelsMissing := !some(device, func(r *row) bool { return r.kind.IsKernel() }) &&
		some(ops, func(r *row) bool { return r.kind == model.Dispatch && heavyOps.Has(r.op) })
	switch {
	case !hasDeviceWork && !dispatched:
		cov.GPU, cov.Basis = model.NoGPU, [model.NumBuckets]model.Basis{}
		cov.WholeMicros = !some(ops, func(r *row) bool { return r.nanos })
	case !hasDeviceWork || kernelsMissing:
		cov.GPU = model.GPUUnseen
		cov.Basis[model.Compute], cov.Basis[model.Idle] = model.Unrecorded, model.Unrecorded
		cov.Basis[model.HostTime] = model.Estimated // Unseen kernels may have run at the same time.
		if !hasDeviceWork {
			cov.Basis[model.Memcpy] = model.Unrecorded
		}
	case len(ops) == 0:
		cov.Basis[model.Launch], cov.Basis[model.HostTime], cov.Basis[model.Idle] = model.Unrecorded, model.Unrecorded, model.Unrecorded
	}
	return cov
}

// addDeviceSpans calls add with the spans of the GPU tracer's rows and of their launches. It links each kernel
// or copy to the most precise origin that is known: its launch, or else its op, or else its step.
func addDeviceSpans(b *model.Builder, add func(model.Span), device []*row, relative bool) {
	for _, r := range device {
		lane := model.Lane{Name: r.laneName(), Device: r.lane.gpu, DeviceClock: relative}
		switch {
		case r.kind == model.Sync:
			lane.Device = model.Host
		case r.run == nil:
		case r.launched:
			r.link = b.NewLink()
			at, launches := r.issued(), r.run.laneOr("launches")
			launches.DeviceClock = relative
			add(model.Span{Start: at, End: at, Kind: model.LaunchCall, Link: r.link, Label: r.labelIn(b), Lane: b.Lane(launches)})
		default:
			link := &r.run.link
			if r.issuer != nil {
				link = &r.issuer.link
			}
			if *link == 0 {
				*link = b.NewLink()
			}
			r.link = *link
		}
		add(r.span(b, lane))
	}
}

// sortStably is slices.SortStableFunc, but is faster for rows that are in order already, as they usually are.
func sortStably(rows []*row, compare func(a, b *row) int) {
	if !slices.IsSortedFunc(rows, compare) {
		slices.SortStableFunc(rows, compare)
	}
}

// lastStarted returns the last of the ordered rows to start by t, or nil.
func lastStarted(rows []*row, t model.Time) *row {
	i := countStarted(rows, t)
	if i == 0 {
		return nil
	}
	return rows[i-1]
}

// countStarted returns how many of the ordered rows start by t.
func countStarted(rows []*row, t model.Time) int {
	return sort.Search(len(rows), func(i int) bool { return rows[i].start > t })
}

func (r *row) span(b *model.Builder, lane model.Lane) model.Span {
	return model.Span{Start: r.start, End: r.end, Kind: r.kind, Link: r.link, Label: r.labelIn(b), Lane: b.Lane(lane)}
}

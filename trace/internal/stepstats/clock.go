package stepstats

import (
	"math"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// The GPU tracer's times may be on another clock than the executor's. This file finds the
// offset between the two from cause and effect. Each fact such as "a kernel is launched
// while its op runs" bounds the offset, and the middle of what remains is used.

const (
	// clockTolerance is how far the lower bound on an offset may exceed the upper one
	// before the bounds count as contradictory. Times are truncated to microseconds, and
	// two clocks drift a little.
	clockTolerance = 50 * model.Microsecond

	// launchWrap is the period after which dialect C's launch times wrap around.
	launchWrap model.Time = 1 << 32
)

// offsetBounds is the range of offsets that could convert a clock's times to the host's.
type offsetBounds struct{ lo, hi model.Time }

var unbounded = offsetBounds{math.MinInt64, math.MaxInt64}

func (b *offsetBounds) atLeast(t model.Time) { b.lo = max(b.lo, t) }
func (b *offsetBounds) atMost(t model.Time)  { b.hi = min(b.hi, t) }

// midpoint returns the middle of the range, and its distance from either end. It reports
// false if the range is open, absurdly wide or contradictory.
func (b offsetBounds) midpoint() (offset, uncertainty model.Time, ok bool) {
	if b.lo == unbounded.lo || b.hi == unbounded.hi || !model.SameClock(b.lo, b.hi) || b.lo > b.hi+clockTolerance {
		return 0, 0, false
	}
	half := (b.hi - b.lo) / 2
	return b.lo + half, max(half, -half), true
}

// An opIndex lists the executor's rows for each node name, in order of time.
type opIndex struct {
	nodes  [][]*row
	byName *repeat.Map[string, []*row]
}

func indexOps(ops []*row) opIndex {
	index := opIndex{groupBy(ops, (*row).nodeName), new(repeat.Map[string, []*row])}
	for _, rows := range index.nodes {
		index.byName.Put(rows[0].node, rows)
		latest := rows[0].end
		for _, r := range rows {
			latest = max(latest, r.end)
			r.latestEnd = latest
		}
	}
	return index
}

// of returns the rows of a node, or nil if it has none.
func (x opIndex) of(node string) []*row {
	rows, _ := x.byName.Get(node)
	return rows
}

// extent returns the time from a node's first start to its last end. A node in a loop
// has several rows.
func (x opIndex) extent(node string) (start, end model.Time, ok bool) {
	rows := x.of(node)
	if len(rows) == 0 {
		return 0, 0, false
	}
	return rows[0].start, rows[len(rows)-1].latestEnd, true
}

// launchBounds bounds the offset of the launch times, given that each launch happens
// while its op runs on the host. Once its run is known, that must be the op of that run.
func launchBounds(device []*row, ops opIndex) offsetBounds {
	b := unbounded
	for _, r := range device {
		start, end, ok := ops.extent(r.node)
		switch {
		case r.issuer == nil || r.run == nil:
		case r.run.overlaps:
			start, end = r.issuer.start, r.issuer.end
		default:
			start, end, ok = ops.during(r.node, r.run)
		}
		if ok && r.launched {
			b.atLeast(start - r.launch)
			b.atMost(end - r.launch)
		}
	}
	return b
}

// orderBounds bounds the offset of device rows that have no launch times, as in a
// timeline. It uses three facts:
//
//   - Work starts after its op does or, if its op is unknown, after the first op.
//   - The trace, and so the device's clock, began before the first op.
//   - The last copy to the host ends before the last _Retval op starts.
func orderBounds(device, ops []*row, index opIndex) offsetBounds {
	b := unbounded
	var lastFetch *row
	for _, r := range device {
		if start, _, ok := index.extent(r.node); ok {
			b.atLeast(start - r.start)
		} else if r.kind.OnDevice() {
			b.atLeast(ops[0].start - r.start)
		}
		if r.kind == model.CopyD2H {
			lastFetch = r
		}
	}
	b.atMost(ops[0].start)
	for _, r := range slices.Backward(ops) {
		if r.op == "_Retval" && lastFetch != nil {
			b.atMost(r.start - lastFetch.end)
			break
		}
	}
	return b
}

// loosestRows returns the rows whose bounds in orderBounds hold whichever call they belong
// to: the last kernel of each node, and the first copy to the host.
func loosestRows(device []*row) (rows []*row) {
	for _, kernels := range groupBy(where(device, func(r *row) bool { return r.kind.IsKernel() }), (*row).nodeName) {
		rows = append(rows, kernels[len(kernels)-1])
	}
	if i := slices.IndexFunc(device, func(r *row) bool { return r.kind == model.CopyD2H }); i >= 0 {
		rows = append(rows, device[i])
	}
	return rows
}

// alignDevice converts device rows whose times count from the trace's start to the
// host's clock, and returns how far they may be off. If no offset fits, it reports
// false, and moves them to the start of the step so that they lengthen it as little as
// possible. If mixed is set, the rows include some of other calls that are not marked.
func alignDevice(device, ops []*row, index opIndex, mixed bool) (uncertainty model.Time, ok bool) {
	own := where(device, (*row).isOwn)
	for _, r := range own {
		r.launched = r.launched && r.scheduled != 0 && !mixed
	}
	b := launchBounds(own, index)
	if b == unbounded {
		if mixed {
			own = loosestRows(own)
		}
		b = orderBounds(own, ops, index)
	}
	offset, uncertainty, ok := b.midpoint()
	if !ok {
		first := device[max(0, slices.IndexFunc(device, func(r *row) bool { return r.kind.OnDevice() }))]
		offset = ops[0].start - first.start
	}
	for _, r := range device {
		r.start, r.end, r.launch = r.start+offset, r.end+offset, r.launch+offset
		r.launched = r.launched && ok
	}
	return uncertainty, ok
}

// alignLaunches finds the launch times of device rows that are already on the host's
// clock. Their scheduled times may still be off by a constant, and may wrap around. If
// no constant fits, the rows are left without launch times.
func alignLaunches(device []*row, ops opIndex) {
	causal := unwrapLaunches(device)
	b := launchBounds(device, ops)
	b.atMost(causal)
	offset, _, ok := b.midpoint()
	if b.lo <= 0 && 0 <= b.hi { // The scheduled times are on the host's clock too.
		offset = 0
	}
	for _, r := range device {
		r.launch += offset
		r.launched = r.launched && ok
	}
}

// unwrapLaunches sets the launch time of each row that has a scheduled time, apart from
// an offset that all share. It returns the greatest offset at which no row starts before
// its launch.
func unwrapLaunches(device []*row) model.Time {
	var first *row
	causal := unbounded
	for _, r := range device {
		if r.launched = r.scheduled != 0; !r.launched {
			continue
		}
		if first == nil {
			first = r
		}
		// Undo the wrapping: add the number of periods that brings this row's delay from
		// launch to start nearest to the first row's.
		drift := (r.start - first.start) - (r.scheduled - first.scheduled)
		r.launch = r.scheduled + model.Time(math.Round(float64(drift)/float64(launchWrap)))*launchWrap
		causal.atMost(r.start - r.launch)
	}
	return causal.hi
}

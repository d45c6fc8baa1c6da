package stepstats

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/clock"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// The executor's rows are those of the traced run alone, but the GPU tracer records the
// whole process. If other threads call the model meanwhile, their kernels are in the trace
// too, under the same names. This file tells them apart.

const (
	// minFittingShare is the share of the nodes that must have a launch inside their op,
	// for an offset of the launch times to be believed. A few ops launch after they return.
	minFittingShare = 0.9

	// minRepeatedShare is the share of the nodes that must have kernels to spare, to show
	// that another call ran. Fewer may be ops that work in an unusual way.
	minRepeatedShare = 0.1

	// launchRounding is how far outside its op a launch may seem, with both cut to microseconds.
	launchRounding = 2 * model.Microsecond
)

var lossMixedCalls = model.Loss{Name: "mixed_calls", Meaning: "kernel left unresolved: it may be that of another call in flight; trace while only one thread calls the model"}

func (r *row) isOwn() bool { return r.kind != model.OtherCall }

func hasLaunchTimes(device []*row) bool {
	return slices.ContainsFunc(device, func(r *row) bool { return r.scheduled != 0 })
}

// separateEachRun applies separateByLaunch to each of the runs, which do not overlap. Each
// was traced by itself, so its launch times may have an offset of their own.
func separateEachRun(device []*row, index opIndex, runs runList) {
	if len(runs.all) == 0 || !hasLaunchTimes(device) {
		return
	}
	runOf := func(r *row) *sessionRun { return cmp.Or(runs.lastStarted(r.start), runs.all[0]) }
	for _, rows := range groupBy(device, runOf) {
		if hasLaunchTimes(rows) {
			separateByLaunch(rows, index, runOf(rows[0]), unwrapLaunches(rows)+launchRounding, func(model.Time) model.Time { return 0 })
		}
	}
}

// rowsDuring returns the rows that a node has in the run s.
func (x opIndex) rowsDuring(node string, s *sessionRun) []*row {
	rows := x.of(node)
	return rows[countStarted(rows, s.start-1):countStarted(rows, s.last.start)]
}

// during returns the time that a node's rows take up in the run s.
func (x opIndex) during(node string, s *sessionRun) (start, end model.Time, ok bool) {
	rows := x.rowsDuring(node, s)
	if len(rows) == 0 {
		return 0, 0, false
	}
	return rows[0].start, rows[len(rows)-1].latestEnd, true
}

// separateByLaunch marks as OtherCall the device rows that the run s did not launch. A
// launch of its own lies inside its op, once an offset of at most limit is added to the
// launch times. Nothing is marked unless some kernel's launch lies outside. Misfit ranks the
// offsets that suit the launches equally well.
func separateByLaunch(device []*row, index opIndex, s *sessionRun, limit model.Time, misfit func(offset model.Time) model.Time) {
	launches := where(device, func(r *row) bool { return r.isWork() && r.launched })
	// window returns the offsets at which r's launch lies inside its op.
	window := func(r *row) (offsetBounds, bool) {
		start, end, ok := index.during(r.node, s)
		return offsetBounds{start - r.launch - launchRounding, end - r.launch + launchRounding}, ok
	}
	nodes := groupBy(where(launches, func(r *row) bool { _, ok := window(r); return ok }), (*row).nodeName)
	offset, ok := commonOffset(nodes, window, limit, misfit)
	if !ok {
		return
	}
	inside := func(r *row) bool { w, _ := window(r); return w.lo <= offset && offset <= w.hi }

	var foreign, unexplained []*row
	votes := map[uint32]int{} // for each thread, its launches inside their ops less those outside
	for _, rows := range nodes {
		if !slices.ContainsFunc(rows, inside) {
			unexplained = append(unexplained, rows...)
			continue
		}
		for _, r := range rows {
			if inside(r) {
				votes[r.thread]++
			} else {
				votes[r.thread]--
				foreign = append(foreign, r)
			}
		}
	}
	// One thread runs an op from start to end. If two launched during it, one is another call's.
	for _, rows := range nodes {
		if own := where(rows, inside); len(own) > 1 && len(index.of(own[0].node)) == 1 {
			best := slices.MaxFunc(own, func(a, b *row) int { return cmp.Compare(votes[a.thread], votes[b.thread]) })
			foreign = append(foreign, where(own, func(r *row) bool { return r.thread != best.thread })...)
		}
	}
	isOutsideRun := func(r *row) bool {
		return r.launch+offset < s.start-clockTolerance || r.launch+offset > s.end+clockTolerance
	}
	// Work without an op of this run is another graph's if it names an op and no op of this
	// run shares its thread.
	withoutOp := where(launches, func(r *row) bool { _, ok := window(r); return !ok })
	for _, r := range withoutOp {
		if r.kind.IsKernel() && r.op != "" && r.thread != 0 && votes[r.thread] <= 0 && !s.hidesOps {
			foreign = append(foreign, r)
		}
	}
	if !slices.ContainsFunc(foreign, func(r *row) bool { return r.kind.IsKernel() }) {
		return
	}
	others := map[uint32]bool{}
	for _, r := range foreign {
		others[r.thread] = r.thread != 0 && votes[r.thread] <= 0
	}
	// Any thread may start a transfer, whichever call's ops it runs before and after.
	ownTransfers, otherTransfers := separateTransfers(withoutOp, index, s, offset)
	foreign = append(foreign, where(withoutOp, func(r *row) bool {
		return !ownTransfers[r] && (otherTransfers[r] || others[r.thread] || isOutsideRun(r))
	})...)
	// A kernel with neither an op nor a launch time was being launched as the trace began, before s did.
	foreign = append(foreign, where(device, func(r *row) bool { return r.kind.IsKernel() && r.op == "" && r.scheduled == 0 })...)
	for _, r := range foreign {
		r.kind, r.launched = model.OtherCall, false
	}
	for _, r := range unexplained {
		r.scheduled = 0 // It would contradict every offset.
	}
}

// separateTransfers sorts the copies that carry the output of a node that s ran once. The run's own
// copy of each output is taken to be the first that is launched after that node. If it is
// really another call's, the run's own is as large and comes soon after.
func separateTransfers(device []*row, index opIndex, s *sessionRun, offset model.Time) (own, others map[*row]bool) {
	type transfer struct {
		source, detail string
		gpu            int
	}
	own, others = map[*row]bool{}, map[*row]bool{}
	copies := slices.Clone(where(device, func(r *row) bool { return r.kind.IsCopy() && names.TFTransfers.Has(r.op) }))
	slices.SortStableFunc(copies, func(a, b *row) int { return cmp.Compare(a.launch, b.launch) })
	for _, rows := range groupBy(copies, func(r *row) transfer { return transfer{nodeOfInput(r.node), r.detail, r.lane.gpu} }) {
		sources := index.rowsDuring(nodeOfInput(rows[0].node), s)
		if len(sources) != 1 {
			continue
		}
		// A copy is named after whichever of its _Send and _Recv came second. Two names of
		// one of those types show that the node has two outputs of one size.
		outputs := 0
		for _, ofType := range groupBy(rows, func(r *row) string { return r.op }) {
			outputs = max(outputs, len(groupBy(ofType, (*row).nodeName)))
		}
		for _, r := range rows {
			if at := r.launch + offset; outputs > 0 && at+launchRounding >= sources[0].start && at <= s.end+clockTolerance {
				own[r] = true
				outputs--
			} else {
				others[r] = true
			}
		}
	}
	return own, others
}

// fetchDelay returns a function that gives, for an offset of the device's clock, the time
// from the last copy to the host until s returns its results. At the true offset that is short.
func fetchDelay(device []*row, s *sessionRun) func(offset model.Time) model.Time {
	copies := where(device, func(r *row) bool { return r.kind == model.CopyD2H })
	at, fetched := s.fetched()
	return func(offset model.Time) model.Time {
		if last := lastStarted(copies, at-offset); fetched && last != nil {
			return max(at-offset-last.end, last.end+offset-at)
		}
		return model.MaxDuration
	}
}

// commonOffset returns the offset at which most nodes have a launch inside their op, and
// reports whether enough do. Of equally good ones it returns that with the least misfit, and
// then the greatest up to limit: the others fit the launches of a call that began later.
func commonOffset(nodes [][]*row, window func(*row) (offsetBounds, bool), limit model.Time, misfit func(model.Time) model.Time) (offset model.Time, ok bool) {
	type edge struct {
		at         model.Time
		node, step int
	}
	var edges []edge
	for node, rows := range nodes {
		for _, r := range rows {
			if w, _ := window(r); w.lo <= min(w.hi, limit) {
				edges = append(edges, edge{w.lo, node, +1}, edge{min(w.hi, limit), node, -1})
			}
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), b.step-a.step) })
	// The launches that fit break ties, so that the offset does not cut an op's kernels in two.
	open := make([]int, len(nodes))
	var fitting, launches, mostFitting, mostLaunches int
	for i, e := range edges {
		if open[e.node] == 0 || open[e.node]+e.step == 0 {
			fitting += e.step
		}
		open[e.node] += e.step
		launches += e.step
		better := cmp.Or(fitting-mostFitting, launches-mostLaunches)
		if e.step < 0 || better < 0 {
			continue
		}
		if middle := e.at + (edges[i+1].at-e.at)/2; better > 0 || misfit(middle) <= misfit(offset) {
			mostFitting, mostLaunches, offset = fitting, launches, middle
		}
	}
	return offset, mostFitting > 0 && float64(mostFitting) >= minFittingShare*float64(len(nodes))
}

// repeats describes the nodes that have more kernels than their ops can have launched.
type repeats struct {
	nodes          map[string]bool
	showOtherCalls bool // whether they are too many to be oddities
}

// repeatedNodes finds the nodes that have kernels to spare, without regard to the device's
// clock. An op may launch several kernels, so more kernels than ops prove it only in two
// cases: if the op is of a type that launches one, or if its stream comes back to it after
// the kernel of an op that began later than it ended.
func repeatedNodes(device []*row, index opIndex, runs runList) repeats {
	kernels := where(device, func(r *row) bool { return r.kind.IsKernel() && len(index.of(r.node)) > 0 })
	nodes, found := groupBy(kernels, (*row).nodeName), map[string]bool{}
	spare := map[string]bool{}
	for _, rows := range nodes {
		ops := index.of(rows[0].node)
		if spare[ops[0].node] = len(rows) > len(ops); len(rows) > len(ops) && oneKernelOps.Has(ops[0].op) {
			found[ops[0].node] = true
		}
	}
	if len(runs.all) == 1 {
		for _, stream := range groupBy(kernels, (*row).laneName) {
			var latestOp model.Time
			for _, r := range stream {
				start, end, _ := index.extent(r.node)
				if spare[r.node] && end+launchRounding < latestOp {
					found[r.node] = true
				}
				latestOp = max(latestOp, start)
			}
		}
	}
	return repeats{found, len(found) >= min(2, len(nodes)) && len(found) > 0 && float64(len(found)) >= minRepeatedShare*float64(len(nodes))}
}

// separateByOrder handles the kernels of other calls that launch times did not give away.
// Work that starts before its op, or after the run has its results, is marked OtherCall.
// If nodes still have kernels to spare, any of those may be the run's, so they all become
// LostWork. The device's times may be off by slack.
func separateByOrder(device []*row, index opIndex, runs runList, slack model.Time, losses model.Losses) {
	if !repeatedNodes(device, index, runs).showOtherCalls {
		return
	}
	slack += clock.Tolerance
	impossible := func(r *row) bool {
		s := runs.lastStarted(r.start + slack)
		if s == nil {
			return true
		}
		start, _, hasOp := index.during(r.node, s)
		at, fetched := s.fetched()
		return hasOp && r.start+slack < start || fetched && r.end-slack > at
	}
	for _, rows := range groupBy(where(device, (*row).isWork), (*row).nodeName) {
		// If too few rows would be left, it is the clock that is wrong.
		if foreign := where(rows, impossible); !runs.overlap && len(rows)-len(foreign) >= len(index.of(rows[0].node)) {
			for _, r := range foreign {
				r.kind = model.OtherCall
			}
		}
	}
	if len(repeatedNodes(device, index, runs).nodes) == 0 {
		return
	}
	for _, rows := range groupBy(where(device, func(r *row) bool { return r.kind.IsKernel() }), (*row).nodeName) {
		if len(rows) > len(index.of(rows[0].node)) {
			for _, r := range rows {
				r.kind, r.scheduled, r.launched = model.LostWork, 0, false
			}
			losses[lossMixedCalls] += len(rows)
		}
	}
}

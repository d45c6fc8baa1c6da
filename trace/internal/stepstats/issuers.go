package stepstats

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
)

// issued returns when a device row was launched or, if that is unknown, when it began.
func (r *row) issued() model.Time {
	if r.launched {
		return min(r.launch, r.start)
	}
	return r.start
}

// findIssuers gives each kernel and copy its run and, if it has one, the op that launched
// it. The rows are in order.
func findIssuers(device []*row, index opIndex, runs runList) {
	work := where(device, func(r *row) bool { return r.isWork() || r.kind == model.LostWork })
	if !runs.overlap {
		for _, r := range work {
			r.run = runs.lastStarted(r.start)
			if op := lastStarted(index.of(r.node), r.start); op != nil && op.run == r.run {
				r.issuer = op
			}
		}
		return
	}

	// The same work recurs in each run. A transfer's name has numbers that vary.
	type sameWork struct {
		kind         model.Kind
		gpu          int
		node, detail string
	}
	key := func(r *row) sameWork {
		if r.kind.IsCopy() && len(index.of(r.node)) == 0 {
			return sameWork{r.kind, r.lane.gpu, "", ""}
		}
		return sameWork{r.kind, r.lane.gpu, r.node, r.detail}
	}
	byFetch := slices.Clone(runs.all)
	slices.SortStableFunc(byFetch, func(a, b *sessionRun) int { return cmp.Compare(a.end, b.end) })
	for _, rows := range groupBy(work, key) {
		switch ops := index.of(rows[0].node); {
		case len(ops) > 0:
			shareAmongOps(rows, ops)
		case rows[0].kind == model.CopyD2H:
			shareAmongRuns(rows, byFetch)
		default:
			shareAmongRuns(rows, runs.all)
		}
	}
}

// shareAmongOps gives the rows of one kernel to the rows of its op, in overlapping runs.
// A stream runs its work in the order of the launches, so both lists keep their order.
//
// It works from the end, so that ops whose kernels were lost shift no others.
func shareAmongOps(rows, ops []*row) {
	each := (len(rows) + len(ops) - 1) / len(ops)
	i, given := len(ops)-1, 0
	for _, r := range slices.Backward(rows) {
		latest := countStarted(ops, r.start+handoffJitter) - 1
		if given == each {
			i, given = i-1, 0
		}
		if latest < i {
			i, given = latest, 0
		}
		if i < 0 {
			return
		}
		// A run that had its results before the work began cannot be the one.
		if at, ok := ops[i].run.fetched(); ok && at < r.start && len(rows)%len(ops) != 0 {
			r.issuer, r.run = ops[latest], ops[latest].run
			given = each - 1
			continue
		}
		r.issuer, r.run = ops[i], ops[i].run
		given++
	}
}

// shareAmongRuns gives work that has no op to the runs in their order, if each has as much.
func shareAmongRuns(rows []*row, runs []*sessionRun) {
	if len(rows)%len(runs) != 0 {
		return
	}
	for i, r := range rows {
		if s := runs[i/(len(rows)/len(runs))]; s.start <= r.start {
			r.run = s
		}
	}
}

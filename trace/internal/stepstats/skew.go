package stepstats

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
	"github.com/tracegap/tracegap/trace/internal/clock"
)

// correctClock moves device rows that claim to be on the host's clock, if they start
// before their ops do, or if results arrive after _Retval has returned them. It returns
// the offset. The rows of the doubtful nodes are moved too, but are no evidence.
func correctClock(device []*row, index opIndex, runs runList, doubtful map[string]bool, losses model.Losses) (offset model.Time) {
	work := where(device, func(r *row) bool { return r.isWork() && !doubtful[r.node] })
	rough := roughOffset(work, runs)
	for _, r := range device {
		r.start, r.end = r.start+rough, r.end+rough
	}
	bounds := fetchBounds(work, runs)
	bounds = slices.Grow(bounds, len(work))
	late := slices.ContainsFunc(bounds, func(b clock.Bound) bool { return !b.Holds() })
	for _, rows := range groupBy(work, (*row).nodeName) {
		ops := index.of(rows[0].node)
		if len(ops) == 0 {
			continue
		}
		for i, r := range rows {
			op := ops[0]
			// Rows pair up by their order if each run of the op has as many. In a loop, an op
			// may launch work in some turns only.
			if len(rows)%len(ops) == 0 && len(ops) <= len(runs.all) {
				op = ops[i/(len(rows)/len(ops))]
			} else if !late && !runs.overlap {
				op = nearestOp(r, ops)
			}
			bounds = append(bounds, clock.LaunchedIn(op.start, op.end, r.start, r.end))
		}
	}
	// One tracer converts the times of all GPUs, so they share one correction.
	correction := clock.Fit(bounds)
	for _, b := range bounds {
		if correction.Contradicts(b) {
			losses[clock.Impossible]++
		}
	}
	for _, r := range device {
		by := correction.At(r.start)
		r.start, r.end = r.start+by, r.end+by
	}
	pages.Release(bounds)
	return rough + correction.Typical()
}

const (
	// minFetches is the fewest copies whose rhythm can match that of the runs beyond chance.
	minFetches = 5
	// minSteadiness is how many times less the delays must vary in one pairing than in the other.
	minSteadiness = 4
)

// roughOffset returns the offset of a clock that is off in a trace whose first or last runs
// have no device rows, and otherwise 0. The times alone would fit the rows to the wrong runs.
// But runs vary in length, and only paired with their own do the copies to the host all
// end equally long before the results are returned.
func roughOffset(work []*row, runs runList) model.Time {
	copies, fetching := where(work, func(r *row) bool { return r.kind == model.CopyD2H }), runs.fetching()
	if len(copies) < minFetches || len(copies) >= len(fetching) {
		return 0
	}
	pairWith := func(own []*sessionRun) (least, spread model.Time, early bool) {
		delays := make([]model.Time, len(copies))
		for i, r := range copies {
			delays[i], early = own[i].last.start-r.end, early || r.end < own[i].start
		}
		slices.Sort(delays)
		return delays[0], delays[len(delays)-1] - delays[0] + model.Microsecond, early
	}
	offset, spread, early := pairWith(fetching)
	otherOffset, otherSpread, otherEarly := pairWith(fetching[len(fetching)-len(copies):])
	if otherSpread < spread {
		offset, spread, early, otherSpread = otherOffset, otherSpread, otherEarly, spread
	}
	// A run may go on for long after its copy. So the clock is only off if a copy ends outside its run.
	if late := offset < -clock.Tolerance; minSteadiness*spread > otherSpread || !early && !late {
		return 0
	}
	return offset
}

// fetching returns the runs that end by returning a result, in the order that they do.
func (l runList) fetching() []*sessionRun {
	found := slices.DeleteFunc(slices.Clone(l.all), func(s *sessionRun) bool { _, ok := s.fetched(); return !ok })
	slices.SortStableFunc(found, func(a, b *sessionRun) int { return cmp.Compare(a.last.start, b.last.start) })
	return found
}

// nearestOp returns the row of its op that r fits best, in runs that do not overlap. That
// is the last to start before it, unless r overruns that run by more than it precedes the
// next.
func nearestOp(r *row, ops []*row) *row {
	next := countStarted(ops, r.start)
	if next == 0 {
		return ops[0]
	}
	if at, ok := ops[next-1].run.fetched(); ok && next < len(ops) && ops[next].start-r.start < r.end-at {
		return ops[next]
	}
	return ops[next-1]
}

// fetchBounds states that each run's last copy to the host ends before the run returns its
// results. The copies pair up with the runs by their order if each has as many, and
// otherwise go to the run that they start in.
func fetchBounds(work []*row, runs runList) (bounds []clock.Bound) {
	copies := where(work, func(r *row) bool { return r.kind == model.CopyD2H })
	fetching := runs.fetching()
	inOrder := len(fetching) == len(runs.all) && len(fetching) > 0 && len(copies)%len(fetching) == 0
	for i, r := range copies {
		s := runs.lastStarted(r.start)
		if inOrder {
			s = fetching[i/(len(copies)/len(fetching))]
		} else if runs.overlap {
			return nil
		}
		if at, ok := s.fetched(); ok {
			bounds = append(bounds, clock.Awaited(s.start, at, r.start, r.end))
		}
	}
	return bounds
}

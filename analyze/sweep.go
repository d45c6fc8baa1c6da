package analyze

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/tracegap/tracegap/internal/model"
)

// sweep cuts each window into pieces, and calls visit with the one row and
// label that each piece goes to. The windows are in order, and do not overlap.
//
// Among the claims of a row, the latest to start gets the time: the innermost
// of nested calls. Launch latency goes to the work at the head of the queue.
func sweep(pending claims, windows []window, basis [model.NumBuckets]model.Basis, visit func(window int, r row, label model.LabelID, d model.Time)) {
	var open openClaims
	for i, w := range windows {
		pending.skipEnded(w.start)
		next := pending.nextStart()
		for now := w.start; now < w.end; {
			for ; next <= now; next = pending.nextStart() {
				if c := pending.take(next); c.end > now {
					open.add(c, now)
				}
			}
			c, ok := open.winner(now)
			if !ok {
				c = claim{end: w.end, row: idleUnknown}
			}
			until := min(c.end, w.end, next)
			if c.row.isUnresolved(&basis) {
				c.row, c.label = unresolved, 0
			}
			visit(i, c.row, c.label, until-now)
			now = until
		}
	}
}

func windowsOf(steps []*step) []window { return each(steps, func(s *step) window { return s.window }) }

// inShares calls work at once on consecutive shares of steps, one for each core.
func inShares(steps []*step, work func([]*step)) {
	const maxShares = 4 // each has to pass over the spans before it
	shares := min(runtime.GOMAXPROCS(0), maxShares)
	var wg sync.WaitGroup
	for share := range slices.Chunk(steps, max(1, (len(steps)+shares-1)/shares)) {
		wg.Go(func() { work(share) })
	}
	wg.Wait()
}

// openClaims holds the claims that have started. Ended ones are dropped when met.
type openClaims struct {
	byRow    [numRows][]claim
	served   int // how many at the front of launchLatency's queue have ended
	nonEmpty uint32
}

func (o *openClaims) add(c claim, now model.Time) {
	o.dropEnded(c.row, now)
	o.byRow[c.row] = append(o.byRow[c.row], c)
	o.nonEmpty |= 1 << c.row
}

func (o *openClaims) winner(now model.Time) (claim, bool) {
	for o.nonEmpty != 0 {
		r := row(bits.TrailingZeros32(o.nonEmpty))
		switch list := o.dropEnded(r, now); {
		case len(list) == 0:
			o.nonEmpty &^= 1 << r
		case r == launchLatency:
			return list[o.served], true
		default:
			return list[len(list)-1], true
		}
	}
	return claim{}, false
}

// dropEnded drops claims of row r until the one that would win is still open.
func (o *openClaims) dropEnded(r row, now model.Time) []claim {
	list := o.byRow[r]
	if r == launchLatency {
		for o.served < len(list) && list[o.served].end <= now {
			o.served++
		}
		if 2*o.served >= len(list) {
			list, o.served = list[:copy(list, list[o.served:])], 0
		}
	} else {
		for len(list) > 0 && list[len(list)-1].end <= now {
			list = list[:len(list)-1]
		}
	}
	o.byRow[r] = list
	return list
}

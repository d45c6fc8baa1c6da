package analyze

import (
	"math/bits"

	"github.com/tracegap/tracegap/internal/model"
)

// sweep cuts each window into pieces, and calls visit with the one row and
// label that each piece goes to. The windows are in order, and do not overlap.
//
// Among the claims of a row, the latest to start gets the time: the innermost
// of nested calls. Launch latency goes to the work at the head of the queue.
func sweep(pending claims, windows []window, basis [model.NumBuckets]model.Basis, visit func(window int, r row, label model.LabelID, d model.Time)) {
	var open [numRows][]claim // claims that have started; ended ones are dropped when met
	var nonEmpty uint32

	winner := func(now model.Time) (claim, bool) {
		for nonEmpty != 0 {
			r := row(bits.TrailingZeros32(nonEmpty))
			for list := open[r]; len(list) > 0; open[r] = list {
				c := list[len(list)-1]
				if r == launchLatency {
					c, list = list[0], list[1:]
				} else {
					list = list[:len(list)-1]
				}
				if c.end > now {
					return c, true
				}
			}
			nonEmpty &^= 1 << r
		}
		return claim{}, false
	}

	next := pending.nextStart()
	for i, w := range windows {
		for now := w.start; now < w.end; {
			for ; next <= now; next = pending.nextStart() {
				if c := pending.take(next); c.end > now {
					open[c.row] = append(open[c.row], c)
					nonEmpty |= 1 << c.row
				}
			}
			c, ok := winner(now)
			if !ok {
				c = claim{end: w.end, row: idleUnknown}
			}
			until := min(c.end, w.end, next)
			if b := rows[c.row].bucket; b == noBucket || basis[b] == model.Unrecorded {
				c.row, c.label = unresolved, 0
			}
			visit(i, c.row, c.label, until-now)
			now = until
		}
	}
}

package ledger

import (
	"math/bits"
	"slices"

	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/model"
)

// A Timeline is a timeline that is ready to be swept. It is safe for concurrent use.
type Timeline struct {
	*steps.Timeline
	candidates candidates
	sight      sight
}

// A Visitor is told of each piece of a sweep, in order of time: the index of its
// window, the row that it goes to, the label of the span that has it, and its length.
type Visitor func(window int, r Row, label model.LabelID, length model.Time)

// Sweep cuts each window into pieces that each go to one row and one label. The
// windows must be in order, and must not overlap. A sweep passes over the
// timeline from its start, so one sweep of many windows is far cheaper than many.
func (t *Timeline) Sweep(windows []steps.Window, visit Visitor) {
	sweep(t.candidates, windows, t.sight, visit)
}

// Sweep is like that of the step's timeline, for windows inside the step. It
// sees only what starts in the step, and so does not pass over what came before.
func (s *Step) Sweep(windows []steps.Window, visit Visitor) {
	sweep(s.Timeline.candidates.startingIn(s.Window), windows, s.Timeline.sight, visit)
}

// sweep gives each instant to the first row that has an open candidate. Within a
// row, the latest to start wins, which is the innermost of nested calls. Launch
// latency is the exception: it goes to the work at the head of the device's queue.
func sweep(pending candidates, windows []steps.Window, seen sight, visit Visitor) {
	// For each row, these give the row that is reported, and 1 if its time keeps its label.
	var reported [NumRows]Row
	var labelled [NumRows]model.LabelID
	for r := range NumRows {
		if reported[r] = seen.reported(r); reported[r].Bucket() != NoBucket {
			labelled[r] = 1
		}
	}
	neighbours := pending.timeline.Neighbours
	var open openCandidates
	next := pending.take()
	for i, w := range windows {
		pending.skipEnded(w.Start)
		for now := w.Start; now < w.End; {
			for ; next.start <= now; next = pending.take() {
				if next.end > now {
					open.add(next, now)
				}
			}
			c, ok := open.winner(now)
			if !ok {
				c = candidate{end: w.End, place: place{row: IdleUnknown}}
			}
			until := min(c.end, w.End)
			// The piece goes on past candidates that do not displace c. Most end before c does, and so never win.
			for ; next.start < until && neighbours == nil && !c.yieldsTo(next); next = pending.take() {
				if next.end > c.end {
					open.add(next, now)
				}
			}
			until = min(until, next.start)
			if neighbours == nil {
				visit(i, reported[c.row], labelled[c.row]*c.label, until-now)
			} else {
				for _, p := range splitAmong(neighbours, c, steps.Window{Start: now, End: until}) {
					if p.length > 0 {
						visit(i, reported[p.row], labelled[p.row]*p.label, p.length)
					}
				}
			}
			now = until
		}
	}
}

// yieldsTo reports whether a candidate that starts later takes c's place.
func (c candidate) yieldsTo(later candidate) bool {
	return later.row < c.row || later.row == c.row && c.row != LaunchLatency
}

// openCandidates holds the candidates that have started. Those that have ended
// are only dropped when they would otherwise win, or to make room.
type openCandidates struct {
	byRow    [NumRows][]candidate // a stack for each row, but a queue for LaunchLatency
	served   int                  // how many at the front of that queue have ended
	nonEmpty uint32               // one bit for each row that may hold a candidate
}

func (o *openCandidates) add(c candidate, now model.Time) {
	list := &o.byRow[c.row]
	if len(*list) == cap(*list) {
		o.makeRoom(c.row, now)
	}
	*list = append(*list, c)
	o.nonEmpty |= 1 << c.row
}

// makeRoom drops all of a row's candidates that have ended. It leaves room for as many
// again as remain, which keeps its cost linear.
func (o *openCandidates) makeRoom(r Row, now model.Time) {
	const least = 32
	list := slices.DeleteFunc(o.byRow[r], func(c candidate) bool { return c.end <= now })
	if o.byRow[r] = slices.Grow(list, max(least, len(list))); r == LaunchLatency {
		o.served = 0
	}
}

// winner returns the candidate that has the instant now, if any is open.
func (o *openCandidates) winner(now model.Time) (candidate, bool) {
	for ; o.nonEmpty != 0; o.nonEmpty &= o.nonEmpty - 1 {
		r := Row(bits.TrailingZeros32(o.nonEmpty))
		list := o.byRow[r]
		if r == LaunchLatency {
			for ; o.served < len(list); o.served++ {
				if list[o.served].end > now {
					return list[o.served], true
				}
			}
			list, o.served = nil, 0
		}
		for n := len(list); n > 0; n-- {
			if list[n-1].end > now {
				o.byRow[r] = o.byRow[r][:n]
				return list[n-1], true
			}
		}
		o.byRow[r] = o.byRow[r][:0]
	}
	return candidate{}, false
}

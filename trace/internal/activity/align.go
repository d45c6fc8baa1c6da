package activity

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/clock"
)

// mendTimes makes the device's times obey cause and effect. It aligns each device's clock,
// shortens the durations that cannot be true, and counts what is still impossible. It
// returns the index of the spans as they then are.
func (q *queues) mendTimes() *queues {
	// In a healthy trace these passes find nothing, and are all that is done. So they share the cores.
	suspects, late := map[int]bool{}, map[int]bool{}
	var ends map[*span]model.Time
	var wg sync.WaitGroup
	wg.Go(func() { q.findSuspects(q.waitBounds, late) })
	wg.Go(func() { q.findSuspects(q.boundsOfEarlyWork, suspects) })
	wg.Go(func() { ends = q.overrunsOfStreams() })
	// markLostWork needs this next. If the spans change before then, they get a new index, which finds it again.
	wg.Go(func() { q.lostLaunches() })
	wg.Wait()
	maps.Copy(suspects, late)

	if q.alignClocks(suspects) || q.alignUnawaited() {
		q = q.sortAgain()
		ends = q.overrunsOfStreams()
	}
	if len(suspects) > 0 {
		q.checkOrder(ends)
	}
	if len(ends) > 0 {
		q.shorten(ends)
		q = q.sortAgain()
	}
	return q
}

func (q *queues) sortAgain() *queues {
	slices.SortFunc(q.spans, q.compare)
	return q.indexQueues(model.FindIssuers(q.spans))
}

// bounds yields facts about the devices' clocks, each with the work that it is about.
type bounds = iter.Seq2[*span, clock.Bound]

func (q *queues) launchBounds(yield func(*span, clock.Bound) bool) {
	for i := range q.spans {
		if s := &q.spans[i]; s.Kind.OnDevice() && q.issuers[s.Link] != nil && !yield(s, q.launchBound(s)) {
			return
		}
	}
}

// boundsOfEarlyWork yields those of launchBounds that can be broken, where work starts before its launch.
func (q *queues) boundsOfEarlyWork(yield func(*span, clock.Bound) bool) {
	for i := range q.spans {
		s := &q.spans[i]
		if call := q.issuers[s.Link]; call != nil && s.Start < call.Start && s.Kind.OnDevice() && !yield(s, q.launchBound(s)) {
			return
		}
	}
}

func (q *queues) waitBounds(yield func(*span, clock.Bound) bool) {
	for w := range q.waits {
		if !yield(w.work, w.bound()) {
			return
		}
	}
}

// findSuspects adds the devices that break any of the bounds to found.
func (q *queues) findSuspects(all bounds, found map[int]bool) {
	for work, b := range all {
		if !b.Holds() {
			found[q.deviceOf(work)] = true
		}
	}
}

func (q *queues) launchBound(work *span) clock.Bound {
	call := q.issuers[work.Link]
	return clock.LaunchedIn(call.Start, call.End, work.Start, work.End)
}

// alignClocks corrects the clocks of the given devices, and reports whether any moved.
// The timeline's ClockOffset is the largest of their offsets.
func (q *queues) alignClocks(devices map[int]bool) bool {
	if len(devices) == 0 {
		return false
	}
	ofDevice := map[int][]clock.Bound{}
	for _, all := range []bounds{q.launchBounds, q.waitBounds} {
		for work, b := range all {
			if device := q.deviceOf(work); devices[device] {
				ofDevice[device] = append(ofDevice[device], b)
			}
		}
	}
	corrections := map[int]clock.Correction{}
	for _, device := range slices.Sorted(maps.Keys(ofDevice)) {
		if c := clock.Fit(ofDevice[device]); c.Moves() {
			corrections[device] = c
			if offset, largest := c.Typical(), q.b.ClockOffset; max(offset, -offset) > max(largest, -largest) {
				q.b.ClockOffset = offset
			}
		}
	}
	if len(corrections) == 0 {
		return false
	}
	for i := range q.spans {
		if s := &q.spans[i]; s.Kind.OnDevice() {
			offset := corrections[q.deviceOf(s)].At(s.Start)
			s.Start, s.End = s.Start+offset, s.End+offset
		}
	}
	return true
}

// checkOrder looks for work that contradicts its launch or a wait, once the clocks are
// aligned. If only its end is impossible, the latest possible end goes into ends.
// Otherwise it is counted as a loss.
func (q *queues) checkOrder(ends map[*span]model.Time) {
	var aligned clock.Correction
	impossible := map[*span]bool{}
	for i := range q.spans {
		if s := &q.spans[i]; s.Kind.OnDevice() && q.issuers[s.Link] != nil && aligned.Contradicts(q.launchBound(s)) {
			impossible[s] = true
		}
	}
	for w := range q.waits {
		switch end, known := ends[w.work]; {
		case !w.sure || !aligned.Contradicts(w.bound()):
		case w.work.Start >= w.end:
			impossible[w.work] = true
		case !known || w.end < end:
			ends[w.work] = w.end
		}
	}
	if len(impossible) > 0 {
		q.b.Losses[clock.Impossible] += len(impossible)
	}
}

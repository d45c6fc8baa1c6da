package ledger

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/model"
)

// minSetupStall is how long one dispatch must leave the device empty to count
// as set-up. Launches take microseconds; compiling and tuning take milliseconds.
const minSetupStall = model.Millisecond

// A candidate says that a row applies during [start, end). Several may apply at
// once, and the sweep gives the time to one of them.
//
// It has at most four fields, so that the compiler keeps it in registers.
type candidate struct {
	start, end model.Time
	label      model.LabelID
	place
}

// A place is where a candidate's time goes.
type place struct {
	row    Row
	device int16 // the GPU that a launch or a copy waits for
}

// candidates is a queue of candidates in order of start. Most are the timeline's
// own spans, which are read in place, since a copy would double the memory.
type candidates struct {
	spans    []model.Span
	derived  []candidate // those that follow from several spans, such as launch latency
	longest  model.Time  // the length of the longest candidate
	timeline *steps.Timeline
	cpuOnly  bool
}

const never = model.Time(math.MaxInt64)

// skipEnded drops candidates from the front for as long as they have ended by now.
func (q *candidates) skipEnded(now model.Time) {
	// Those that start earlier than this need not be looked at.
	if early := now - q.longest; len(q.spans) > 0 && q.spans[0].Start < early {
		*q = q.startingIn(steps.Window{Start: early, End: never})
	}
	i, j := 0, 0
	for i < len(q.spans) && (q.spans[i].End <= now || q.spans[i].Kind >= model.Scope) {
		i++
	}
	for j < len(q.derived) && q.derived[j].end <= now {
		j++
	}
	q.spans, q.derived = q.spans[i:], q.derived[j:]
}

// take removes the first candidate. If there is none, it returns one that never starts.
func (q *candidates) take() candidate {
	for len(q.spans) > 0 && q.spans[0].Kind >= model.Scope {
		q.spans = q.spans[1:]
	}
	if len(q.derived) > 0 && (len(q.spans) == 0 || q.derived[0].start < q.spans[0].Start) {
		c := q.derived[0]
		q.derived = q.derived[1:]
		return c
	}
	if len(q.spans) == 0 {
		return candidate{start: never}
	}
	s := &q.spans[0]
	q.spans = q.spans[1:]
	if q.timeline.IsEarlierWork(s) {
		return candidate{start: s.Start, end: s.End, place: place{row: EarlierWork}}
	}
	return candidate{start: s.Start, end: s.End, label: s.Label, place: place{row: rowOfSpan(s.Kind, q.cpuOnly)}}
}

// startingIn returns the candidates that start in w.
func (q *candidates) startingIn(w steps.Window) candidates {
	firstFrom := func(t model.Time) int {
		return sort.Search(len(q.derived), func(i int) bool { return q.derived[i].start >= t })
	}
	return candidates{w.Spans(q.spans), q.derived[firstFrom(w.Start):firstFrom(w.End)], q.longest, q.timeline, q.cpuOnly}
}

// candidatesOf returns all that applies in a timeline. Besides its spans, that is
// the wait of each piece of device work after its launch, the waits behind other
// work, and set-up that shows only as a stall.
func candidatesOf(t *steps.Timeline) candidates {
	derived, longest := waitsOfWork(t)
	add := func(w steps.Window, row Row) {
		derived = append(derived, candidate{start: w.Start, end: w.End, place: place{row: row}})
	}
	if t.Earlier != nil {
		for _, w := range t.Earlier.Windows {
			add(w, EarlierWork)
		}
	}
	for _, w := range t.ThreadWaits {
		add(w, IdleQueue)
	}
	// Without kernels on the host's clock, nothing says that the device was empty.
	if t.GPU == model.GPUSeen && t.ColdUntil > 0 && len(t.Spans) > 0 {
		derived = append(derived, setupStalls(t)...)
	}
	inOrder := true
	for i, c := range derived {
		longest, inOrder = max(longest, c.end-c.start), inOrder && (i == 0 || c.start >= derived[i-1].start)
	}
	if !inOrder {
		slices.SortStableFunc(derived, func(a, b candidate) int { return cmp.Compare(a.start, b.start) })
	}
	return candidates{t.Spans, derived, longest, t, t.GPU == model.NoGPU}
}

// setupStalls finds where a dispatch in a cold step leaves the device empty for long.
func setupStalls(t *steps.Timeline) (found []candidate) {
	stalls := longStalls(t)
	for i := 0; i < len(t.Spans) && t.Spans[i].Start < t.ColdUntil; i++ {
		s := &t.Spans[i]
		if s.Kind != model.Dispatch && s.Kind != model.LaunchCall {
			continue
		}
		first := sort.Search(len(stalls), func(i int) bool { return stalls[i].End > s.Start })
		for _, stall := range stalls[first:] {
			if stall.Start >= s.End {
				break
			}
			w := steps.Window{Start: max(stall.Start, s.Start), End: min(stall.End, s.End)}
			if w.Length()-t.Earlier.In(w) > minSetupStall {
				found = append(found, candidate{start: w.Start, end: w.End, label: s.Label, place: place{row: HostSetup}})
			}
		}
	}
	return found
}

// longStalls lists the times in the cold steps when no work is seen on the device for over minSetupStall.
func longStalls(t *steps.Timeline) (stalls []steps.Window) {
	freeSince := t.Spans[0].Start
	busy := func(start, end model.Time) {
		if stall := (steps.Window{Start: freeSince, End: min(start, t.ColdUntil)}); stall.Length() > minSetupStall {
			stalls = append(stalls, stall)
		}
		freeSince = max(freeSince, end)
	}
	for i := 0; i < len(t.Spans) && t.Spans[i].Start < t.ColdUntil; i++ {
		if s := &t.Spans[i]; s.Kind.OnDevice() {
			busy(s.Start, s.End)
		}
	}
	busy(t.ColdUntil, t.ColdUntil)
	return stalls
}

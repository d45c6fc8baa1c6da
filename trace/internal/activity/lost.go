package activity

import (
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/clock"
)

// maxLostShare is the share of launches that may lack a kernel before a loss is
// reported. Even a good trace has some at its very end.
const maxLostShare = 0.25

var lossMissingKernel = model.Loss{Name: "launch_without_kernel", Meaning: "launch whose kernel was not recorded: compute may be understated"}

// findLostLaunches counts the kernel launches, and returns those whose kernel is missing. It
// leaves out three sorts of call that have no device work even in a good trace: memsets,
// launches that are captured into a graph, and the second record of a launch that both
// the runtime and the driver made.
func (q *queues) findLostLaunches() (all int, lost []*span) {
	// An outer is a thread's latest launch that is not inside another.
	type outer struct {
		call   *span
		isLost bool
	}
	threads := make([]outer, len(q.b.Lanes))
	excused := map[*span]bool{}
	captures, sawCapture := 0, false
	for i := range q.spans {
		s := &q.spans[i]
		if s.Role != API {
			continue
		}
		switch kind := q.types[s.Label]; {
		case kind == beginCapture:
			captures, sawCapture = captures+1, true
		case kind == endCapture && !sawCapture: // The trace began during a capture.
			lost, sawCapture = nil, true
		case kind == endCapture:
			captures = max(0, captures-1)
		case s.Kind == model.LaunchCall && kind != memsetCall:
			t, ran := &threads[s.Lane], q.workOf(s) != nil
			if t.call != nil && s.Start < t.call.End && s.Start+(s.End-s.Start)/2 <= t.call.End {
				if ran && t.isLost {
					excused[t.call] = true
				}
				continue
			}
			all++
			if *t = (outer{s, !ran && captures == 0}); t.isLost {
				lost = append(lost, s)
			}
		}
	}
	return all, slices.DeleteFunc(lost, func(s *span) bool { return excused[s] })
}

// markLostWork adds a LostWork span wherever a kernel that is missing may have run, and
// counts a loss if many are.
func (q *queues) markLostWork() {
	all, lost := q.lostLaunches()
	if float64(len(lost)) > maxLostShare*float64(all) {
		q.b.Losses[lossMissingKernel] += len(lost)
	}
	lost = slices.DeleteFunc(slices.Clone(lost), func(s *span) bool { return s.Link == 0 })
	if len(lost) > 0 && q.orphansAfter(lost[0].Start) < len(lost) {
		q.placeLostLaunches(lost)
	}
	if !q.b.Coarse {
		q.markLostInReplays()
	}
}

// orphansAfter counts the kernels that start after t and have no correlation ID. They may
// be the kernels of launches that seem to have none.
func (q *queues) orphansAfter(t model.Time) (n int) {
	for i := range q.spans {
		if s := &q.spans[i]; s.Kind.IsKernel() && s.Link == 0 && s.Start >= t {
			n++
		}
	}
	return n
}

// placeLostLaunches marks the time in which the kernels of the lost launches may have run.
// That begins after the launch and the stream's earlier work. It ends when the thread's
// next recorded work starts, or when its next wait returns.
func (q *queues) placeLostLaunches(lost []*span) {
	type thread struct {
		previous *span // its last recorded work
		lost     []*span
	}
	threads := make([]thread, len(q.b.Lanes))
	place := func(lane model.LaneID, end model.Time) {
		t, u := &threads[lane], q.usage[lane]
		if len(t.lost) == 0 {
			return
		}
		start, stream := t.lost[0].End, q.overall.first.Lane
		switch {
		case t.previous != nil && !u.manyStreams:
			start, stream = max(start, t.previous.End), t.previous.Lane
		case t.previous != nil:
			stream = t.previous.Lane
		case u.first != nil:
			stream = u.first.Lane
		}
		// Nothing says how long each kernel took, so they share the time evenly.
		for i, call := range t.lost {
			until := end
			if left := len(t.lost) - i; left > 1 {
				until = min(end, max(start+(end-start)/model.Time(left), t.lost[i+1].End))
			}
			q.addLostWork(call, stream, start, until)
			start = max(start, until)
		}
		t.lost = t.lost[:0]
	}
	last := q.spans[0].End
	for i := range q.spans {
		s := &q.spans[i]
		if last = max(last, s.End); s.Role != API {
			continue
		}
		switch t, work := &threads[s.Lane], q.workOf(s); {
		case len(lost) > 0 && s == lost[0]:
			t.lost, lost = append(t.lost, s), lost[1:]
		case work != nil && q.issuers[s.Link] == s:
			// Work on another stream need not wait for the lost kernels.
			if len(t.lost) == 0 || t.previous == nil || t.previous.Lane == work.Lane || work.Kind == model.CopyD2H {
				place(s.Lane, work.Start)
				t.previous = work
			}
		case s.Kind == model.Sync && (q.types[s.Label] != eventWait || s.End-s.Start >= clock.MinBlocked && (t.previous == nil || t.previous.End < s.End)):
			place(s.Lane, s.End)
		}
	}
	for lane := range threads {
		place(model.LaneID(lane), last)
	}
}

// addLostWork marks a time in which work that call issued may have run on a stream.
func (q *queues) addLostWork(call *span, stream model.LaneID, start, end model.Time) {
	if start < end {
		q.b.Add(span{Start: start, End: end, Kind: model.LostWork, Label: call.Label, Lane: stream, Link: call.Link})
	}
}

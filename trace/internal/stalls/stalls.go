// Package stalls takes the GPU tracer's own stalls out of the spans around them.
//
// Now and then CUPTI holds up a launch or copy call for a millisecond or so, to
// get a buffer or to instrument a kernel, and records that as its overhead. An
// untraced program has no such stall. In a ledger a call outranks the tracer's
// work, so the call and the ops around it must have a hole where the stall is.
package stalls

import (
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// minCover is the share of a stall that a call must cover to be the one that
// stalled. It is below 1 because the two may be rounded, or on different clocks.
// CUPTI also works on a thread of its own, beside calls that it does not hold up.
const minCover = 0.9

// isStall reports whether s is one of the tracer's stalls.
func isStall(s *model.Span, labels []model.Label) bool {
	return s.Kind == model.Profiler && s.End > s.Start && names.TracerStalls.Has(labels[s.Label].Name)
}

// A stall is a span of the tracer's, and the call that it held up.
type stall struct {
	*model.Span
	call *model.Span // nil if none is known
}

// CutOut moves each stall among spans to the thread that it held up, and cuts it out
// of that thread's other spans. Tracers do not say reliably which thread that is, so it
// is the thread of the last call to start that covers the stall. IsCall says which kinds
// of span count as calls, which are those that issue device work.
//
// The spans must be in order of Start, and stay so. One that is cut keeps its first
// piece, which may be empty, and the others are added to b.
func CutOut(b *model.Builder, spans []model.Span, isCall func(model.Kind) bool) {
	if !slices.ContainsFunc(b.Labels, func(l model.Label) bool { return names.TracerStalls.Has(l.Name) }) {
		return
	}
	var stalls []stall
	for i := range spans {
		// A stall that overlaps the one before is passed over, so that both their starts and their ends are in order.
		if s := &spans[i]; isStall(s, b.Labels) && (len(stalls) == 0 || s.Start >= stalls[len(stalls)-1].End) {
			stalls = append(stalls, stall{Span: s})
		}
	}
	if len(stalls) == 0 {
		return
	}
	for i := range spans {
		if s := &spans[i]; isCall(s.Kind) {
			claim(overlapping(stalls, s), s)
		}
	}
	byThread := map[model.LaneID][]stall{}
	for _, st := range stalls {
		if st.call != nil {
			st.Lane = st.call.Lane
			byThread[st.Lane] = append(byThread[st.Lane], st)
		}
	}
	for i := range spans {
		if s := &spans[i]; takesTime(s.Kind) {
			cut(b, s, overlapping(byThread[s.Lane], s), isCall(s.Kind))
		}
	}
}

// takesTime reports whether a kind of host span would outrank a stall in a ledger.
func takesTime(k model.Kind) bool { return !k.OnDevice() && k < model.Profiler }

// maxPerSpan bounds the stalls that are cut out of one span, so that the work stays
// linear whatever a file holds. A real call has one at most, and an executor a few.
const maxPerSpan = 16

// overlapping returns the stalls that share some time with s.
func overlapping(stalls []stall, s *model.Span) []stall {
	stalls = stalls[sort.Search(len(stalls), func(i int) bool { return stalls[i].End > s.Start }):]
	n := 0
	for n < min(len(stalls), maxPerSpan) && stalls[n].Start < s.End {
		n++
	}
	return stalls[:n]
}

// claim makes call the call of those stalls that it covers.
func claim(stalls []stall, call *model.Span) {
	for i, st := range stalls {
		shared := min(st.End, call.End) - max(st.Start, call.Start)
		if float64(shared) >= minCover*float64(st.End-st.Start) {
			stalls[i].call = call
		}
	}
}

// cut cuts stalls out of s. Only the last piece of a call keeps its link, since its
// work is launched when that piece ends. Any other link says which step a thread
// works for, so every piece keeps it, and the stalls get it too.
func cut(b *model.Builder, s *model.Span, stalls []stall, isCall bool) {
	whole := *s
	for i, st := range stalls {
		piece := whole
		piece.Start = min(st.End, whole.End)
		if i+1 < len(stalls) {
			piece.End = stalls[i+1].Start
		}
		if isCall && i+1 < len(stalls) {
			piece.Link = 0
		}
		if !isCall && whole.Link != 0 {
			st.Link = whole.Link
		}
		b.Add(piece)
	}
	if len(stalls) > 0 {
		if s.End = max(s.Start, stalls[0].Start); isCall {
			s.Link = 0
		}
	}
}

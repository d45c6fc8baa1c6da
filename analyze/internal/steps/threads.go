package steps

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
)

// When several threads call a model at once, their work interleaves and the trace as
// a whole repeats badly, or at the wrong rate. This file looks at each thread alone.

// minCallersShare is the share of the work that the threads which repeat the same calls
// must do. Threads that each do a part of every step, as in a backward pass, stay below it.
const minCallersShare = 0.8

// repeatedOnThreads returns a marker for each call, if several threads make the same
// calls. Each runs from its first op to its last, as a server's thread waits in between.
// It may use the capacity of room, which must be enough for the timeline's ops.
func (t *Timeline) repeatedOnThreads(room sequence) (markers []marker) {
	threads, all := byThread(outermostOps(t.Timeline), len(t.Lanes), room)
	if all == 0 {
		threads, all = byThread(t.launches(), len(t.Lanes), newSequence(len(t.Issuers)))
	}
	if len(threads) < 2 || usesSeveralGPUs(t.AsRead) { // A thread for each GPU does a part of every step.
		return nil
	}
	waits := map[model.LaneID][]*model.Span{}
	for _, s := range hostWaits(t.Timeline) {
		lane := cmp.Or(t.Issuers[s.Link], s).Lane
		waits[lane] = append(waits[lane], s)
	}

	// A call is known by the digest of its ops. The threads come busiest first.
	var call uint64
	length, callers, covered := 0, 0, 0
	for i, q := range threads {
		lane := q.spans[0].Lane
		ends, own := callsOf(q, waits[lane])
		if n := len(ends); i == 0 && n > 1 {
			call, length = own, ends[n-1]-ends[n-2]
		} else if own != call {
			ends = lastCalls(q.symbols, call, length)
		}
		if len(ends) == 0 {
			continue
		}
		callers, covered = callers+1, covered+len(q.spans)
		for k := 1; k < len(ends); k++ {
			markers = append(markers, marker{Window: Window{q.spans[ends[k-1]+1].Start, q.spans[ends[k]].End}, lane: lane})
		}
	}
	if callers < 2 || len(markers) < minRepetitions || float64(covered) < minCallersShare*float64(all) {
		return nil
	}
	slices.SortStableFunc(markers, func(a, b marker) int { return cmp.Compare(a.Start, b.Start) })
	return markers
}

// callsOf cuts one thread's work as [cycle.ends] does, and returns the digest of a call.
// Work that does not repeat is one call, as where each request gets a thread of its own.
func callsOf(q sequence, waits []*model.Span) (ends []int, call uint64) {
	if l := findLoop(sequence{q.spans, renumbered(q.symbols)}, waits); len(l.ends) > 0 {
		return l.ends, digest(q.symbols[l.regular : l.regular+l.length])
	}
	if slices.Min(q.symbols) == slices.Max(q.symbols) {
		return nil, 0 // A pool's workers each run the same op over and over.
	}
	// Twice is too few for a loop, but the other threads will bear it out.
	if half := len(q.symbols) / 2; slices.Equal(q.symbols[:half], q.symbols[half:]) {
		return []int{-1, half - 1, 2*half - 1}, digest(q.symbols[:half])
	}
	return []int{-1, len(q.spans) - 1}, digest(q.symbols)
}

// lastCalls cuts a thread's work by the calls that another thread makes, from its end. It
// finds them where the thread's own make a longer or a shorter cycle, or follow a set-up.
func lastCalls(symbols []symbolID, call uint64, length int) (ends []int) {
	end := len(symbols)
	for ; length > 0 && end >= length && digest(symbols[end-length:end]) == call; end -= length {
		ends = append(ends, end-1)
	}
	if len(ends) == 0 {
		return nil
	}
	ends = append(ends, end-1)
	slices.Reverse(ends)
	return ends
}

// launches yields the calls that launched kernels, each under its kernel's name. They
// stand in for the ops of a trace that has none.
func (t *Timeline) launches() iter.Seq2[*model.Span, symbolID] {
	table, kernelOf := newSymbolTable(t.Timeline), make([]*model.Span, len(t.Issuers))
	for i := range t.Spans {
		if s := &t.Spans[i]; s.Kind.IsKernel() && kernelOf[s.Link] == nil {
			kernelOf[s.Link] = s
		}
	}
	return func(yield func(*model.Span, symbolID) bool) {
		for i := range t.Spans {
			if s := &t.Spans[i]; t.Issuers[s.Link] == s && kernelOf[s.Link] != nil && !yield(s, table.of(kernelOf[s.Link])) {
				return
			}
		}
	}
}

// byThread splits some spans by lane, the longest part first, and also returns their number. The
// parts use the capacity of room. There are none if all the spans are on one lane.
func byThread(spans iter.Seq2[*model.Span, symbolID], lanes int, room sequence) (threads []sequence, all int) {
	sizes := make([]int, lanes)
	for s := range spans {
		sizes[s.Lane]++
		all++
	}
	if all == 0 || slices.Contains(sizes, all) {
		return nil, all
	}
	index, used := make([]int, lanes), 0 // one more than an index into threads
	for s, name := range spans {
		if end := used + sizes[s.Lane]; index[s.Lane] == 0 {
			threads = append(threads, sequence{room.spans[used:used:end], room.symbols[used:used:end]})
			index[s.Lane], used = len(threads), end
		}
		threads[index[s.Lane]-1].add(s, name)
	}
	slices.SortStableFunc(threads, func(a, b sequence) int { return cmp.Compare(len(b.spans), len(a.spans)) })
	return threads, all
}

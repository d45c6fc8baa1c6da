package model

import (
	"slices"
	"sort"
)

const (
	// LongSpan is a duration that only a long trace bears out. A count of
	// microseconds that has wrapped at 32 bits is longer.
	LongSpan = 3600 * Second

	// minUptime is less than a clock that counts from boot reads when a model runs.
	minUptime = 60 * Second

	// No copy moves more bytes, and no op does more arithmetic.
	maxBytes = 1 << 44
	maxFLOPs = 1e16
)

// Strays returns a test for the spans whose times cannot be true, though each
// makes sense alone. One of them would stretch the trace. The spans are in order
// of Start, and there is at least one. docs/limits.md has the rules.
func Strays(spans []Span) func(Span) bool {
	test, _ := strays(spans)
	return test
}

// strays also reports whether the test can pass at all.
func strays(spans []Span) (test func(Span) bool, possible bool) {
	middle := spans[len(spans)/2].Start
	near := spans[sort.Search(len(spans), func(i int) bool { return spans[i].Start > middle || Near(spans[i].Start, middle) }):]
	near = near[:sort.Search(len(near), func(i int) bool { return near[i].Start > middle && !Near(near[i].Start, middle) })]

	// A clock that counts from boot or from the trace's start is near zero, which
	// is also the stamp of what was never timed. The others say where the trace lies.
	early := sort.Search(len(near), func(i int) bool { return near[i].Start > 0 })
	if 2*early > len(near) {
		early = 0
	}
	first, last, long := near[early].Start, near[early].Start, 0
	var pause Time // the longest, in which nothing goes on
	for i := early; i < len(near); i++ {
		s := &near[i]
		if pause = max(pause, s.Start-last); s.End-s.Start > LongSpan {
			long, last = long+1, max(last, s.Start)
		} else {
			last = max(last, s.End)
		}
	}
	length := last - first
	hasHost := slices.ContainsFunc(near, func(s Span) bool { return !s.Kind.OnDevice() })
	apart := func(s Span) bool {
		gap := first - s.End
		switch { // the first event may well be at zero, but work follows its launch
		case s.Start != 0:
		case !s.Kind.OnDevice() && s.End > 0:
			return gap > max(minUptime, 10*length)
		case !s.Kind.OnDevice() || !hasHost:
			return gap > max(Second, 10*length)
		}
		return gap > max(Millisecond/2, length/10, 2*pause)
	}
	for _, s := range slices.Backward(near[:early]) {
		if !apart(s) {
			first, pause = s.Start, max(pause, first-s.End)
		}
	}
	return func(s Span) bool {
		d := s.End - s.Start
		return !Near(s.Start, middle) || early > 0 && s.Start <= 0 && apart(s) ||
			d > LongSpan && d/1000 > length && 2*long <= len(near)
	}, len(near) < len(spans) || early > 0 || long > 0
}

// DropStrays removes the Strays from spans, and counts them.
func (l Losses) DropStrays(spans []Span) []Span {
	if len(spans) == 0 {
		return nil
	}
	isStray, possible := strays(spans)
	if !possible {
		return spans
	}
	kept := slices.DeleteFunc(spans, isStray)
	if n := len(spans) - len(kept); n > 0 {
		l[BadTime] += n
	}
	return kept
}

// dropAmounts clears what l says of size and arithmetic, where it cannot be true.
func (l Losses) dropAmounts(label *Label) {
	if uint64(label.Bytes) > maxBytes {
		label.Bytes = 0
		l[BadAmount]++
	}
	if uint64(label.FLOPs) > maxFLOPs {
		label.FLOPs = 0
		l[BadAmount]++
	}
}

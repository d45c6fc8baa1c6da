package model

import (
	"math"
	"slices"
	"sort"
)

// This file holds every rule by which a time or an amount is judged too implausible to
// keep. docs/limits.md lists the rules for users.

const (
	// MaxDuration bounds the length of a span and of a timeline. No real trace
	// comes near it, and it keeps sums of times far from overflow.
	MaxDuration = 30 * 24 * 3600 * Second

	// MaxPlausibleSpan is the longest span that is accepted without other evidence.
	// Longer ones usually come from a 32-bit microsecond counter that wrapped.
	MaxPlausibleSpan = 3600 * Second

	// minUptime is the least time that a machine is taken to be up before it runs a
	// model. So a clock that counts from boot reads more than this in any trace.
	minUptime = 60 * Second

	maxBytes = 1 << 44 // No real copy moves more bytes.
	maxFLOPs = 1e16    // No real op does more arithmetic.
)

// SameClock reports whether two instants are close enough to come from one clock.
func SameClock(a, b Time) bool {
	return uint64(max(a, b)-min(a, b)) <= uint64(MaxDuration)
}

// PlausibleDuration converts a count of units to a Time, for formats that give a duration
// without a start. It reports false for NaN, and for a duration that is negative or
// longer than MaxPlausibleSpan.
func PlausibleDuration(count float64, unit Time) (Time, bool) {
	t := math.Round(count * float64(unit))
	if !(t >= 0 && t <= float64(MaxPlausibleSpan)) {
		return 0, false
	}
	return Time(t), true
}

// Admit reports whether [start, end) can be a span, judged by itself. If it ends before
// it starts or lasts longer than MaxDuration, Admit counts it as lost.
func (l Losses) Admit(start, end Time) bool {
	switch d := end - start; {
	case end < start:
		l[BadSpan]++
	case d < 0 || d > MaxDuration: // A negative d has overflowed.
		l[BadTime]++
	default:
		return true
	}
	return false
}

// AdmitNonNegative is like Admit, for a format whose clocks never read less than zero.
func (l Losses) AdmitNonNegative(start, end Time) bool {
	if !l.Admit(start, end) {
		return false
	}
	if start < 0 {
		l[BadTime]++
	}
	return start >= 0
}

// DropImplausible removes the spans whose times cannot be true in the light of the other
// spans, and counts them as lost. A single such span would stretch the whole trace. The
// spans must be in order of Start, and are modified in place.
//
// GPU tracers give a start of zero to work that they could not time. If the reader can
// tell that some spans began later than that, it passes startsLater, which is asked about
// each span that starts at zero. Those spans go first, so that the rest are not judged
// by them. A reader that cannot tell passes nil.
func (l Losses) DropImplausible(spans []Span, startsLater func(Span) bool) []Span {
	before := len(spans)
	if startsLater != nil {
		spans = deleteAmongFirst(spans, CountEarly(spans), func(s Span) bool { return s.Start == 0 && startsLater(s) })
	}
	isOutlier, suspects := outlierTest(spans)
	spans = deleteAmongFirst(spans, suspects, isOutlier)
	if n := before - len(spans); n > 0 {
		l[BadTime] += n
	}
	return spans
}

// CountEarly returns how many of the ordered spans start at or before zero, as those that were never timed do.
func CountEarly(spans []Span) int {
	return sort.Search(len(spans), func(i int) bool { return spans[i].Start > 0 })
}

// deleteAmongFirst is slices.DeleteFunc for the first n spans only.
func deleteAmongFirst(spans []Span, n int, unwanted func(Span) bool) []Span {
	return slices.Delete(spans, len(slices.DeleteFunc(spans[:n], unwanted)), n)
}

// outlierTest returns a test for three sorts of outlier among the ordered spans:
//
//   - a span on another clock than the middle span;
//   - a span that starts at or before zero, and ends long before the rest begin;
//   - a span that is longer than MaxPlausibleSpan and dwarfs the rest of the trace.
//
// Only the given number of spans at the front can be outliers. Those are usually few or none,
// which saves a pass over the rest.
func outlierTest(spans []Span) (isOutlier func(Span) bool, suspects int) {
	if len(spans) == 0 {
		return nil, 0
	}
	middle := spans[len(spans)/2].Start
	onClock := spans[sort.Search(len(spans), func(i int) bool { return spans[i].Start > middle || SameClock(spans[i].Start, middle) }):]
	onClock = onClock[:sort.Search(len(onClock), func(i int) bool { return onClock[i].Start > middle && !SameClock(onClock[i].Start, middle) })]

	// A start of zero or less may be true, on a clock that counts from the trace's start,
	// or may mean that the span was never timed. So the later spans decide where the trace
	// lies. If most spans start that early, the clock is taken as it is.
	early := CountEarly(onClock)
	if 2*early > len(onClock) {
		early = 0
	}
	first, last := onClock[early].Start, onClock[early].Start
	var longestPause Time // the longest stretch in which no span goes on
	overlong := 0
	for i := early; i < len(onClock); i++ {
		s := &onClock[i]
		if longestPause = max(longestPause, s.Start-last); s.End-s.Start > MaxPlausibleSpan {
			overlong, last = overlong+1, max(last, s.Start)
		} else {
			last = max(last, s.End)
		}
	}
	if suspects = early; len(onClock) < len(spans) || overlong > 0 {
		suspects = len(spans)
	}
	if suspects == 0 {
		return nil, 0
	}

	length := last - first
	hasHost := slices.ContainsFunc(onClock, func(s Span) bool { return !s.Kind.OnDevice() })
	// A trace's first event often starts at exactly zero, so it is allowed a wide gap. But
	// device work follows its launch, and so cannot come first if the host was traced.
	isolated := func(s Span) bool {
		gap := first - s.End
		switch {
		case s.Start != 0:
		case !s.Kind.OnDevice() && s.End > 0:
			return gap > max(minUptime, 10*length)
		case !s.Kind.OnDevice() || !hasHost:
			return gap > max(Second, 10*length)
		}
		return gap > max(Millisecond/2, length/10, 2*longestPause)
	}
	// Each early span that is not isolated extends the trace backwards.
	for _, s := range slices.Backward(onClock[:early]) {
		if !isolated(s) {
			first, longestPause = s.Start, max(longestPause, first-s.End)
		}
	}
	return func(s Span) bool {
		d := s.End - s.Start
		return !SameClock(s.Start, middle) ||
			early > 0 && s.Start <= 0 && isolated(s) ||
			d > MaxPlausibleSpan && d/1000 > length && 2*overlong <= len(onClock)
	}, suspects
}

// dropImplausibleAmounts clears a count of bytes or FLOPs that is negative or too large
// to be true, and counts it as lost.
func (l Losses) dropImplausibleAmounts(label *Label) {
	if uint64(label.Bytes) > maxBytes {
		label.Bytes = 0
		l[BadAmount]++
	}
	if uint64(label.FLOPs) > maxFLOPs {
		label.FLOPs = 0
		l[BadAmount]++
	}
}

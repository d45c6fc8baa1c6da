package analyze

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
)

const (
	// setupStall is how long one dispatch must leave the device empty to count
	// as set-up. Launches take microseconds; compiling and tuning take milliseconds.
	setupStall = model.Millisecond

	// backlogWait is the launch latency that an empty device cannot explain.
	backlogWait = model.Millisecond
)

// A claim says that a row applies during [start, end).
type claim struct {
	start, end model.Time
	label      model.LabelID
	row        row
}

// A window is the time [start, end).
type window struct{ start, end model.Time }

func (w window) length() model.Time { return w.end - w.start }

// claims is all that applies in some time, by start. Spans serve as their own
// claims, since a copy of them would double the memory.
type claims struct {
	spans   []model.Span
	derived []claim // what follows from several spans
	cpuOnly bool
}

const never = model.Time(math.MaxInt64)

// nextStart returns when the first claim starts, or never.
func (cs *claims) nextStart() model.Time {
	for len(cs.spans) > 0 && cs.spans[0].Kind >= model.Scope {
		cs.spans = cs.spans[1:]
	}
	start := never
	if len(cs.spans) > 0 {
		start = cs.spans[0].Start
	}
	if len(cs.derived) > 0 {
		start = min(start, cs.derived[0].start)
	}
	return start
}

// skipEnded drops the first claims, for as long as they have ended by now.
func (cs *claims) skipEnded(now model.Time) {
	i, j := 0, 0
	for i < len(cs.spans) && (cs.spans[i].End <= now || cs.spans[i].Kind >= model.Scope) {
		i++
	}
	for j < len(cs.derived) && cs.derived[j].end <= now {
		j++
	}
	cs.spans, cs.derived = cs.spans[i:], cs.derived[j:]
}

// take removes the first claim, whose start nextStart has just returned.
func (cs *claims) take(start model.Time) (c claim) {
	if len(cs.spans) == 0 || cs.spans[0].Start != start {
		c, cs.derived = cs.derived[0], cs.derived[1:]
		return c
	}
	s := &cs.spans[0]
	cs.spans = cs.spans[1:]
	return claim{s.Start, s.End, s.Label, claimedRow(s.Kind, cs.cpuOnly)}
}

// during returns the claims that start in w.
func (cs claims) during(w window) claims {
	from := func(t model.Time) int {
		return sort.Search(len(cs.derived), func(i int) bool { return cs.derived[i].start >= t })
	}
	return claims{spansDuring(cs.spans, w), cs.derived[from(w.start):from(w.end)], cs.cpuOnly}
}

// spansDuring returns the ordered spans that start in w.
func spansDuring(spans []model.Span, w window) []model.Span {
	from := func(t model.Time) int {
		return sort.Search(len(spans), func(i int) bool { return spans[i].Start >= t })
	}
	return spans[from(w.start):from(w.end)]
}

// claimsOf returns all that applies in t. Time before coldEnd belongs to
// warm-up or first steps.
func claimsOf(t *model.Timeline, issued model.Issuers, coldEnd model.Time) claims {
	derived := make([]claim, 0, len(issued))
	firstWork, backlogStart := never, never
	for i := range t.Spans {
		s := &t.Spans[i]
		if !s.Kind.OnDevice() {
			continue
		}
		firstWork = min(firstWork, s.Start)
		if by := issued[s.Link]; by != nil && by.Kind < model.Scope && by.End < s.Start {
			derived = append(derived, claim{by.End, s.Start, s.Label, launchLatency})
			if firstWork-by.End > backlogWait {
				backlogStart = min(backlogStart, by.End)
			}
		}
	}
	backlog := window{firstWork, firstWork}
	if backlogStart < firstWork {
		backlog.start = backlogStart
		derived = append(derived, claim{backlog.start, backlog.end, 0, unresolved})
	}
	// Without kernels on a shared clock, nothing says that the device was empty.
	if t.GPU == model.GPUSeen {
		derived = append(derived, setupClaims(t, backlog, coldEnd)...)
	}
	if byStart := func(a, b claim) int { return cmp.Compare(a.start, b.start) }; !slices.IsSortedFunc(derived, byStart) {
		slices.SortStableFunc(derived, byStart)
	}
	return claims{t.Spans, derived, t.GPU == model.NoGPU}
}

// setupClaims finds where a dispatch before coldEnd leaves the device empty for long.
func setupClaims(t *model.Timeline, backlog window, coldEnd model.Time) (found []claim) {
	stalls := longStalls(t, backlog, coldEnd)
	for i := 0; i < len(t.Spans) && t.Spans[i].Start < coldEnd; i++ {
		s := &t.Spans[i]
		if s.Kind != model.Dispatch && s.Kind != model.LaunchCall {
			continue
		}
		first := sort.Search(len(stalls), func(i int) bool { return stalls[i].end > s.Start })
		for _, stall := range stalls[first:] {
			if stall.start >= s.End {
				break
			}
			if w := (window{max(stall.start, s.Start), min(stall.end, s.End)}); w.length() > setupStall {
				found = append(found, claim{w.start, w.end, s.Label, hostSetup})
			}
		}
	}
	return found
}

// longStalls lists the times before coldEnd when the device is known to be
// empty for over setupStall. The backlog ends as the first device work starts.
func longStalls(t *model.Timeline, backlog window, coldEnd model.Time) (stalls []window) {
	free := t.Spans[0].Start
	busy := func(w window) {
		if stall := (window{free, min(w.start, coldEnd)}); stall.length() > setupStall {
			stalls = append(stalls, stall)
		}
		free = max(free, w.end)
	}
	busy(backlog)
	for i := 0; i < len(t.Spans) && t.Spans[i].Start < coldEnd; i++ {
		if s := &t.Spans[i]; s.Kind.OnDevice() {
			busy(window{s.Start, s.End})
		}
	}
	busy(window{coldEnd, coldEnd})
	return stalls
}

package activity

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
)

// minEntryShare is the share of all work that the calls of one function must contain to
// count as the steps. A smaller share suggests that a step consists of several calls, or
// that a call returns before its work has begun.
const minEntryShare = 0.8

// preferServingSteps makes the markers that name their kind of step, if there are any,
// the only ones. A server's profiler steps are as long as its user chose, and mix kinds.
func (l *Log) preferServingSteps() {
	hasKind := func(s span) bool { return s.Kind == model.Marker && l.b.Labels[s.Label].Type != "" }
	if !l.hasServingSteps || !l.some(hasKind) {
		return
	}
	for i, s := range l.spans {
		if s.Kind == model.Marker && !hasKind(s) {
			l.spans[i].Kind = model.Scope
		}
	}
}

// markSteps finds the steps of a trace that has no markers. Of the functions that have
// Entry spans it picks the one whose calls contain the most work, and makes those calls
// the markers if they contain enough. Calls that overlap on different threads are
// separate steps. A call that lies inside another on the same thread is a part of it.
func (l *Log) markSteps(issuers model.Issuers) {
	if l.some(func(s span) bool { return s.Kind == model.Marker }) || !l.some(func(s span) bool { return s.Role == Entry }) {
		return
	}
	type function struct {
		calls        []*span
		lastOn       map[model.LaneID]*span // the latest call on each thread
		end          model.Time             // the latest end of any call
		work, length model.Time             // those of the time that any call covers
	}
	workBy, total := l.cumulativeWork(issuers)
	functions := map[string]*function{}
	for i := range l.spans {
		s := &l.spans[i]
		if s.Role != Entry {
			continue
		}
		name := l.b.Labels[s.Label].Name
		if functions[name] == nil {
			functions[name] = &function{lastOn: map[model.LaneID]*span{}, end: s.Start - 1}
		}
		f := functions[name]
		if last := f.lastOn[s.Lane]; last != nil && s.End <= last.End || worksForAnother(s, issuers) {
			continue
		}
		f.calls, f.lastOn[s.Lane] = append(f.calls, s), s
		if s.End > f.end {
			from := max(s.Start, f.end+1)
			f.work += workBy(s.End) - workBy(from-1)
			f.length += s.End - from
			f.end = s.End
		}
	}
	best := functions[slices.MaxFunc(slices.Sorted(maps.Keys(functions)), func(a, b string) int {
		return cmp.Or(cmp.Compare(functions[a].work, functions[b].work), cmp.Compare(functions[a].length, functions[b].length))
	})]
	if float64(best.work) >= minEntryShare*float64(total) {
		for _, s := range best.calls {
			s.Kind = model.Marker
		}
	}
}

// worksForAnother reports whether the call s is linked to an earlier call on another
// thread, and so is a part of that one.
func worksForAnother(s *span, issuers model.Issuers) bool {
	call := issuers[s.Link]
	return call != nil && call.Role == Entry && call.Lane != s.Lane
}

// cumulativeWork returns a function that gives the total duration of the work up to an
// instant, and the total of all work. Device work counts from its launch. If the GPU's
// work was not seen, ops on the CPU count too, from their end.
func (l *Log) cumulativeWork(issuers model.Issuers) (by func(model.Time) model.Time, total model.Time) {
	type point struct{ at, sum model.Time }
	var points []point
	for _, s := range l.spans {
		if s.Kind.OnDevice() {
			points = append(points, point{launchTime(s, issuers), s.End - s.Start})
		} else if s.Kind == model.HostOp && l.b.GPU != model.GPUSeen {
			points = append(points, point{s.End, s.End - s.Start})
		}
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.at, b.at) })
	for i := range points {
		total += points[i].sum
		points[i].sum = total
	}
	return func(t model.Time) model.Time {
		if i := sort.Search(len(points), func(i int) bool { return points[i].at > t }); i > 0 {
			return points[i-1].sum
		}
		return 0
	}, total
}

// launchTime returns when the device work s was issued or, if that is unknown, when it
// began.
func launchTime(s span, issuers model.Issuers) model.Time {
	if call := issuers[s.Link]; call != nil {
		return call.Start
	}
	return s.Start
}

package steps

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// This file picks the spans that mark steps, from among those that the trace or the user names.

// A marker is the time that one thread spends in a step. The step itself lasts
// until the device work that was launched in that time has ended too.
type marker struct {
	Window
	lane  model.LaneID
	label model.LabelID // 0 if the step was found by repetition
	// async is set if its lane has several requests open at once, as an event loop does.
	// The lane then does not say whose its spans are.
	async bool
}

// matching returns the outermost host spans whose name matches pattern.
func matching(t *model.Timeline, pattern *regexp.Regexp) []marker {
	matches := make([]bool, len(t.Labels))
	for i, l := range t.Labels {
		matches[i] = l.Name != "" && pattern.MatchString(l.Name)
	}
	return outermost(t, func(s *model.Span) bool {
		return matches[s.Label] && !s.Kind.OnDevice() && s.End > s.Start
	})
}

// outermost returns the spans that match, except those that are parts of another that does.
func outermost(t *model.Timeline, match func(*model.Span) bool) (found []marker) {
	all := slices.Concat(lists.InParts(t.Spans, model.MinSpansPerWorker, func(part []model.Span) (matched []marker) {
		for i := range part {
			if s := &part[i]; match(s) {
				matched = append(matched, marker{Window: Window{s.Start, s.End}, lane: s.Lane, label: s.Label})
			}
		}
		return matched
	})...)
	async, openUntil := asyncLanes(all), map[model.LaneID]model.Time{}
	found = all[:0]
	for _, m := range all {
		m.async = async[m.lane]
		if end, seen := openUntil[m.lane]; !seen || m.End > end || m.async {
			found, openUntil[m.lane] = append(found, m), max(end, m.End)
		}
	}
	if len(openUntil) > 1 {
		return withoutParts(t, found)
	}
	return found
}

// A thread's own spans nest. A lane is taken for that of an event loop if over
// minAsyncShare of its markers lie that far inside an earlier one, and end after it.
const minAsyncShare = 0.1

func asyncLanes(markers []marker) map[model.LaneID]bool {
	type count struct {
		all, crossing int
		end           model.Time
	}
	counts, async := map[model.LaneID]count{}, map[model.LaneID]bool{}
	for _, m := range markers {
		c := counts[m.lane]
		if inside := stats.Share(c.end-m.Start, m.Length()); c.all > 0 && inside > minAsyncShare && m.End > c.end {
			c.crossing++
		}
		counts[m.lane] = count{c.all + 1, c.crossing, max(c.end, m.End)}
	}
	for lane, c := range counts {
		async[lane] = c.crossing > 1 && float64(c.crossing) > minAsyncShare*float64(c.all)
	}
	return async
}

// withoutParts drops the markers that other threads record for a part of a step. A
// short step may well lie inside another thread's long one, so a name is only taken
// for that of a part if all its markers lie inside those of other names.
func withoutParts(t *model.Timeline, markers []marker) []marker {
	name := func(m marker) string { return withoutNumbers(t.Labels[m.label].Name) }
	standsAlone := map[string]bool{}
	var outer marker // the one that ends last, so far
	for i, m := range markers {
		if i == 0 || m.End > outer.End {
			outer = m
		}
		if name(m) == name(outer) || t.Labels[m.label].Type != "" {
			standsAlone[name(m)] = true
		}
	}
	return slices.DeleteFunc(markers, func(m marker) bool { return !standsAlone[name(m)] })
}

// withoutNumbers returns what the names of one series of markers have in common, such as "train" of "train 12".
func withoutNumbers(name string) string {
	return strings.Trim(strings.Join(strings.FieldsFunc(name, unicode.IsDigit), ""), " #_-:")
}

// Marker returns the time in which the host ran a step. The step itself may start later and end
// later, since it follows the previous step's device work and includes its own. For a step that
// has no marker, it is the step's own window.
func (s *Step) Marker() Window { return s.marker.Window }

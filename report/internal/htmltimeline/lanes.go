package htmltimeline

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
)

// spansOf returns the spans that start in step or reach into it. It seeks them once, however often they are read.
func spansOf(step drilldown.Step) iter.Seq[model.Span] {
	all := step.Timeline.Spans
	firstFrom := func(t model.Time) int { return sort.Search(len(all), func(i int) bool { return all[i].Start >= t }) }
	first, end := firstFrom(step.Start), firstFrom(step.End)
	var reaching []model.Span
	for i := range all[:first] {
		if all[i].End > step.Start {
			reaching = append(reaching, all[i])
		}
	}
	return func(yield func(model.Span) bool) {
		for _, spans := range [][]model.Span{reaching, all[first:end]} {
			for _, s := range spans {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// chooseLanes returns the busiest lanes of a step, those of devices first.
// Devices and the host each get at least half of the room, if they need it.
func (t *Timeline) chooseLanes(spans iter.Seq[model.Span], most int) []model.LaneID {
	step, lanes := t.Step, t.Step.Timeline.Lanes
	work, used := make([]model.Time, len(lanes)), make([]bool, len(lanes))
	for s := range spans {
		if used[s.Lane] = true; s.Kind < model.Call {
			work[s.Lane] += min(s.End, step.End) - max(s.Start, step.Start)
		}
	}
	var devices, hosts []model.LaneID
	for id, lane := range lanes {
		if used[id] && lane.Device == model.Host {
			hosts = append(hosts, model.LaneID(id))
		} else if used[id] {
			devices = append(devices, model.LaneID(id))
		}
	}
	busiest := func(ids []model.LaneID, n int) []model.LaneID {
		slices.SortFunc(ids, func(a, b model.LaneID) int {
			return cmp.Or(cmp.Compare(work[b], work[a]), cmp.Compare(lanes[a].Device, lanes[b].Device), strings.Compare(lanes[a].Name, lanes[b].Name))
		})
		return ids[:min(n, len(ids))]
	}
	shown := busiest(devices, max(most/2, most-len(hosts)))
	shown = slices.Concat(shown, busiest(hosts, most-len(shown)))
	t.LanesLeftOut = len(devices) + len(hosts) - len(shown)
	return shown
}

func laneName(l model.Lane) string {
	switch {
	case l.Device != model.Host:
		return strings.TrimSuffix(fmt.Sprintf("GPU %d · %s", l.Device, l.Name), " · ")
	case strings.ContainsFunc(l.Name, unicode.IsLetter):
		return l.Name
	}
	return strings.TrimSuffix("host · "+l.Name, " · ")
}

package analyze

import (
	"regexp"
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
)

// How steps were found: the values of Analysis.StepsFrom.
const (
	fromWhole      = "whole trace"
	fromPattern    = "pattern"
	fromMarkers    = "markers"
	fromRepetition = "repetition"
	fromIterations = "iterations"
)

// findSteps returns t's steps, in order and without overlap. It returns none
// only if opts.Step matches nothing.
func findSteps(t *model.Timeline, issued model.Issuers, opts Options) (steps []window, from string) {
	switch {
	case opts.Whole:
	case opts.Step != nil:
		return withDeviceWork(t, issued, matching(t, opts.Step)), fromPattern
	default:
		if markers := outermost(t, func(s *model.Span) bool { return s.Kind == model.Marker }); len(markers) > 0 {
			return withDeviceWork(t, issued, markers), fromMarkers
		}
		if steps := repeatedSteps(t); len(steps) > 0 {
			return steps, fromRepetition
		}
	}
	return []window{extent(t)}, fromWhole
}

// extent covers all that t records, but for the tracer's own work.
func extent(t *model.Timeline) window {
	var w window
	found := false
	for i := range t.Spans {
		if s := &t.Spans[i]; s.Kind != model.Profiler {
			if !found {
				w, found = window{s.Start, s.End}, true
			}
			w.end = max(w.end, s.End)
		}
	}
	return w
}

// matching returns the host spans whose name matches pattern.
func matching(t *model.Timeline, pattern *regexp.Regexp) []window {
	matches := make([]bool, len(t.Labels))
	for i, l := range t.Labels {
		matches[i] = l.Name != "" && pattern.MatchString(l.Name)
	}
	return outermost(t, func(s *model.Span) bool {
		return matches[s.Label] && !s.Kind.OnDevice() && s.End > s.Start
	})
}

// outermost returns the spans that pass, less those inside another that does.
func outermost(t *model.Timeline, pass func(*model.Span) bool) (found []window) {
	for i := range t.Spans {
		if s := &t.Spans[i]; pass(s) && (len(found) == 0 || s.End > found[len(found)-1].end) {
			found = append(found, window{s.Start, s.End})
		}
	}
	return found
}

// withDeviceWork stretches each marker to the end of the device work that was
// launched in it, and starts the next step no earlier. Work with no known
// launch belongs to the step that it starts in.
func withDeviceWork(t *model.Timeline, issued model.Issuers, markers []window) []window {
	steps, k := slices.Clone(markers), -1
	for i := range t.Spans {
		s := &t.Spans[i]
		if !s.Kind.OnDevice() {
			continue
		}
		at := s.Start
		if by := issued[s.Link]; by != nil {
			at = by.Start
		}
		if k < 0 || at < markers[k].start || k+1 < len(markers) && at >= markers[k+1].start {
			k = sort.Search(len(markers), func(k int) bool { return markers[k].start > at }) - 1
		}
		if k >= 0 && at <= markers[k].end {
			steps[k].end = max(steps[k].end, s.End)
		}
	}
	for k := 1; k < len(steps); k++ {
		steps[k].start = max(steps[k].start, steps[k-1].end)
		steps[k].end = max(steps[k].end, steps[k].start)
	}
	return steps
}

// warmupSteps counts the leading steps that each last over twice the median
// of the later half.
func warmupSteps(steps []*step) int {
	limit := 2 * median(each(steps[len(steps)/2:], (*step).length))
	n := 0
	for n < len(steps)-1 && steps[n].length() > limit {
		n++
	}
	return n
}

// endsInStub reports whether the last step was cut short when tracing stopped:
// it lasts under half as long as the others, and runs under half as many ops.
// Length alone would mistake the one warm step after a cold one.
func endsInStub(steps []*step) bool {
	if len(steps) < 2 {
		return false
	}
	others, last := steps[:len(steps)-1], steps[len(steps)-1]
	return 2*last.length() < median(each(others, (*step).length)) &&
		2*last.distinctOps() < median(each(others, (*step).distinctOps))
}

// blindTail counts the last steps that dispatch work but show no kernel, after
// one that does: the GPU's tracer stopped, or filled its buffer, before them.
func blindTail(steps []*step) int {
	has := func(s *step, is func(model.Kind) bool) bool {
		return slices.ContainsFunc(s.spans(), func(span model.Span) bool { return is(span.Kind) })
	}
	for i, s := range slices.Backward(steps) {
		if has(s, model.Kind.IsKernel) {
			return len(steps) - 1 - i
		}
		if !has(s, func(k model.Kind) bool { return k == model.Dispatch || k == model.LaunchCall }) {
			break
		}
	}
	return 0
}

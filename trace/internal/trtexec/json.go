package trtexec

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/durations"
)

// Times reads the file of --exportTimes, which is an array with an element for each
// query.
var Times = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool { return e.Phase == "" && gjson.Get(e.Raw(), "computeMs").Exists() },
	Start:        func(run *model.Run) chrome.Consumer { return &times{run: run} },
}

// Profile reads the file of --exportProfile, which is an array with an element for each
// layer.
var Profile = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool { return e.Phase == "" && gjson.Get(e.Raw(), "averageMs").Exists() },
	Start:        func(run *model.Run) chrome.Consumer { return &profile{run: run} },
}

// millis parses a duration in milliseconds, and reports whether it is plausible.
func millis(text string) (model.Time, bool) {
	ms, err := strconv.ParseFloat(text, 64)
	t, ok := model.PlausibleDuration(ms, model.Millisecond)
	return t, ok && err == nil
}

// times is the consumer for Times.
type times struct {
	run     *model.Run
	queries []query
	undated bool // whether a query lacks a plausible start time
}

func (t *times) Event(e *chrome.Event) {
	fields, valid := gjson.Parse(e.Raw()).Map(), true
	// field reads the first of the named fields that is present. TensorRT 7 uses other
	// names for the copies.
	field := func(names ...string) model.Time {
		for _, name := range names {
			if value, ok := fields[name]; ok {
				d, ok := millis(value.String())
				valid = valid && ok
				return d
			}
		}
		return 0
	}
	q := query{latency: field("latencyMs"), compute: field("computeMs"), h2d: field("h2dMs", "inMs"), d2h: field("d2hMs", "outMs")}
	// The parts should add up to the latency, so a far larger sum means that a figure is
	// wrong.
	if !valid || !fields["computeMs"].Exists() || q.latency > 0 && q.compute+q.h2d+q.d2h > 2*q.latency {
		t.run.Losses[model.BadTime]++
		return
	}
	q.enqueue, _ = model.PlausibleDuration(fields["endEnqMs"].Float()-fields["startEnqMs"].Float(), model.Millisecond)
	ms, err := strconv.ParseFloat(fields["startComputeMs"].String(), 64)
	if start := math.Round(ms * float64(model.Millisecond)); err == nil && math.Abs(start) <= float64(model.MaxDuration/2) {
		q.computeStart = model.Time(start)
	} else {
		t.undated = true
	}
	t.queries = append(t.queries, q)
}

func (t *times) Finish(f *chrome.File) error {
	if f.Unclosed { // trtexec always closes the array.
		t.run.Losses[model.CutShort]++
	}
	t.run.Format = "trtexec-times"
	if t.undated || len(t.queries) == 0 {
		return buildQueries(t.run, t.queries, settings{}, "")
	}
	slices.SortStableFunc(t.queries, func(a, b query) int { return cmp.Compare(a.computeStart, b.computeStart) })
	if last := len(t.queries) - 1; last > 0 && t.queries[0].computeStart == t.queries[last].computeStart {
		return buildQueries(t.run, t.queries, settings{}, "") // One start for all of them is only a placeholder.
	}
	return buildSchedule(t.run, t.queries)
}

// profile is the consumer for Profile.
type profile struct {
	run      *model.Run
	layers   []durations.Part
	percents []float64 // one for each layer
	decimals int       // the most decimals that a percentage has
}

func (p *profile) Event(e *chrome.Event) {
	value := gjson.Get(e.Raw(), "averageMs")
	if mean, ok := millis(value.String()); ok {
		percent := gjson.Get(e.Raw(), "percentage")
		_, fraction, _ := strings.Cut(percent.Raw, ".")
		p.layers = append(p.layers, layer(strings.Clone(e.Name), mean))
		p.percents, p.decimals = append(p.percents, percent.Float()), max(p.decimals, len(fraction))
	} else if !gjson.Get(e.Raw(), "count").Exists() { // The first element holds only the number of queries.
		p.run.Losses[model.BadTime]++
	}
}

func (p *profile) Finish(f *chrome.File) error {
	if f.Truncated || f.Unclosed {
		return f.TruncatedError("some of the engine's layers may be missing")
	}
	p.run.Format = "trtexec-profile"
	total := impliedTotal(p.layers, p.percents)
	// Each percentage may be off by half of its last digit.
	points := float64(len(p.layers)) * 0.5 * math.Pow10(-p.decimals)
	return buildLayers(p.run, p.layers, total, model.Time(points/100*float64(total)))
}

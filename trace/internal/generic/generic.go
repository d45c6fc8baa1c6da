// Package generic reads a Chrome trace from an unknown program. Nothing says what its
// spans mean, so the innermost ones count as compute and those around them as host time.
package generic

import (
	"iter"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
)

const caveat = "The trace's producer is unknown, and so is what its spans mean. " +
	"The innermost ones count as compute, and the rest of those around them as host time."

// Producer accepts any file that has trace events, so it must be tried last.
var Producer = chrome.Producer{
	MatchesFile: func(_ *chrome.File, events iter.Seq[*chrome.Event]) bool {
		for e := range events {
			if e.Phase != "" {
				return true
			}
		}
		return false
	},
	Start: func(run *model.Run) chrome.Consumer {
		losses := model.Losses{}
		r := &reader{run: run, b: model.NewBuilder(losses), labels: map[string]model.LabelID{}}
		r.Spans = chrome.Spans{Losses: losses, Keep: r.keep}
		return r
	},
	Tentative: true,
}

// A reader is the consumer for Producer.
type reader struct {
	chrome.Spans
	run    *model.Run
	b      *model.Builder
	labels map[string]model.LabelID
}

// keep adds s as an op on the CPU, unless it is empty.
func (r *reader) keep(s chrome.Span) {
	if s.Start == s.End {
		return
	}
	label, ok := r.labels[s.Name]
	if !ok {
		label = r.b.Label(model.Label{Name: s.Name, Op: s.Name})
		r.labels[r.b.Labels[label].Name] = label
	}
	r.b.Add(model.Span{Start: s.Start, End: s.End, Kind: model.HostOp, Label: label, Lane: r.b.Lane(model.Lane{Name: s.Thread, Device: model.Host})})
}

func (r *reader) Finish(*chrome.File) error {
	r.Spans.Finish()
	r.run.Format = "chrome"
	t, err := r.b.Finish()
	for loss, n := range r.Losses {
		r.run.Losses[loss] += n
	}
	if err != nil {
		return err
	}
	t.Coverage = model.Coverage{Tracer: "Chrome trace", Caveat: caveat, WholeMicros: true, Basis: [model.NumBuckets]model.Basis{
		model.Compute: model.Estimated, model.HostTime: model.Estimated, model.Idle: model.Estimated,
		model.Memcpy: model.Unrecorded, model.Launch: model.Unrecorded,
	}}
	// A span that contains the next one on its lane is not innermost, so it becomes a
	// call.
	previous := make([]*model.Span, len(t.Lanes))
	for i := range t.Spans {
		s := &t.Spans[i]
		if outer := previous[s.Lane]; outer != nil && s.End <= outer.End {
			outer.Kind = model.Call
		}
		previous[s.Lane] = s
		t.WholeMicros = t.WholeMicros && (s.End-s.Start)%model.Microsecond == 0
	}
	r.run.Timelines = append(r.run.Timelines, t)
	return nil
}

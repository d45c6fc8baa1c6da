// Package reimport reads a trace that tracegap itself exported for Perfetto.
//
// It reads only the spans, and skips the tracks that show the ledger. The steps and
// buckets are therefore worked out again, under whatever options are given.
package reimport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/perfetto"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/chrome"
)

var lossUnknownSpan = model.Loss{Name: "unknown_span", Meaning: "event dropped: the export does not say what it is, or on which track"}

// Producer reads the output of tracegap export, which it recognises by the header event.
var Producer = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool { return e.Phase == "M" && e.Name == perfetto.HeaderEvent },
	Start: func(run *model.Run) chrome.Consumer {
		return &reader{run: run, lanes: map[string]model.Lane{}, costs: map[model.Cost]*model.Cost{}}
	},
}

// A reader is the consumer for Producer.
type reader struct {
	run       *model.Run
	timelines []timeline
	lanes     map[string]model.Lane // by tid
	costs     map[model.Cost]*model.Cost
	err       error // the first error, after which events are ignored
}

// A timeline is one of the export's timelines while it is being read.
type timeline struct {
	*model.Builder
	links map[int64]model.LinkID // by the file's own link numbers, which may be of any size
}

func (r *reader) Event(e *chrome.Event) {
	switch {
	case r.err != nil:
	case e.Phase == "X" && e.Category == perfetto.SpanCategory:
		r.span(e)
	case e.Phase != "M":
	case e.Name == perfetto.HeaderEvent:
		r.err = decode(e, r.header)
	case e.Name == perfetto.TimelineEvent:
		r.err = decode(e, r.timeline)
	case e.Name == perfetto.TrackEvent:
		r.err = decode(e, func(t perfetto.Track) error { r.track(e.TID, t); return nil })
	}
}

// decode unmarshals the args of a metadata event, and passes them to use.
func decode[T any](e *chrome.Event, use func(T) error) error {
	var args T
	if err := json.Unmarshal([]byte(e.Args().Raw), &args); err != nil {
		return fmt.Errorf("the export's %s event is damaged: %w", e.Name, err)
	}
	return use(args)
}

func (r *reader) header(h perfetto.Header) error {
	switch {
	case h.Version != perfetto.Version:
		return fmt.Errorf("it is an export of version %d, and this tracegap reads version %d", h.Version, perfetto.Version)
	case h.Holds == perfetto.OneBundle:
		return errors.New("it is the export of a bundle, and lacks the untraced calls that give the latency; use the bundle itself")
	case h.Holds != perfetto.OneTrace || len(r.timelines) > 0:
		return errors.New("it is an export of two runs; use the traces themselves, or export each alone")
	}
	r.run.Rank, r.run.GPUName = h.Rank, h.GPUName
	for _, l := range h.Losses {
		if l.Count > 0 {
			r.run.Losses[model.Loss{Name: l.Name, Meaning: l.Meaning}] += l.Count
		}
	}
	return nil
}

func (r *reader) timeline(t perfetto.Timeline) error {
	damaged := fmt.Errorf("the export's timeline %d is damaged", t.Index)
	gpu := slices.Index(perfetto.GPUs[:], t.GPU)
	if t.Index != len(r.timelines) || gpu < 0 || len(t.Basis) != int(model.NumBuckets) || t.ClockUncertainty < 0 || t.ClockUncertainty > int64(model.MaxDuration) {
		return damaged
	}
	b := model.NewBuilder(r.run.Losses)
	b.Coverage = model.Coverage{Tracer: t.Tracer, GPU: model.GPU(gpu), GPUUnused: t.GPUUnused, WholeMicros: t.WholeMicros, Coarse: t.Coarse, Caveat: t.Caveat}
	b.DeviceUnknown = t.DeviceUnknown
	b.Runtime = cmp.Or(runtimes.Name(t.Runtime), runtimes.OfTracer(t.Tracer))
	b.GPUModel = model.GPUModel{Name: t.GPUModel, Processors: t.GPUProcessors}
	b.ClockUncertainty = model.Time(t.ClockUncertainty)
	b.ClockOffset, b.Throughput, b.Origin = model.Time(t.ClockOffset), max(t.Throughput, 0), model.Time(t.Origin)
	for bucket, name := range t.Basis {
		basis := slices.Index([]string{model.Measured.String(), model.Estimated.String(), model.Unrecorded.String()}, name)
		if basis < 0 {
			return damaged
		}
		b.Basis[bucket] = model.Basis(basis)
	}
	r.timelines = append(r.timelines, timeline{b, map[int64]model.LinkID{0: 0}})
	return nil
}

// track records the lane that a track shows. The ledger's tracks have none.
func (r *reader) track(tid string, t perfetto.Track) {
	if t.Lane == nil {
		return
	}
	lane := model.Lane{Name: *t.Lane, Device: model.Host, DeviceClock: t.DeviceClock}
	if t.Device != nil {
		lane.Device = *t.Device
	}
	r.lanes[strings.Clone(tid)] = lane
}

// span adds a span. It reads the fields of a perfetto.Span one by one, because
// encoding/json is too slow for millions of them.
func (r *reader) span(e *chrome.Event) {
	label, kind := model.Label{Name: e.Name}, -1
	var index, link int64
	e.Args().ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "kind":
			kind = slices.Index(perfetto.Kinds[:], value.Str)
		case "name":
			label.Name = value.Str
		case "op":
			label.Op = value.Str
		case "type":
			label.Type = value.Str
		case "inputs":
			label.Inputs = value.Str
		case "bytes":
			label.Bytes = value.Int()
		case "flops":
			label.FLOPs = value.Int()
		case "cost":
			label.Cost = r.cost(value)
		case "pageable":
			label.Pageable = value.Bool()
		case "link":
			link = value.Int()
		case "timeline":
			index = value.Int()
		}
		return true
	})
	lane, known := r.lanes[e.TID]
	start, end, timed := e.Times()
	switch {
	case !known || kind < 0 || index < 0 || index >= int64(len(r.timelines)):
		r.run.Losses[lossUnknownSpan]++
	case !timed:
		r.run.Losses[model.BadTime]++
	default:
		t := r.timelines[index]
		if _, ok := t.links[link]; !ok {
			t.links[link] = t.NewLink()
		}
		// An export starts at zero, and a kernel at zero could be dropped as never
		// timed. So all spans are moved by a nanosecond, which finishing the timeline
		// undoes.
		t.Add(model.Span{Start: start + 1, End: end + 1, Kind: model.Kind(kind), Label: t.Label(label), Lane: t.Lane(lane), Link: t.links[link]})
	}
}

// cost returns the one pointer to a span's cost, or nil if that is damaged.
func (r *reader) cost(value gjson.Result) *model.Cost {
	const most = 1e19 // No real op has more FLOPs or bytes.
	flops, bytes, precision := value.Get("0").Num, value.Get("1").Num, value.Get("2").Uint()
	if flops <= 0 || bytes < 0 || max(flops, bytes) > most || precision >= uint64(model.NumPrecisions) {
		return nil
	}
	c := model.Cost{FLOPs: flops, Bytes: bytes, Precision: model.Precision(precision)}
	if r.costs[c] == nil {
		r.costs[c] = new(c)
	}
	return r.costs[c]
}

func (r *reader) Finish(f *chrome.File) error {
	switch {
	case r.err != nil:
		return r.err
	case f.Truncated || f.Unclosed:
		return f.TruncatedError("an export must be whole; export the trace again")
	case len(r.timelines) == 0:
		return model.ErrNoSpans
	}
	r.run.Format = "perfetto"
	for _, t := range r.timelines {
		if err := t.FinishInto(r.run); err != nil {
			return err
		}
	}
	return nil
}

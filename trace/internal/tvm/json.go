package tvm

import (
	"iter"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/durations"
)

// Report reads the result of TVM's Report.json(). That is not a Chrome trace, and has no
// events: everything is in the members of its top-level object.
var Report = chrome.Producer{
	MatchesFile: func(f *chrome.File, _ iter.Seq[*chrome.Event]) bool {
		return f.Members["calls"].IsArray() && (f.Members["device_metrics"].IsObject() || f.Members["calls"].Get("0.Name.string").Exists())
	},
	Start: func(run *model.Run) chrome.Consumer { return report{run} },
}

// report is the consumer for Report.
type report struct{ run *model.Run }

func (report) Event(*chrome.Event) {}

func (r report) Finish(f *chrome.File) error {
	if f.Truncated && !f.Members["device_metrics"].Exists() {
		return f.TruncatedError("the report's total is missing")
	}
	duration := func(row gjson.Result) (model.Time, bool) {
		us := row.Map()[durationColumn].Get("microseconds")
		t, ok := model.PlausibleDuration(us.Float(), model.Microsecond)
		return t, ok && us.Type == gjson.Number
	}
	var all table
	var err error
	f.Members["calls"].ForEach(func(_, row gjson.Result) bool {
		if t, ok := duration(row); ok {
			all.calls = append(all.calls, call{row.Get(nameColumn + ".string").Str, row.Get(deviceColumn + ".string").Str, t})
		} else {
			all.drop(r.run.Losses, row.Get(percentColumn+".percent").Float())
		}
		err = r.run.Budget.Spend(limit.Spans, 1)
		return err == nil
	})
	if err != nil {
		return err
	}
	f.Members["device_metrics"].ForEach(func(_, row gjson.Result) bool {
		t, ok := duration(row)
		if all.total = max(all.total, t); !ok {
			r.run.Losses[model.BadTime]++
		}
		return true
	})
	return all.build(r.run)
}

// DebugTrace reads the debug executor's _tvmdbg_execution_trace.json. Nothing in that
// file names its producer, so it is recognised by its structure.
var DebugTrace = chrome.Producer{
	MatchesFile: isDebugTrace,
	Start:       func(run *model.Run) chrome.Consumer { return &debugTrace{chrome.Spans{Losses: run.Losses}, run} },
}

// isDebugTrace reports whether the events are begin and end pairs without category or
// arguments, all on thread 1 of process 1, that follow one another without gaps from
// time 0.
func isDebugTrace(f *chrome.File, events iter.Seq[*chrome.Event]) bool {
	if f.Members["displayTimeUnit"].Str != "ns" && !f.Truncated {
		return false
	}
	spans := chrome.Spans{Losses: model.Losses{}}
	for e := range events {
		if e.Phase != "B" && e.Phase != "E" || e.Thread() != "1/1" || e.Category != "" || e.Args().Exists() {
			return false
		}
		spans.Event(e)
	}
	var end model.Time
	for _, s := range spans.Finish() {
		if s.Start == s.End {
			continue // It is an input or a parameter.
		}
		if max(s.Start-end, end-s.Start) > 1 { // Each time stamp is rounded to a nanosecond.
			return false
		}
		end = s.End
	}
	return end > 0
}

// debugTrace is the consumer for DebugTrace.
type debugTrace struct {
	chrome.Spans
	run *model.Run
}

func (d *debugTrace) Finish(f *chrome.File) error {
	if f.Truncated {
		return f.TruncatedError("some of the graph's nodes may be missing")
	}
	var step durations.Step
	for _, s := range d.Spans.Finish() {
		step.Parts = append(step.Parts, call{name: s.Name, length: s.End - s.Start}.part())
	}
	d.run.Format = "tvm-debug-trace"
	return durations.Build(d.run, model.Coverage{
		Tracer: "TVM debug executor", Runtime: runtimes.TVM,
		Basis: durations.Basis(map[model.Bucket]model.Basis{model.Compute: model.Estimated}),
		Caveat: "TVM's debug executor times each node alone, so the step is their sum, not a latency. " +
			"The trace does not name its device, which is shown as a CPU.",
	}, "run", step)
}

// Package cupti reads the events that tracegap adds to the traces of ONNX Runtime and TVM,
// whose own tracers see no kernels. They come from CUPTI, NVIDIA's tracing library, and are
// the calls to CUDA, the work on the device, and CUPTI's own stalls.
//
// A reader offers each event to [Records.Take]. If [Records.HasKernelOf] is then true, it
// passes its own spans to [Records.Finish]. Otherwise it goes on as if there were no records.
package cupti

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// Records holds CUPTI's events in one trace. Its zero value is empty.
type Records struct{ calls, work, stalls []activity.Event }

// Take keeps e if it is one of CUPTI's events, and reports whether it is.
func (r *Records) Take(e *chrome.Event, start, end model.Time) bool {
	category, ok := strings.CutPrefix(e.Category, "cupti_")
	if !ok {
		return false
	}
	name := strings.Clone(e.Name)
	out := activity.Event{Start: start, End: end, Label: model.Label{Name: name}, Lane: activity.Thread(e.Thread())}
	out.ID.Correlation = e.Correlation()
	switch category {
	case "call":
		out.Role = activity.API
		out.Kind, _ = names.APICall(name)
		r.calls = append(r.calls, out)
	case "kernel", "transfer":
		device, _ := e.Device()
		out.Class, out.Lane = activity.OfKind(names.Kernel(name)), model.Lane{Name: "stream " + e.Arg("stream"), Device: int(max(0, device))}
		if category == "transfer" {
			out.Kind = names.Copy(name)
			out.Label = model.Label{Name: names.CopyName(out.Kind, name), Pageable: e.Arg("pageable") == "true"}
			out.Label.Bytes, _ = e.IntArg("bytes")
		}
		r.work = append(r.work, out)
	case "stall":
		out.Class = activity.OfKind(model.Profiler)
		r.stalls = append(r.stalls, out)
	default:
		return false
	}
	return true
}

// ownCalls returns the calls to CUDA of the threads that have any of the host's spans, in
// order of start, and their IDs. CUPTI records the rest of the process too.
func (r *Records) ownCalls(host []activity.Event) (calls []activity.Event, ids map[activity.ID]bool) {
	threads, ids := map[model.Lane]bool{}, map[activity.ID]bool{}
	for _, e := range host {
		threads[e.Lane] = true
	}
	for _, e := range r.calls {
		if threads[e.Lane] {
			calls, ids[e.ID] = append(calls, e), true
		}
	}
	slices.SortStableFunc(calls, func(a, b activity.Event) int { return cmp.Compare(a.Start, b.Start) })
	return calls, ids
}

// IsEmpty reports whether the trace has no work on a device from CUPTI.
func (r *Records) IsEmpty() bool { return len(r.work) == 0 }

// HasKernelOf reports whether a thread of any of the host's spans launched a recorded kernel.
func (r *Records) HasKernelOf(host []activity.Event) bool {
	_, own := r.ownCalls(host)
	return slices.ContainsFunc(r.work, func(e activity.Event) bool { return e.Kind.IsKernel() && own[e.ID] })
}

// Finish builds a timeline from the records and the host's spans, and appends it to run.
// Work that those spans' threads did not launch is another call's.
//
// An op of the kind Dispatch keeps that kind even if it launches nothing. A span of the
// kind Call gets a hole wherever its thread waits for the device.
func (r *Records) Finish(run *model.Run, host []activity.Event, cov model.Coverage) error {
	log := activity.NewLog(run.Losses)
	calls, own := r.ownCalls(host)
	launches, waits := map[model.Lane][]activity.Event{}, map[model.Lane][]activity.Event{}
	for _, e := range calls {
		log.Add(e)
		switch e.Kind {
		case model.LaunchCall, model.CopyCall:
			launches[e.Lane] = append(launches[e.Lane], e)
		case model.Sync:
			waits[e.Lane] = append(waits[e.Lane], e)
		}
	}
	for _, e := range host {
		switch {
		case e.Role == activity.Op && e.Kind == model.Dispatch && len(startingIn(launches[e.Lane], e)) == 0:
			e.Role = activity.Fixed
		case e.Kind == model.Call:
			for _, wait := range startingIn(waits[e.Lane], e) {
				if before := e; wait.Start > e.Start {
					before.End = wait.Start
					log.Add(before)
				}
				e.Start = min(max(e.Start, wait.End), e.End)
			}
		}
		log.Add(e)
	}
	for _, e := range r.work {
		if !own[e.ID] {
			e.Kind, e.ID = model.OtherCall, activity.ID{}
		}
		log.Add(e)
	}
	for _, e := range r.stalls {
		log.Add(e)
	}
	return log.Finish(run, cov)
}

// startingIn returns the calls that start during span. They must be in order of start.
func startingIn(calls []activity.Event, span activity.Event) []activity.Event {
	first := func(from model.Time) int {
		return sort.Search(len(calls), func(i int) bool { return calls[i].Start >= from })
	}
	return calls[first(span.Start):first(max(span.Start, span.End))]
}

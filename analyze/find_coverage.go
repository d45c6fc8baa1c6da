package analyze

import (
	"fmt"
	"slices"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	// minSetupShare: set-up dominates a step when it is the greater part.
	minSetupShare = 0.5
	// minOutside is the share of the wall time that must lie outside the trace.
	// A call's own overhead stays well below it.
	minOutside = 0.4

	// Drift is a change by over minDrift from the first third of the steps to
	// the last, beyond the spread of either. A third must be long enough to have a spread.
	minDrift    = 0.10
	minForDrift = 24
)

func coldStart(m *measured) *Finding {
	f := &Finding{
		Cause:   "A first call also builds the graph, loads libraries, tunes kernels or builds engines.",
		Try:     "Call the model a few times before starting the timer, and time many calls.",
		Because: "timing includes a cold start",
	}
	if r := m.runtime(); r == "tensorflow" || r == "" {
		f.Try += " Build TF-TRT engines ahead, with converter.build."
	}
	if m.Capture != nil {
		return m.coldCalls(f)
	}

	setup, wall := m.first.setupTime(), m.first.length()
	// A stall in a dispatch is only taken for set-up; a span of it says so itself.
	f.Suspected = !slices.ContainsFunc(m.first.spans(), func(s model.Span) bool { return s.Kind == model.Setup })
	switch only := m.total == 1; {
	case share(setup, wall) > minSetupShare && m.warmup > 0:
		f.Saw = fmt.Sprintf("Set-up takes %s of the first step's %s. That step is set aside here.", units.Time(setup), units.Time(wall))
		f.Try, f.Because = "Leave it out of your own timings too.", ""
	case share(setup, wall) > minSetupShare:
		f.Saw = fmt.Sprintf("Set-up takes %s of the first step's %s, and no warm-up comes before it.", units.Time(setup), units.Time(wall))
		f.Saves = saving(divide(max(setup+m.outside, 0), len(m.steps)))
		if 2*m.outside < -setup {
			f.Saw, f.Saves, f.Because = f.Saw+" The given latency is too short to be of this step.", nil, ""
		}
	case only && share(m.outside, wall+m.outside) > minOutside && (m.GPU != model.GPUSeen || setup > 0):
		// A cold call on a GPU would have stalled inside the trace too.
		f.Saw = fmt.Sprintf("Only one call was traced, and %s of its %s passed outside the trace, where a first call does its set-up.",
			units.Time(m.outside), units.Time(wall+m.outside))
		f.Saves, f.Suspected = saving(m.outside+setup), true
	default:
		return nil
	}
	return f
}

// setupTime includes the trial kernels that run inside a span of set-up.
func (s *step) setupTime() (total model.Time) {
	covered := s.start
	for _, span := range s.spans() {
		if end := min(span.End, s.end); span.Kind == model.Setup && end > covered {
			total, covered = total+end-max(span.Start, covered), end
		}
	}
	return max(total, s.ledger[hostSetup])
}

// coldCalls completes f for a capture that timed the first call of each process.
func (m *measured) coldCalls(f *Finding) *Finding {
	var cold, warm []model.Time
	for i, it := range m.Capture.Iterations {
		switch first := i == 0 || it.Round != m.Capture.Iterations[i-1].Round; {
		case first && it.Role == bundle.Timed:
			cold = append(cold, model.Time(it.Latency()))
		case !first && it.Trace == "":
			warm = append(warm, model.Time(it.Latency()))
		}
	}
	if len(cold) == 0 || len(warm) == 0 || share(median(cold)-median(warm), median(cold)) <= minSetupShare {
		return nil
	}
	f.Saw = fmt.Sprintf("With no warm-up, the first timed call takes %s, and later calls %s.", units.Time(median(cold)), units.Time(median(warm)))
	f.Saves = saving((mean(cold) - median(warm)) * model.Time(len(cold)) / model.Time(len(m.steps)))
	if len(m.steps) >= minToTrim && 4*len(cold) <= len(m.steps) {
		f.Saw += " That lengthens the mean, but not the typical step."
		f.Because = ""
	}
	return f
}

func outsideTrace(m *measured) *Finding {
	l := m.ledger(typical)
	traced := meanLedger(m.explaining())
	outside := l.unresolved() - traced.unresolved()
	if share(outside, l.wall()) <= minOutside || m.recording() != nil && len(m.traced) == 0 {
		return nil
	}
	saw := fmt.Sprintf("The trace covers %s of the measured %s", units.Time(traced.wall()), units.Time(l.wall()))
	if caller := l.wall() - traced.wall() - outside; caller > 0 {
		saw += ", and the caller's own phases " + units.Time(caller)
	}
	f := &Finding{
		Saw: fmt.Sprintf("%s. The missing %s is unresolved.", saw, units.Time(outside)),
		Cause: "A trace starts at the first op and ends at the last. Loading, graph optimisation, converting tensors " +
			"and the tracer's own start and end all fall outside it.",
		Try:     "Time a warm, untraced call. If the time is still missing, profile the calling program itself.",
		Because: "time passes outside the trace",
		Saves:   saving(outside),
	}
	if m.recording() != nil && m.outside == 0 {
		f.Cause = "A trace starts at the first op and ends at the last. The rest of TF_SessionRun looks up the graph and waits for " +
			"its threads, which shows in a small model or on a busy machine. Or the traced calls were not typical."
		f.Try = "Keep other work off the machine, spread the traces over the whole run (--every), and give each call a larger batch."
	}
	return f
}

func gpuNotRecorded(m *measured) *Finding {
	if m.GPU != model.GPUUnseen {
		return nil
	}
	f := &Finding{
		Saw:   "The run placed ops on a GPU, or names one, but no kernel was recorded. GPU time is unknown, not zero.",
		Cause: "CUPTI was missing, not permitted or not asked for. A traced run succeeds all the same.",
		Try: "Turn on GPU tracing, and look for CUPTI errors in the program's log. Put libcupti on LD_LIBRARY_PATH, and run as root " +
			"or load the driver with NVreg_RestrictProfilingToAdminUsers=0.",
	}
	if m.Losses[model.CutShort] > 0 {
		f.Cause, f.Try = "The file is cut short before its first kernel.", "Record it again, and let the profiler finish writing."
	}
	return f
}

func drift(m *measured) *Finding {
	n := len(m.steps)
	if n < minForDrift {
		return nil
	}
	early, late := each(byLength(m.steps[:n/3]), (*step).length), each(byLength(m.steps[n-n/3:]), (*step).length)
	low, high := early, late
	if median(low) > median(high) {
		low, high = high, low
	}
	if share(median(high)-median(low), median(low)) <= minDrift || percentile(low, 0.75) >= percentile(high, 0.25) {
		return nil
	}
	return &Finding{
		Saw: fmt.Sprintf("The median step goes from %s in the first third of the run to %s in the last.",
			units.Time(median(early)), units.Time(median(late))),
		Cause: "The warm-up was too short, clocks or load changed, or the work grows.",
		Try:   "Warm up for longer, lock the GPU's clocks, keep other work off the machine, and have the runs take turns.",
	}
}

func tracingOverhead(e evidence) *Finding {
	c := e.contrast
	a, b, gap := c.pair.a.tracingCost(), c.pair.b.tracingCost(), abs(c.gap.wall())
	// With no verdict there is nothing to explain, and a cause that stands clear of tracing needs no caveat.
	if e.Verdict == Unclear || e.CauseClear && *e.Cause != overheadTime.name || max(a, b) <= gap {
		return nil
	}
	return &Finding{
		Saw:   fmt.Sprintf("Tracing added %s to A and %s to B, against a gap of %s.", units.Time(a), units.Time(b), units.Time(gap)),
		Cause: "The tracer works for every op. The gap itself was measured without it, but its split into host time is not reliable.",
		Try:   "Go by the wall time, kernels and copies. To split the rest, record with a lighter tracer, such as Nsight Systems.",
	}
}

func fewSteps(e evidence) *Finding {
	if e.Intervals != nil {
		return nil
	}
	f := &Finding{
		Saw: fmt.Sprintf("A has %s and B has %d. An interval takes %d a side, so only a gap over %.0f%% gets a verdict.",
			units.Count(e.A.StepsUsed, "usable step"), e.B.StepsUsed, minForInterval, 100*minLoneGap),
		Cause: "Steps of one and the same run differ, and these cannot show by how much.",
		Try:   fmt.Sprintf("Record %d steps or more a side, after a warm-up.", minForTail),
	}
	switch {
	case min(e.A.StepsUsed, e.B.StepsUsed) < minForInterval:
	case e.A.run.outside != 0 || e.B.run.outside != 0:
		f.Saw = fmt.Sprintf("A given wall time is one figure, with no interval, so only a gap over %.0f%% gets a verdict.", 100*minLoneGap)
	default:
		f.Saw = "A side has one round and one trace, which give no interval."
	}
	return f
}

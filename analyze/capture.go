package analyze

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
)

// Indexes of bundle.Phases.
const (
	prepare = iota
	call
	fetch
	release
)

type phases [len(bundle.Phases)]model.Time

// useCapture takes the steps from a bundle's untraced iterations. The phases
// that traces cover start out unresolved; sample.ledger explains them.
func (m *measured) useCapture(sheets []*sheet) {
	m.from = fromIterations
	use := func(it *bundle.Iteration) {
		m.total++
		m.steps = append(m.steps, &step{window: window{0, model.Time(it.Latency())}, round: it.Round, iteration: it})
	}
	var traced []bundle.Iteration
	for i, it := range m.Capture.Iterations {
		var sh *sheet
		if it.Trace != "" {
			sh, sheets = sheets[0], sheets[1:]
		}
		switch {
		case it.Failed:
		case it.Role == bundle.Timed:
			use(&m.Capture.Iterations[i])
		case it.Role != bundle.Traced:
			m.total++
			m.warmup++
		case sh.GPU != m.GPU:
			m.blind++
		default:
			sh.account(m.Basis, 0)
			sh.steps[0].round = it.Round
			m.traced, traced = append(m.traced, sh.steps[0]), append(traced, it)
		}
	}
	if len(m.steps) == 0 {
		for _, it := range m.standIns(traced) {
			if use(&it); it.Role != bundle.Traced {
				m.total, m.warmup = m.total-1, m.warmup-1
			}
		}
	}

	rowOf, usual := [...]row{hostPrepare, unresolved, hostFetch, hostFetch}, m.typicalPhases()
	if m.Capture.Runner.TracesFetch {
		rowOf[fetch] = unresolved
	}
	for _, s := range m.steps {
		lengths := s.iteration.Phases()
		// A pause is only known to the iteration, so it goes to the phase that ran most over.
		paused := slices.MaxFunc([]int{prepare, call, fetch, release}, func(p, q int) int {
			return cmp.Compare(model.Time(lengths[p])-usual[p], model.Time(lengths[q])-usual[q])
		})
		s.ledger[hostGC] = model.Time(min(s.iteration.GCPause, lengths[paused]))
		s.ledger[rowOf[paused]] -= s.ledger[hostGC]
		for p, length := range lengths {
			s.ledger[rowOf[p]] += model.Time(length)
		}
	}
}

// runner returns the name of a capture's runner, without its options, or "".
func (m *measured) runner() (name string) {
	if m.Capture != nil && m.recording() == nil {
		name, _, _ = strings.Cut(m.Capture.Runner.Spec, ":")
	}
	return name
}

// fetchSpan returns the span that marks the fetch phase, or nil.
func fetchSpan(t *model.Timeline) *model.Span {
	for i := range t.Spans {
		if s := &t.Spans[i]; s.Kind == model.Scope && t.Labels[s.Label].Name == bundle.FetchSpan {
			return s
		}
	}
	return nil
}

// withFetch returns t with the end of its fetch phase as a Fetch span. Until
// the runtime's work has ended, the caller is waiting, not reading.
func withFetch(t *model.Timeline) *model.Timeline {
	phase := fetchSpan(t)
	if phase == nil {
		return t
	}
	reading := model.Span{Start: phase.Start, End: phase.End, Lane: phase.Lane, Kind: model.Fetch}
	for _, s := range t.Spans {
		elsewhere := s.Lane != phase.Lane && s.Kind == model.Scope // the runtime winding the call up
		if s.Kind.OnDevice() || s.Kind == model.HostOp || s.Kind == model.Dispatch || elsewhere {
			reading.Start = min(max(reading.Start, s.End), reading.End)
		}
	}
	out := *t
	at, _ := slices.BinarySearchFunc(t.Spans, reading.Start, func(s model.Span, start model.Time) int { return cmp.Compare(s.Start, start) })
	out.Spans = slices.Concat(t.Spans[:at], []model.Span{reading}, t.Spans[at:])
	return &out
}

// typicalPhases returns the phases of the typical untraced iteration, which add
// up to its wall time.
func (m *measured) typicalPhases() phases {
	var sum ledger // borrowed for its rounding
	middle := typical(m.steps)
	for _, s := range middle {
		for p, length := range s.iteration.Phases() {
			sum[p] += model.Time(length)
		}
	}
	sum = sum.over(len(middle))
	return phases(sum[:len(bundle.Phases)])
}

// times reports whether the runner's own timer covers a phase.
func (m *measured) times(phase int) bool {
	return slices.Contains(m.Capture.Runner.Timer, bundle.Phases[phase])
}

// reported is what the runner's own timer read for a typical iteration.
func (m *measured) reported() (t model.Time) {
	for p, length := range m.typicalPhases() {
		if m.times(p) {
			t += length
		}
	}
	return t
}

// audit is nil unless both timers are the runners' own.
func (p pair) audit() *Audit {
	if !p.captured() || p.recorded() || p.a.opts.Wall > 0 || p.b.opts.Wall > 0 {
		return nil
	}
	audit := &Audit{SameTimers: true}
	a, b := p.a.typicalPhases(), p.b.typicalPhases()
	for i, name := range bundle.Phases {
		phase := AuditPhase{Name: name, A: time.Duration(a[i]), B: time.Duration(b[i]), TimedA: p.a.times(i), TimedB: p.b.times(i)}
		if !phase.TimedA {
			phase.Share += phase.A
		}
		if !phase.TimedB {
			phase.Share -= phase.B
		}
		audit.Phases = append(audit.Phases, phase)
		audit.SameTimers = audit.SameTimers && phase.TimedA == phase.TimedB
	}
	return audit
}

// tracingCost is by how much a typical trace outlasts the same phases untraced.
// The traced call's own length is no guide: it starts and stops the tracer, and
// converts what was recorded.
func (m *measured) tracingCost() model.Time {
	if len(m.traced) == 0 {
		return max(0, -m.outside)
	}
	traced, untraced := meanLedger(typical(m.traced)), m.typicalPhases()
	if m.Capture.Runner.TracesFetch {
		untraced[call] += untraced[fetch]
	}
	return max(0, traced.wall()-untraced[call])
}

// tracedHostTime returns the rows of the typical trace that ran on the host.
func (m *measured) tracedHostTime() (l ledger) {
	l = meanLedger(m.explaining())
	l[unresolved] = 0
	if m.GPU != model.NoGPU {
		clear(l[:memcpyStaging])
	}
	return l
}

func peakResident(c *bundle.Capture) *int64 {
	var peak *int64
	for _, it := range c.Iterations {
		if it.Role == bundle.Timed && it.Resident > 0 && (peak == nil || it.Resident > *peak) {
			peak = &it.Resident
		}
	}
	return peak
}

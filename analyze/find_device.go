package analyze

import (
	"fmt"
	"time"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	// Launches can hold up a step of minKernels or more that are no longer than
	// shortKernel on average. One takes tens of microseconds, with its dispatch.
	minKernels  = 10
	shortKernel = 100 * model.Microsecond

	// minEngines: a converter leaves a healthy model in one to three parts.
	minEngines = 5

	// minExtra is how much more one side must copy; steps differ by less.
	minExtra = 1.2
)

func launchBound(m *measured, l *ledger) *Finding {
	kernels, launch := m.typical.tally(isKernel), l.bucket(model.Launch)
	length := model.Time(float64(kernels.time) / max(kernels.calls, 1))
	if m.Coarse || kernels.calls < minKernels || length > shortKernel {
		return nil
	}
	return &Finding{
		Saw: fmt.Sprintf("A step runs %.0f kernels of %s on average, and between them the GPU waits %s for the host to launch the next.",
			kernels.calls, units.Time(length), units.Time(launch)),
		Cause:     "The kernels take less time to run than to launch.",
		Try:       m.advice(launchAdvice),
		Because:   "GPU waits for the host to launch short kernels",
		Suspected: m.Basis[model.Launch] != model.Measured || 2*m.tracingCost() > launch,
	}
}

func pageableCopy(m *measured, l *ledger) *Finding {
	pageable := m.typical.tally(func(u *usage) bool { return isCopy(u) && u.Pageable })
	if pageable.calls == 0 {
		return nil
	}
	var exposed model.Time
	for _, e := range m.typical.exposed {
		if e.Pageable {
			exposed += e.times[model.Memcpy]
		}
	}
	exposed = divide(exposed, m.typical.steps)
	// The host stages a pageable copy, but any copy call takes it a moment.
	exposed = min(l.bucket(model.Memcpy), exposed+model.Time(float64(l[memcpyStaging])*pageable.calls/m.typical.tally(isCopy).calls))
	size := ""
	if pageable.bytes > 0 && pageable.time > 0 {
		size = fmt.Sprintf(", %s at %s/s", units.Bytes(int64(pageable.bytes)), units.Bytes(int64(pageable.bytes/time.Duration(pageable.time).Seconds())))
	}
	return &Finding{
		Saw:     fmt.Sprintf("Copies from or to pageable memory (%.3g a step%s) hold a step up for %s.", pageable.calls, size, units.Time(exposed)),
		Cause:   "Pageable memory goes through a staging buffer, and cannot be copied while the host goes on.",
		Try:     m.advice(pinAdvice),
		Because: "copies use pageable memory",
		Saves:   saving(exposed),
	}
}

func inputBound(m *measured, l *ledger) *Finding {
	if l[idleInput] == 0 {
		return nil
	}
	return &Finding{
		Saw:     fmt.Sprintf("A step of %s waits %s for data, with nothing to run.", units.Time(l.wall()), units.Time(l[idleInput])),
		Cause:   "The next batch is not ready when the step needs it.",
		Try:     m.advice(inputAdvice),
		Because: "steps wait for data",
	}
}

// engines counts the distinct compiled parts that a step runs.
func (m *measured) engines() int {
	names := map[string]bool{}
	for _, u := range m.typical.usages {
		if engineOp.MatchString(u.Type) {
			names[u.Op] = true
		}
	}
	return len(names)
}

func fragmentedGraph(m *measured, l *ledger) *Finding {
	n := m.engines()
	if n < minEngines {
		return nil
	}
	return &Finding{
		Saw: fmt.Sprintf("A step runs as %d separate engines or clusters, and spends %s outside their kernels.",
			n, units.Time(overheadAndCopies.of(l))),
		Cause:   "Ops that the compiler does not support cut the graph up. Each cut costs a call, often a wait or a copy, and stops fusion.",
		Try:     m.advice(engineAdvice),
		Because: fmt.Sprintf("graph is split into %d engines", n),
		Saves:   saving(overheadAndCopies.of(l)),
	}
}

// moreFragmented may explain the whole gap, since lost fusion slows kernels too.
// That is only a suspicion unless most of the gap lies between the kernels.
func moreFragmented(e evidence, s side) *Finding {
	slow, fast := s.this.run, s.other.run
	f := fragmentedGraph(slow, s.ledger)
	if f == nil || 2*fast.engines() > slow.engines() || slow.GPU != fast.GPU {
		return nil
	}
	f.Saw, f.Saves = f.Saw+fmt.Sprintf(" The other side has %d.", fast.engines()), nil
	f.Suspected = 2*s.sign*overheadAndCopies.of(&e.contrast.gap) < abs(e.contrast.gap.wall())
	return f
}

func extraCopies(_ evidence, s side) *Finding {
	more, fewer := s.this.run.typical.tally(isCopy), s.other.run.typical.tally(isCopy)
	sized := more.bytes > 0 && (fewer.bytes > 0 || fewer.calls == 0)
	if more.calls <= minExtra*fewer.calls && (!sized || more.bytes <= minExtra*fewer.bytes) {
		return nil
	}
	saw := fmt.Sprintf("A step's copies number %.0f, against the other side's %.0f.", more.calls, fewer.calls)
	if sized {
		saw += fmt.Sprintf(" They move %s, against %s.", units.Bytes(int64(more.bytes)), units.Bytes(int64(fewer.bytes)))
	}
	return &Finding{
		Saw:     saw,
		Cause:   "It feeds or fetches tensors that the other side keeps on the GPU, or moves them in a wider type.",
		Try:     "Keep constants and intermediate results on the GPU, and fetch only the outputs that you need.",
		Because: "steps copy more",
	}
}

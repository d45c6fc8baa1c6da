package analyze

import (
	"fmt"
	"slices"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	// A process leaks if, over minForLeak calls or more, its live objects never
	// fall and grow by one in every other call.
	minForLeak = 10
	// Or if its memory grows at each of minReadings, by minGrowth in all: more than
	// a heap or an allocator's pools take on once they are warm.
	minReadings = 4
	minGrowth   = 64 << 20
)

func tensorConversion(m *measured, l *ledger) *Finding {
	if untracedHost.of(l) == 0 {
		return nil
	}
	f := &Finding{
		Saw: fmt.Sprintf("In a step of %s, the caller spends %s building the input and %s reading and freeing tensors.",
			units.Time(l.wall()), units.Time(l[hostPrepare]), units.Time(l[hostFetch])),
		Cause:   "Data is converted between the language's own types and tensors, piece by piece or in bulk.",
		Try:     m.advice(tensorAdvice),
		Because: "caller converts tensors",
	}
	if m.inferred() {
		f.Saw = fmt.Sprintf("In a step of %s, an estimated %s passes between allocating the input and feeding it.",
			units.Time(l.wall()), units.Time(l[hostPrepare]))
		f.Cause += " Any wait in that time, as for a file or a request, looks the same."
		if f.Suspected = m.inputsComeEarly(); f.Suspected {
			f.Saw = fmt.Sprintf("In a step of %s, %s passes between the end of another call and this one, whose input is already allocated. "+
				"With several threads, filling it may take longer.", units.Time(l.wall()), units.Time(l[hostPrepare]))
		}
	}
	return f
}

func gcPause(m *measured, l *ledger) *Finding {
	paused := slices.DeleteFunc(slices.Clone(m.steps), func(s *step) bool { return s.ledger[hostGC] == 0 })
	if l[hostGC] == 0 || len(paused) == 0 {
		return nil
	}
	whole := meanLedger(paused)
	return &Finding{
		Saw: fmt.Sprintf("The collector pauses %d of %d steps, for %s on average. Those steps take %s, and a typical one %s.",
			len(paused), len(m.steps), units.Time(whole[hostGC]), units.Time(whole.wall()), units.Time(mean(each(typical(m.steps), (*step).length)))),
		Cause:   "Each call leaves garbage, such as the arrays that inputs and results are copied through.",
		Try:     m.advice(gcAdvice),
		Because: "garbage collector pauses it",
	}
}

// leak fires when most of a capture's processes keep growing.
func leak(m *measured) *Finding {
	if m.Capture == nil {
		return nil
	}
	if m.recording() != nil {
		return recordedLeak(m)
	}
	var found []*Finding
	rounds := m.rounds()
	for _, round := range rounds {
		var calls []bundle.Iteration
		for _, s := range m.steps {
			if s.round == round {
				calls = append(calls, *s.iteration)
			}
		}
		if f := growth(calls); f != nil {
			found = append(found, f)
		}
	}
	if 2*len(found) <= len(rounds) {
		return nil
	}
	f := found[0]
	f.Cause = "Tensors are not freed. They hold native memory, which the garbage collector does not see, and so it seldom runs."
	f.Try = m.advice(leakAdvice)
	return f
}

// growth describes how one process grew over its timed calls, if it did.
func growth(calls []bundle.Iteration) *Finding {
	var collections int64
	for _, it := range calls[:len(calls)/2] { // freeing lags a collection
		collections += it.Collections
	}
	f, ending := &Finding{}, fmt.Sprintf("across %s.", units.Count(int(collections), "collection"))
	if f.Suspected = collections == 0; f.Suspected {
		ending = "with no collection to show whether one would free them."
	}

	live := each(calls, func(it bundle.Iteration) int64 { return it.Live })
	if n := len(live); n >= minForLeak && slices.IsSorted(live) && 2*(live[n-1]-live[0]) >= int64(n) {
		f.Saw = fmt.Sprintf("In one process, live tensors grow by %d over %d timed calls, %s", live[n-1]-live[0], n, ending)
		return f
	}
	resident := slices.DeleteFunc(each(calls, func(it bundle.Iteration) int64 { return it.Resident }), func(n int64) bool { return n == 0 })
	n := len(resident)
	if n < minReadings || resident[n-1]-resident[0] < minGrowth {
		return nil
	}
	for i := range n - 1 {
		if share(model.Time(resident[i+1]-resident[i]), model.Time(resident[n-1]-resident[0])) < 0.25/float64(n) {
			return nil // a step or a plateau, not a steady climb
		}
	}
	f.Saw = fmt.Sprintf("In one process, memory climbs steadily by %s over %d timed calls.", units.Bytes(resident[n-1]-resident[0]), len(calls))
	f.Suspected = true // a young heap grows too
	return f
}

package analyze

import (
	"fmt"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	// minUnsynced is the share of a call that must come after its timer stops.
	// Reading a result that is ready takes far less.
	minUnsynced = 0.02

	// A step's work cannot take less than its device time, less a margin for clock
	// speeds. On a CPU, tracing itself can double the time of small ops.
	minOfDeviceTime = 0.8
	minOfCPUTime    = 0.4
)

// workTime is the time of a typical step's kernels and device copies.
func (m *measured) workTime() model.Time {
	l := m.ledger(typical)
	return l.wall() - l.overhead()
}

// outruns reports whether a step's work cannot fit in wall.
func (m *measured) outruns(wall model.Time) bool {
	least := minOfDeviceTime
	if m.GPU == model.NoGPU {
		least = minOfCPUTime
	}
	return share(wall, m.workTime()) < least && m.workTime() > 0
}

func unsyncedTimer(m *measured) *Finding {
	l := m.ledger(typical)
	f := &Finding{
		Cause:   "The call only queues the work, and nothing inside the timer waits for it.",
		Try:     m.advice(syncAdvice),
		Because: "timer stops before the result arrives",
	}
	if wall := m.claimedWall(); wall > 0 && m.outruns(wall) {
		f.Saw = fmt.Sprintf("The given figure allows %s for a step, but the step's work alone takes %s. Its true latency is %s.",
			units.Time(wall), units.Time(min(m.workTime(), l.wall())), units.Time(l.wall()))
		f.Saves, f.Suspected = saving(l.wall()-wall), true // or the figure is of another run
		return f
	}
	if m.Capture == nil || m.recording() != nil || m.times(fetch) {
		return nil
	}
	waited := m.typicalPhases()[fetch]
	if after := m.workAfterReturn(); share(min(waited, after), l.wall()) >= minUnsynced {
		f.Saw = fmt.Sprintf("The timer stops after %s, when the call returns. The result arrives %s later, and traces show work "+
			"going on meanwhile. The true latency is %s.", units.Time(m.reported()), units.Time(waited), units.Time(l.wall()))
		f.Saves = saving(waited)
		return f
	}
	return nil
}

// workAfterReturn is how long kernels and copies go on, in a typical trace,
// once the call has returned.
func (m *measured) workAfterReturn() model.Time {
	steps := m.explaining()
	var total model.Time
	for _, s := range steps {
		if phase := fetchSpan(s.sheet.Timeline); phase != nil {
			sweep(s.sheet.claims, []window{{phase.Start, s.end}}, m.Basis, func(_ int, r row, _ model.LabelID, d model.Time) {
				if r < memcpyStaging {
					total += d
				}
			})
		}
	}
	return divide(total, len(steps))
}

func unequalTimers(e evidence) *Finding {
	if e.Audit == nil || e.Audit.SameTimers {
		return nil
	}
	var a, b []string
	var total time.Duration
	for _, p := range e.Audit.Phases {
		if total += p.Share; p.TimedA {
			a = append(a, p.Name)
		}
		if p.TimedB {
			b = append(b, p.Name)
		}
	}
	return &Finding{
		Saw: fmt.Sprintf("A's timer covers %s, and B's covers %s. They report a gap of %s; like for like it is %s.",
			listed(a), listed(b), units.SignedTime(*e.Reported), units.SignedTime(e.Step.Wall)),
		Cause:   "The two programs time different things.",
		Try:     "In both, start the timer with the input in host memory, and stop it once the result is there too.",
		Because: "the two timers cover different phases",
		Saves:   new(total.Abs()),
	}
}

// listed joins words as "a, b and c".
func listed(words []string) string {
	if n := len(words); n > 1 {
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}

package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// timerAudit shows how the gap that the programs' own timers report comes from the true one.
func timerAudit(g *analyze.Gap) (b Block) {
	if g.Audit == nil {
		return b
	}
	if g.Audit.SameTimers && !slices.ContainsFunc(g.Findings, analyze.Finding.AboutTimers) {
		b.label("Timers", describeSameTimers(g))
		return b
	}
	scale := units.ScaleFor(max(g.A.Step.Wall, g.B.Step.Wall))
	row := func(name string, a, b, gap time.Duration) Row {
		return Row{Name: name, Time: gap, Cells: []Cell{timeCell(scale.Number, a), timeCell(scale.Number, b), timeCell(scale.Signed, gap)}}
	}
	rows := []Row{row("like for like", g.A.Step.Wall, g.B.Step.Wall, g.Step.Wall)}
	for _, phase := range partsOfStep(g) {
		r := row(phase.Name, phase.A, phase.B, phase.Share)
		r.Kind, r.Cells[0].Bracketed, r.Cells[1].Bracketed = DetailRow, !phase.TimedA, !phase.TimedB
		rows = append(rows, r)
	}
	b.Table = &Table{
		Title: "Timer audit", Unit: scale.Unit,
		Columns: []Column{{Heading: "A", Margin: len(")")}, {Heading: "B", Margin: len(")")}, {Heading: "adds to the gap"}},
		Rows:    append(rows, row("reported", *g.A.Reported, *g.B.Reported, *g.Reported)),
	}
	legend := wording.Sentences{"A phase in brackets is outside that side's timer. All of a side's phases add up to like for like, " +
		"which is its wall time, and those without brackets to what its own timer reported."}
	b.say(append(legend, whyFetchDiffers(g)...).String())
	return b
}

// partsOfStep returns the audit's phases. If a step has time outside its call, such as a wait for its turn, that is one more.
func partsOfStep(g *analyze.Gap) []analyze.AuditPhase {
	rest := analyze.AuditPhase{Name: "outside the call", A: g.A.Step.Wall, B: g.B.Step.Wall}
	for _, phase := range g.Audit.Phases {
		rest.A, rest.B = rest.A-phase.A, rest.B-phase.B
	}
	if max(rest.A.Abs(), rest.B.Abs()) < time.Microsecond { // Means are rounded to nanoseconds.
		return g.Audit.Phases
	}
	rest.Share = rest.A - rest.B
	return append(slices.Clone(g.Audit.Phases), rest)
}

// describeSameTimers gives the gap of two timers that cover the same phases, and says why if it is not that of the wall times.
func describeSameTimers(g *analyze.Gap) string {
	text := fmt.Sprintf("both cover the same phases, and report a gap of %s.", units.SignedTime(*g.Reported))
	if units.SignedTime(*g.Reported) == units.SignedTime(g.Step.Wall) {
		return text
	}
	var untimed []string
	for _, phase := range partsOfStep(g) {
		if !phase.TimedA && phase.Share != 0 {
			untimed = append(untimed, fmt.Sprintf("%s (%s)", phase.Name, units.SignedTime(phase.B-phase.A)))
		}
	}
	if len(untimed) == 0 {
		return text
	}
	return text + fmt.Sprintf(" The wall times differ by %s, because they also count %s.", units.SignedTime(g.Step.Wall), wording.List(untimed))
}

// minFetchDifference is the share of a step by which the audit and the ledger must differ on fetching, for that to be explained.
const minFetchDifference = 0.01

// whyFetchDiffers explains each side whose phases after the call are longer than the ledger's host.fetch.
func whyFetchDiffers(g *analyze.Gap) (s wording.Sentences) {
	nameA, nameB := sideNames(g)
	for i, a := range []*analyze.Analysis{g.A, g.B} {
		if a.Phases == nil || a.Phases.Fetch == nil || a.Phases.Release == nil {
			continue
		}
		phases, inLedger := *a.Phases.Fetch+*a.Phases.Release, value(&a.Step, "host.fetch")
		s.Add(float64(phases-inLedger) > minFetchDifference*float64(a.Step.Wall), fmt.Sprintf(
			"%s's fetch and release take %s here but %s as host.fetch, because the ledger gives the time in which they wait for other work to that work.",
			[]string{nameA, nameB}[i], units.Time(phases), units.Time(inLedger)))
	}
	return s
}

// via says how much of a gap is the API's and how much the language's.
func via(v *analyze.Via) (b Block) {
	if v == nil {
		return b
	}
	leg := func(l analyze.Leg) string {
		if l.Interval == nil {
			return units.SignedTime(l.Gap)
		}
		return fmt.Sprintf("%s (%s to %s)", units.SignedTime(l.Gap), units.SignedTime(l.Interval[0]), units.SignedTime(l.Interval[1]))
	}
	b.say(fmt.Sprintf("By way of %s, the API's share of the gap (eager against session) is %s, and the language's is %s.",
		v.Runner, leg(v.API), leg(v.Language)))
	return b
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
)

// minIllusion is the share of the wall time by which the timers' gap must
// differ from the true one to lead the report.
const minIllusion = 0.01

func isAboutTimers(f analyze.Finding) bool {
	return f.ID == "unsynced-timer" || f.ID == "unequal-timers"
}

// reason completes "because ...".
func reason(g *analyze.Gap, f analyze.Finding) string {
	if f.Side == nil {
		return f.Because
	}
	a, b := sideNames(g)
	shortA, _, _ := strings.Cut(a, ":")
	if shortB, _, _ := strings.Cut(b, ":"); shortA != shortB {
		a, b = shortA, shortB
	}
	return map[string]string{"a": a, "b": b}[*f.Side] + "'s " + f.Because
}

func probably(f analyze.Finding) string {
	if f.Suspected {
		return "probably "
	}
	return ""
}

// timerIllusion says what the programs' own timers make of the gap, if that misleads.
func timerIllusion(g *analyze.Gap) string {
	// A timer that stops early is the more telling of the two findings.
	timers := slices.DeleteFunc(slices.Clone(g.Findings), func(f analyze.Finding) bool { return !isAboutTimers(f) })
	slices.SortStableFunc(timers, func(x, y analyze.Finding) int { return cmp.Compare(y.ID, x.ID) })
	if len(timers) == 0 || g.Reported == nil || float64((*g.Reported-g.Step.Wall).Abs()) < minIllusion*float64(g.A.Step.Wall) {
		return ""
	}
	a, b := sideNames(g)
	direction, f := analyze.Slower, timers[0]
	if *g.Reported < 0 {
		direction = analyze.Faster
	}
	claim := fmt.Sprintf("By their own timers, %s is %s %s than %s", b, units.Time(g.Reported.Abs()), direction, a)
	// The timers may also shrink or reverse the gap, and both may stop early.
	illusion := *g.Reported - g.Step.Wall
	if illusion < 0 != (*g.Reported < 0) || f.Side != nil && *f.Side == "a" != (illusion > 0) {
		return fmt.Sprintf("%s, which is off by %s, %sbecause %s.", claim, units.Time(illusion.Abs()), probably(f), reason(g, f))
	}
	part := min(*f.Saves, illusion.Abs())
	if part >= g.Reported.Abs() {
		return fmt.Sprintf("%s; all of that is %sbecause %s.", claim, probably(f), reason(g, f))
	}
	return fmt.Sprintf("%s; %s of that is %sbecause %s.", claim, units.Time(part), probably(f), reason(g, f))
}

// explanation is a sentence on the first finding that accounts for the true gap.
func explanation(g *analyze.Gap) string {
	found := g.Verdict != analyze.Unclear || g.OfMean.Verdict != analyze.Unclear || g.OfTail != nil && g.OfTail.Verdict != analyze.Unclear
	for _, f := range g.Findings {
		switch {
		case f.Because == "" || isAboutTimers(f):
		case f.Saves == nil && f.Unfair:
			return fmt.Sprintf(" But this is %snot like for like: %s.", probably(f), reason(g, f))
		case f.Saves != nil && found:
			return fmt.Sprintf(" Up to %s of the gap is %sbecause %s.", units.Time(*f.Saves), probably(f), reason(g, f))
		}
	}
	return ""
}

// runExplanation is a sentence on one run's first finding that accounts for anything.
func runExplanation(a *analyze.Analysis) string {
	for _, f := range a.Findings {
		switch {
		case f.Because == "":
		case f.Saves == nil || isAboutTimers(f):
			return fmt.Sprintf(" The run's %s%s.", f.Because, map[bool]string{true: ", it seems"}[f.Suspected])
		default:
			return fmt.Sprintf(" Up to %s is %sbecause the run's %s.", units.Time(*f.Saves), probably(f), f.Because)
		}
	}
	return ""
}

func (p *page) findings(findings []analyze.Finding) {
	for i, f := range findings {
		heading := f.ID
		if f.Side != nil {
			heading += " in " + strings.ToUpper(*f.Side)
		}
		if f.Suspected {
			heading += " (suspected)"
		}
		if f.Saves != nil {
			heading += ": up to " + units.Time(*f.Saves)
		}
		p.finding(i+1, heading, f)
	}
	p.space()
}

// audit shows how the timers' gap comes from the true one.
func (p *page) audit(g *analyze.Gap) {
	if g.Audit == nil {
		return
	}
	if g.Audit.SameTimers && !slices.ContainsFunc(g.Findings, isAboutTimers) {
		p.paragraph("Timers: ", fmt.Sprintf("both cover the same phases, and report a gap of %s.", units.SignedTime(*g.Reported)))
		p.space()
		return
	}
	s := units.ScaleFor(max(g.A.Step.Wall, g.B.Step.Wall))
	cell := func(d time.Duration, timed bool) string {
		if timed {
			return s.Number(int64(d)) + " "
		}
		return "(" + s.Number(int64(d)) + ")"
	}
	rows := []tableRow{{name: "Timer audit (" + s.Unit + ")", figures: []string{"A ", "B ", "adds to the gap"}}}
	row := func(name, a, b string, gap time.Duration) {
		rows = append(rows, tableRow{name: name, figures: []string{a, b, s.Signed(int64(gap))}})
	}
	row("like for like", cell(g.A.Step.Wall, true), cell(g.B.Step.Wall, true), g.Step.Wall)
	for _, phase := range g.Audit.Phases {
		row("  "+phase.Name, cell(phase.A, phase.TimedA), cell(phase.B, phase.TimedB), phase.Share)
	}
	row("reported", cell(*g.A.Reported, true), cell(*g.B.Reported, true), *g.Reported)
	p.table(rows)
	p.paragraph("", "A phase in brackets is outside that side's timer.")
	p.space()
}

func (p *page) via(v *analyze.Via) {
	if v == nil {
		return
	}
	leg := func(l analyze.Leg) string {
		if l.Interval == nil {
			return units.SignedTime(l.Gap)
		}
		return fmt.Sprintf("%s (%s to %s)", units.SignedTime(l.Gap), units.SignedTime(l.Interval[0]), units.SignedTime(l.Interval[1]))
	}
	p.paragraph("", fmt.Sprintf("By way of %s, the API's share of the gap (eager against session) is %s, and the language's is %s.",
		v.Runner, leg(v.API), leg(v.Language)))
	p.space()
}

// minTailPart is the share of the tail's excess from which a row is named.
const minTailPart = 0.1

// describeTail says what the slowest steps spend that typical ones do not.
func describeTail(a *analyze.Analysis) string {
	e := a.TailExcess
	names := slices.DeleteFunc(ledgerRows(&e.Ledger), func(name string) bool {
		return !isDetail(name) && name != unresolved && name != "compute" || strings.HasPrefix(name, "compute.") ||
			float64(value(&e.Ledger, name)) <= minTailPart*float64(e.Wall)
	})
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(value(&e.Ledger, y), value(&e.Ledger, x)) })
	text := "the slowest tenth of steps take " + units.Time(e.Wall) + " more than typical ones"
	for i, name := range names {
		text += fmt.Sprintf("%s %s %s", map[bool]string{true: ":", false: ","}[i == 0], name, units.SignedTime(value(&e.Ledger, name)))
		if name == unresolved && a.Rounds != nil {
			text += " (inside calls that were not traced)"
		}
	}
	if len(e.Ops) > 0 && float64(e.Ops[0].Gap) > minTailPart*float64(e.Wall) {
		text += fmt.Sprintf(". The op that grows most is %s (%s)", opName(e.Ops[0].Name, e.Ops[0].Type), units.SignedTime(e.Ops[0].Gap))
	}
	return text + "."
}

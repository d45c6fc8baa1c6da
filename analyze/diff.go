package analyze

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tracegap/tracegap/internal/model"
)

// minForInterval is the fewest steps a side that say anything of their spread.
const minForInterval = 5

// Diff explains how b differs from a. Both must have come from [Analyze].
// Swapping them changes the sign of every figure, and nothing else.
func Diff(a, b *Analysis) *Gap {
	p := pair{a.run, b.run}
	step, mean := p.contrast(typical), p.contrast(all)
	g := &Gap{
		Schema: schema, A: a, B: b,
		Step: step.gap.export(), Mean: mean.gap.export(), Ops: p.diffOps(a.Ops, b.Ops),
		Intervals:       step.intervals(append(parts(), wallTime)),
		DetailIntervals: step.intervals(append(details(), overheadTime, callerTime)),
		Paired:          p.paired(),
		Judgement:       step.judge(minGap), OfMean: mean.judge(minGap),
		OutputsMatch: p.outputsMatch(), Audit: p.audit(),
	}
	if interval, ok := mean.interval(wallTime); ok {
		g.MeanInterval = &interval
	}
	// Findings explain the first of the three gaps that has a verdict.
	lead := evidence{g, step, g.Verdict}
	if lead.verdict == Unclear && g.OfMean.Verdict != Unclear {
		lead = evidence{g, mean, g.OfMean.Verdict}
	}
	if a.Tail != nil && b.Tail != nil {
		slowest := p.contrast(tail)
		g.Tail, g.OfTail = new(slowest.gap.export()), new(slowest.judge(minTailGap))
		if lead.verdict == Unclear && g.OfTail.Verdict != Unclear {
			lead = evidence{g, slowest, g.OfTail.Verdict}
		}
	}
	if a.Reported != nil && b.Reported != nil {
		g.Reported = new(*b.Reported - *a.Reported)
	}
	if g.Verdict == Unclear {
		g.Narrow = new(p.narrow())
	}
	g.Findings = lead.findings()
	g.Warnings, g.Notes = p.remarks(g)
	g.Notes = append(g.Notes, p.runtimeNotes()...)
	return g
}

// Compare explains each of the others against base.
func Compare(base *Analysis, others ...*Analysis) *Comparison {
	c := &Comparison{Schema: schema, Diffs: each(others, func(b *Analysis) *Gap { return Diff(base, b) })}
	if len(others) == 0 {
		c.Alone = base
	}
	return c
}

// Through sets g.Via, given a run of Python's session API. One side of g is
// eager Python, and the other another language.
func (g *Gap) Through(session *Analysis) error {
	runs := func(a *Analysis, name string) bool { return a.run.runner() == name }
	if runs(g.A, "python-eager") == runs(g.B, "python-eager") || !runs(session, "python") {
		return fmt.Errorf("%s: a gap is split at a bundle of python, and must have one of python-eager on one side", session.run.Name)
	}
	leg := func(a, b *Analysis) Leg {
		c := pair{a.run, b.run}.contrast(typical)
		if interval, ok := c.interval(wallTime); ok {
			return Leg{time.Duration(c.gap.wall()), &interval}
		}
		return Leg{Gap: time.Duration(c.gap.wall())}
	}
	g.Via = &Via{Runner: session.Name, API: leg(g.A, session), Language: leg(session, g.B)}
	if runs(g.B, "python-eager") {
		g.Via.API, g.Via.Language = g.Via.Language, g.Via.API
	}
	return nil
}

// A pair is the two sides of a diff.
type pair struct{ a, b *measured }

func (p pair) captured() bool { return p.a.Capture != nil && p.b.Capture != nil }

// paired reports whether the sides took turns in the same rounds.
func (p pair) paired() bool {
	return p.captured() && p.a.Capture.Comparison != "" && p.a.Capture.Comparison == p.b.Capture.Comparison &&
		len(p.a.rounds()) > 1 && slices.Equal(p.a.rounds(), p.b.rounds())
}

// A contrast sets one selection of each side's steps against the other's.
type contrast struct {
	pair
	a, b   estimate
	gap    ledger
	paired bool
	pick   selection
}

// An estimate is a ledger, and what is known of its error.
type estimate struct {
	ledger  ledger
	blocks  []ledger // of each block alone; none with too few steps, or one measured wall time
	shifted []ledger // with the device clock at either end of its slack
	cut     model.Time

	// inflated holds the rows that tracing may have lengthened, by cost in all.
	inflated ledger
	cost     model.Time

	// missing is what a recording may lack, going by the other side.
	missing ledger
}

func (p pair) contrast(pick selection) *contrast {
	c := &contrast{pair: p, a: p.a.estimate(pick), b: p.b.estimate(pick), paired: p.paired(), pick: pick}
	c.a.missing, c.b.missing = p.b.unseenBy(p.a), p.a.unseenBy(p.b)
	c.gap = c.b.ledger.minus(c.a.ledger)
	return c
}

func (m *measured) estimate(pick selection) estimate {
	e := estimate{
		ledger:   m.ledger(pick),
		shifted:  each(m.shifted, func(s *measured) ledger { return s.ledger(pick) }),
		cut:      m.cutTime(),
		inflated: m.tracedHostTime(), cost: m.tracingCost(),
	}
	if blocks := m.blocks(pick); len(m.steps) >= minForInterval && len(blocks) > 1 && m.outside == 0 {
		e.blocks = each(blocks, func(s sample) ledger { return s.ledger(pick) })
	}
	return e
}

// cutTime is the most compute time that a step lost to whole microseconds.
func (m *measured) cutTime() model.Time {
	if !m.WholeMicros {
		return 0
	}
	cut := m.typical.tally(func(u *usage) bool { return u.kind.IsKernel() || u.kind == model.HostOp && m.GPU == model.NoGPU })
	return model.Time(math.Round(cut.calls * float64(model.Microsecond)))
}

// clockDoubt is how much q depends on where the device clock really lay.
func (e *estimate) clockDoubt(q quantity) (doubt model.Time) {
	for i := range e.shifted {
		doubt = max(doubt, abs(q.of(&e.shifted[i])-q.of(&e.ledger)))
	}
	return doubt
}

// tracingDoubt says how far q may lie below or above its figure with tracing
// off. What the traced rows would lose, unresolved would gain.
func (e *estimate) tracingDoubt(q quantity) (below, above model.Time) {
	if q.of(&ledger{unresolved: 1}) == 0 {
		return min(e.cost, q.of(&e.inflated)), 0
	}
	return 0, min(e.cost, e.inflated.wall()-q.of(&e.inflated))
}

// doubt is the error of q's gap that more steps would not remove.
func (c *contrast) doubt(q quantity) model.Time {
	doubt := c.a.clockDoubt(q) + c.b.clockDoubt(q)
	switch q.name {
	case model.Compute.String(), rows[computeKernel].name, overheadTime.name:
		doubt += max(c.a.cut, c.b.cut)
	}
	return doubt
}

// interval returns the interval of q's gap, or false with too few steps.
func (c *contrast) interval(q quantity) (Interval, bool) {
	if c.a.blocks == nil || c.b.blocks == nil {
		return Interval{}, false
	}
	value := func(l ledger) float64 { return float64(q.of(&l)) }
	centre, half := tInterval(each(c.a.blocks, value), each(c.b.blocks, value), c.paired)
	// The blocks' mean is not quite the gap, which picks its steps from the
	// whole run. The interval holds for either.
	gap, margin := value(c.gap), half+float64(c.doubt(q))
	aBelow, aAbove := c.a.tracingDoubt(q)
	bBelow, bAbove := c.b.tracingDoubt(q)
	aAbove, bAbove = aAbove+q.of(&c.a.missing), bAbove+q.of(&c.b.missing)
	return Interval{
		time.Duration(math.Round(min(gap, centre)-margin)) - time.Duration(bBelow+aAbove),
		time.Duration(math.Round(max(gap, centre)+margin)) + time.Duration(bAbove+aBelow),
	}, true
}

func (c *contrast) intervals(qs []quantity) map[string]Interval {
	out := map[string]Interval{}
	for _, q := range qs {
		var ok bool
		if out[q.name], ok = c.interval(q); !ok {
			return nil
		}
	}
	return out
}

package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
)

// percentiles lists those that reports give, each with the fewest steps of which one lies beyond it.
var percentiles = []struct {
	name     string
	minSteps int
	of       func(analyze.Latency) time.Duration
}{
	{"p50", 2, func(l analyze.Latency) time.Duration { return l.P50 }},
	{"p90", 10, func(l analyze.Latency) time.Duration { return l.P90 }},
	{"p99", 100, func(l analyze.Latency) time.Duration { return l.P99 }},
}

// runLatency says how one run's steps vary, and what else is known of a step beside its ledger.
func runLatency(a *analyze.Analysis) (b Block) {
	if a.StepsUsed > 1 {
		text := "mean " + units.Time(a.Latency.Mean)
		for _, p := range percentiles {
			if a.StepsUsed >= p.minSteps {
				text += ", " + p.name + " " + units.Time(p.of(a.Latency))
			}
		}
		b.label("Latency", text)
		b.label("Throughput", describeLoad(a))
	}
	if a.TailExcess != nil && a.TailExcess.Wall > 0 {
		b.label("Tail", describeTail(a))
	}
	if p := a.Phases; p != nil && !estimated(a, "host.program") { // The phases are only a part of a whole iteration.
		after := "fetch and release not recorded"
		if p.Fetch != nil && p.Release != nil {
			after = fmt.Sprintf("fetch %s, release %s", units.Time(*p.Fetch), units.Time(*p.Release))
		}
		b.label("Phases", fmt.Sprintf("prepare %s, run %s, %s", units.Time(p.Prepare), units.Time(p.Run), after))
	}
	if a.Between != nil {
		b.label("Between steps, outside the ledger", units.Time(*a.Between))
	}
	if a.Collectives != nil {
		b.label("Collectives in a step", describeCollectives(a.Collectives))
	}
	if hasCopies(a) {
		b.label("Copies in a step, hidden or not", describeCopies(a.Copies))
	}
	return b
}

// gapLatency sets the spread of two runs' steps side by side, unless each has only one.
func gapLatency(g *analyze.Gap) (block Block) {
	if g.A.StepsUsed == 1 && g.B.StepsUsed == 1 {
		return block
	}
	a, b := g.A.Latency, g.B.Latency
	scale := units.ScaleFor(max(a.P99, b.P99))
	table := &Table{Title: "Latency", Unit: scale.Unit, Rows: []Row{{Name: "A"}, {Name: "B"}, {Name: "gap"}}}
	addColumn := func(heading string, a, b time.Duration) {
		table.Columns = append(table.Columns, Column{Heading: heading})
		for i, cell := range []Cell{timeCell(scale.Number, a), timeCell(scale.Number, b), timeCell(scale.Signed, b-a)} {
			table.Rows[i].Cells = append(table.Rows[i].Cells, cell)
		}
	}
	addColumn("mean", a.Mean, b.Mean)
	for _, p := range percentiles {
		if min(g.A.StepsUsed, g.B.StepsUsed) >= p.minSteps {
			addColumn(p.name, p.of(a), p.of(b))
		}
	}
	if g.Tail != nil {
		addColumn("slowest 10%", g.A.Tail.Wall, g.B.Tail.Wall)
	}
	if g.A.Between != nil && g.B.Between != nil {
		addColumn("between steps", *g.A.Between, *g.B.Between)
	}

	block.Table = table
	nameA, nameB := sideNames(g)
	if g.OfTail != nil && g.OfTail.Verdict == analyze.Slower {
		block.Paragraphs = []Paragraph{{Opening: "In " + nameB + ",", Text: describeTail(g.B)}}
	} else if g.OfTail != nil && g.OfTail.Verdict == analyze.Faster {
		block.Paragraphs = []Paragraph{{Opening: "In " + nameA + ",", Text: describeTail(g.A)}}
	}
	return block
}

// minTailPart is the share of the tail's excess from which a row or an op is named.
const minTailPart = 0.1

// describeTail says what the slowest steps spend that typical ones do not.
func describeTail(a *analyze.Analysis) string {
	excess := a.TailExcess
	matters := func(d time.Duration) bool { return float64(d) > minTailPart*float64(excess.Wall) }
	// Compute is named as a whole, and every other bucket by its details.
	names := slices.DeleteFunc(ledgerRows(&excess.Ledger), func(name string) bool {
		named := name == compute || name == unresolved || isDetail(name) && bucketOf(name) != compute
		return !named || !matters(value(&excess.Ledger, name))
	})
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(value(&excess.Ledger, y), value(&excess.Ledger, x)) })

	text := "the slowest tenth of steps take " + units.Time(excess.Wall) + " more than typical ones"
	if len(names) > 0 {
		text += ": " + strings.Join(lists.Map(names, func(name string) string {
			part := name + " " + units.SignedTime(value(&excess.Ledger, name))
			if name == unresolved && a.Rounds != nil {
				part += " (inside calls that were not traced)"
			}
			return part
		}), ", ")
	}
	if len(excess.Ops) > 0 && matters(excess.Ops[0].Gap) {
		op := excess.Ops[0]
		text += fmt.Sprintf(". The op that grows most is %s (%s)", opName(op.Name, op.Type), units.SignedTime(op.Gap))
	}
	return text + "."
}

func describeLoad(a *analyze.Analysis) string {
	if overlaps(a) {
		return fmt.Sprintf("%s, with %.1f steps in flight", units.Rate(a.Throughput), a.Concurrency)
	}
	return units.Rate(a.Throughput) + ", one step at a time"
}

func describeCollectives(c *analyze.Collectives) string {
	if c == nil {
		return "no time"
	}
	return fmt.Sprintf("%s, of which %s is exposed", units.Time(c.Time), units.Time(c.Exposed))
}

func hasCopies(a *analyze.Analysis) bool { return a.Copies != nil && a.Copies.Time > 0 }

func describeCopies(c *analyze.Copies) string {
	if c.Bytes == nil {
		return units.Time(c.Time)
	}
	return units.Time(c.Time) + " for " + units.Bytes(*c.Bytes)
}

package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
)

// A Tail is the ledger of the slowest tenth of the steps. It sets one run's against its
// typical step, or B's against A's. Each row's Time is the difference.
type Tail struct {
	Block
	// From is the wall time that the differences are measured from.
	From time.Duration
	// Unclear is set when the two sides' slowest steps show no clear difference.
	Unclear bool
}

// Tail returns nil if a run has too few steps to have a slowest tenth.
func (s *Section) Tail() *Tail {
	if g := s.gap; g != nil {
		if g.Tail == nil || g.A.Tail == nil || g.B.Tail == nil {
			return nil
		}
		return gapTail(g)
	}
	a := s.Runs[0].source
	if a.Tail == nil || a.TailExcess == nil {
		return nil
	}
	t := &Tail{From: a.Step.Wall}
	t.Table = differenceTable("Step", columns("typical", "slowest 10%", "extra"), a, a, &a.Step, a.Tail)
	if a.TailExcess.Wall > 0 {
		t.Paragraphs = []Paragraph{{Opening: "In this run,", Text: describeTail(a)}}
	}
	t.explainUntraced(a)
	return t
}

func gapTail(g *analyze.Gap) *Tail {
	t := &Tail{From: g.A.Tail.Wall, Unclear: g.OfTail == nil || g.OfTail.Verdict == analyze.Unclear}
	t.Table = differenceTable("Slowest 10%", columns("A", "B", "gap"), g.A, g.B, g.A.Tail, g.B.Tail)
	a, b := sideNames(g)
	if t.Unclear {
		t.say(fmt.Sprintf("The slowest tenth of steps show no clear difference between %s and %s: the gap measured %s.", b, a, units.SignedTime(g.Tail.Wall)))
	} else {
		t.say(fmt.Sprintf("In the slowest tenth of steps, %s is %s %s than %s (%s).", b, units.Time(g.Tail.Wall.Abs()), g.OfTail.Verdict, a, signedPercent(g.Tail.Wall, t.From)))
	}
	for i, run := range []*analyze.Analysis{g.A, g.B} {
		if run.TailExcess != nil && run.TailExcess.Wall > 0 {
			t.Paragraphs = append(t.Paragraphs, Paragraph{Opening: "In " + []string{a, b}[i] + ",", Text: describeTail(run)})
		}
	}
	t.explainUntraced(g.A, g.B)
	return t
}

func (t *Tail) explainUntraced(runs ...*analyze.Analysis) {
	if slices.ContainsFunc(runs, func(a *analyze.Analysis) bool { return a.Rounds != nil }) {
		t.say("The slowest calls were timed with tracing off. So their rows inside the runtime are those of a typical traced call, " +
			"and unresolved holds whatever they took beyond that, or fell short of it.")
	}
}

// differenceTable sets a ledger of the run a against one of the run b.
func differenceTable(title string, headings []Column, a, b *analyze.Analysis, ofA, ofB *analyze.Ledger) *Table {
	scale := units.ScaleFor(max(ofA.Wall, ofB.Wall))
	table := &Table{Title: title, Unit: scale.Unit, Columns: headings}
	for _, name := range append(ledgerRows(ofA, ofB), wall) {
		row := ledgerRow(name, ofB, a, b)
		row.Time -= value(ofA, name)
		var difference Cell
		if both := recorded(a, name) && recorded(b, name); both || row.Time != 0 {
			difference = timeCell(scale.Signed, row.Time)
			difference.Bracketed = !both
		}
		row.Cells = []Cell{ledgerCell(scale, a, ofA, name), ledgerCell(scale, b, ofB, name), difference}
		table.Rows = append(table.Rows, row)
	}
	return table
}

package view

import (
	"slices"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// runLedger returns the table of where one run's typical step goes.
func runLedger(a *analyze.Analysis) Block {
	scale := units.ScaleFor(a.Step.Wall)
	table := &Table{Title: "Step", Unit: scale.Unit, Columns: columns("typical", "share")}
	ledgers := []*analyze.Ledger{&a.Step}
	if a.Tail != nil {
		table.Columns, ledgers = append(table.Columns, Column{Heading: "slowest 10%"}), append(ledgers, a.Tail)
	}
	for _, name := range append(ledgerRows(ledgers...), wall) {
		row := ledgerRow(name, &a.Step, a)
		var share Cell
		if recorded(a, name) {
			share.Text = percent(row.Time, a.Step.Wall)
		}
		row.Cells = []Cell{ledgerCell(scale, a, &a.Step, name), share}
		if a.Tail != nil {
			row.Cells = append(row.Cells, ledgerCell(scale, a, a.Tail, name))
		}
		row.Charted = row.Kind == BucketRow
		table.Rows = append(table.Rows, row)
	}
	block := Block{Table: table}
	if why := whyRowsExceedWall(a, "The rows"); why != "" {
		block.say(why)
	}
	return block
}

// gapLedger returns the table of two typical steps and the gap between them, with its legend.
func gapLedger(g *analyze.Gap) Block {
	scale := units.ScaleFor(max(g.A.Step.Wall, g.B.Step.Wall))
	table := &Table{Title: "Typical step", Unit: scale.Unit, Columns: gapColumns(g)}
	names := append(ledgerRows(&g.A.Step, &g.B.Step), wall)
	showOverhead := g.A.Device == "GPU" || g.B.Device == "GPU" || g.Cause != nil && *g.Cause == overhead
	if showOverhead {
		names = append(names, overhead)
	}
	showCaller := g.A.Phases != nil && g.B.Phases != nil
	if showCaller {
		names = append(names, caller)
	}
	for _, name := range names {
		table.Rows = append(table.Rows, gapRow(g, scale, name))
	}

	anyCell := func(match func(Cell) bool) bool {
		return slices.ContainsFunc(table.Rows, func(r Row) bool { return slices.ContainsFunc(r.Cells, match) })
	}
	var legend wording.Sentences
	legend.Add(anyCell(func(c Cell) bool { return c.Starred }), "* excludes zero.")
	legend.Add(showOverhead, "overhead = wall - compute - device copies.")
	hasProgram := slices.Contains(names, "host.program")
	legend.Add(showCaller && hasProgram, "caller = program + prepare + fetch + binding.")
	legend.Add(showCaller && !hasProgram, "caller = prepare + fetch + binding.")
	legend.Add(anyCell(func(c Cell) bool { return c.Bracketed }), "A gap in brackets is only one of recording.")
	block := Block{Table: table}
	if len(legend) > 0 {
		block.say(legend.String())
	}
	if why := whyGapRowsExceedWalls(g); len(why) > 0 {
		block.say(why.String())
	}
	return block
}

// gapColumns returns the columns of the cells that gapRow makes.
func gapColumns(g *analyze.Gap) []Column {
	if g.Intervals == nil {
		return columns("A", "B", "gap")
	}
	return append(columns("A", "B", "gap"), Column{Heading: "95% interval", Margin: len(" *")})
}

func gapRow(g *analyze.Gap, scale units.Scale, name string) Row {
	row, bothRecorded := ledgerRow(name, &g.Step, g.A, g.B), recorded(g.A, name) && recorded(g.B, name)
	row.Charted = bothRecorded && (row.Kind == BucketRow || row.Kind == TotalRow)
	var gap Cell
	if bothRecorded || row.Time != 0 {
		gap = timeCell(scale.Signed, row.Time)
		gap.Bracketed = !bothRecorded
	}
	row.Cells = []Cell{ledgerCell(scale, g.A, &g.A.Step, name), ledgerCell(scale, g.B, &g.B.Step, name), gap}
	if g.Intervals == nil {
		return row
	}

	var interval Cell
	if row.Interval = intervalOf(g, name); row.Interval != nil {
		low, high := row.Interval[0], row.Interval[1]
		if row.IntervalShown = scale.Number(int64(max(low.Abs(), high.Abs()))) != scale.Number(0); row.IntervalShown {
			interval = Cell{Text: scale.Signed(int64(low)) + " to " + scale.Signed(int64(high)), Starred: row.Interval.ExcludesZero()}
		}
	}
	row.Cells = append(row.Cells, interval)
	return row
}

// ledgerRow returns a row of l without its cells. It is estimated if it is in any of the runs.
func ledgerRow(name string, l *analyze.Ledger, runs ...*analyze.Analysis) Row {
	row := Row{Name: name, Kind: BucketRow, Time: value(l, name)}
	switch {
	case name == wall:
		row.Kind = TotalRow
	case name == overhead || name == caller:
		row.Kind = SumRow
	case isDetail(name):
		row.Kind = DetailRow
	}
	row.Estimated = slices.ContainsFunc(runs, func(a *analyze.Analysis) bool { return estimated(a, name) })
	return row
}

// notRecorded stands in for a figure that a tracer could not see.
const notRecorded = "not recorded"

// ledgerCell returns a row's figure in l, which is one of a's ledgers.
func ledgerCell(scale units.Scale, a *analyze.Analysis, l *analyze.Ledger, name string) Cell {
	if !recorded(a, name) {
		return Cell{Text: notRecorded, Unrecorded: true}
	}
	return timeCell(scale.Number, value(l, name))
}

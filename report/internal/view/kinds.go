package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
)

// maxKindRows is the most kinds of step in one table.
const maxKindRows = 20

// Kinds returns the tables of the kinds of step: in a gap, one of the kinds that both sides
// have, and then one for each run. It is empty unless a run has several kinds.
func (s *Section) Kinds() (blocks []Block) {
	if !slices.ContainsFunc(s.Runs, func(r *Run) bool { return hasKinds(r.source) }) {
		return nil
	}
	if s.gap == nil {
		return []Block{kindTable("Kind", s.Runs[0].source)}
	}
	if len(s.gap.Kinds) > 0 {
		blocks = append(blocks, kindGapTable(s.gap))
	}
	for i, label := range s.Labels() {
		blocks = append(blocks, kindTable("Kinds in "+label, s.Runs[i].source))
	}
	return blocks
}

func kindTable(title string, a *analyze.Analysis) (b Block) {
	kinds := slices.SortedStableFunc(slices.Values(a.StepKinds), func(x, y analyze.StepKind) int { return cmp.Compare(y.Total, x.Total) })
	if len(kinds) == 0 {
		return b
	}
	scale, total := units.ScaleFor(kinds[0].Total), totalTime(a)
	b.Table = &Table{Title: title, Unit: scale.Unit, Columns: columns("steps", "median", "in all", "share")}
	for _, k := range lists.First(kinds, maxKindRows) {
		name := cmp.Or(k.Name, "all steps")
		if k.Shown && hasKinds(a) {
			name += " (shown)"
		}
		b.Table.Rows = append(b.Table.Rows, Row{Name: name, Kind: LineRow, Time: k.Total, Cells: []Cell{
			{Text: strconv.Itoa(k.Steps)}, timeCell(scale.Number, k.P50), timeCell(scale.Number, k.Total), {Text: percent(k.Total, total)},
		}})
	}
	if hasKinds(a) {
		b.say("The report's other figures are of the kind that is marked as shown.")
	}
	if more := len(kinds) - maxKindRows; more > 0 {
		b.say("The table leaves out " + units.Count(more, "shorter kind") + "; --format json has them all.")
	}
	return b
}

func kindGapTable(g *analyze.Gap) Block {
	kinds := slices.Clone(lists.First(g.Kinds, maxKindRows))
	if g.AllKinds != nil {
		all := *g.AllKinds
		all.Name = "the mean of all steps"
		kinds = append(kinds, all)
	}
	scale := units.ScaleFor(slices.Max(lists.Map(kinds, func(k analyze.PartGap) time.Duration { return max(k.A, k.B) })))
	table := &Table{Title: "A step of each kind", Unit: scale.Unit, Columns: columns("A", "B", "gap", "95% interval")}
	for _, k := range kinds {
		interval := Cell{Text: "too few steps"}
		if k.Interval != nil {
			interval.Text = scale.Signed(int64(k.Interval[0])) + " to " + scale.Signed(int64(k.Interval[1]))
		}
		table.Rows = append(table.Rows, Row{Name: k.Name, Kind: LineRow, Time: k.Gap, Cells: []Cell{
			timeCell(scale.Number, k.A), timeCell(scale.Number, k.B), timeCell(scale.Signed, k.Gap), interval,
		}})
	}
	return Block{Table: table}
}

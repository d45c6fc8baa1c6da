package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/report/internal/htmlpage"
)

func (b *htmlBuilder) stepOps(r *htmlRun) (table htmlpage.Ops) {
	if len(r.Ops) == 0 {
		return table
	}
	s, classes := units.ScaleFor(r.Ops[0].Time), r.classesByOp(nil)
	var shown time.Duration
	for _, op := range firstOf(r.Ops, b.room.ops) {
		row := htmlOp(op.Name, op.Type, op.Time, op.Buckets, op.Kernels)
		row.Figures = []htmlpage.Figure{timeFigure(s.Number, op.Time), {Text: percent(op.Time, r.Step.Wall), Nanos: int64(op.Time)}}
		row.Mark[0] = classes[opKey{name: op.Name}]
		table.Rows, shown = append(table.Rows, row), shown+op.Time
	}
	table.Heading = []string{"time (" + s.Unit + ")", "share"}
	table.Summary = fmt.Sprintf("The table holds %d of %s, with %s of the step.", len(table.Rows), units.Count(len(r.Ops), "op"), percent(shown, r.Step.Wall))
	if len(table.Rows) < len(r.Ops) {
		table.Summary += " The shortest are left out; --format json has them all."
	}
	table.Axis = htmlpage.Around(0, r.Ops[0].Time)
	return table
}

func (b *htmlBuilder) gapOps(g *analyze.Gap, runA, runB *htmlRun) (table htmlpage.Ops) {
	ops := firstOf(g.Ops, b.room.ops)
	var largest, shown, least, most time.Duration
	for _, op := range ops {
		largest, shown, least, most = max(largest, op.A, op.B), shown+op.Gap, min(least, op.Gap), max(most, op.Gap)
	}
	s, inA, inB := units.ScaleFor(largest), runA.classesByOp(runB), runB.classesByOp(runA)
	for _, op := range ops {
		row, key := htmlOp(op.Name, op.Type, op.Gap, op.Buckets, op.Kernels), opKey{name: op.Name}
		if op.Name == "" {
			key.pool = op.Type
		}
		row.Figures = []htmlpage.Figure{timeFigure(s.Number, op.A), timeFigure(s.Number, op.B), timeFigure(s.Signed, op.Gap)}
		row.Mark, row.Bar.Hollow = htmlpage.Mark{inA[key], inB[key]}, g.Verdict == analyze.Unclear
		table.Rows = append(table.Rows, row)
	}
	table.Heading, table.Axis = []string{"A", "B", "gap (" + s.Unit + ")"}, htmlpage.Around(least, most)
	table.Summary = fmt.Sprintf("The table holds %d of %s, together %s. Ops have no intervals, and some time belongs to none.", len(ops), units.Count(len(g.Ops), "op"), units.SignedTime(shown))
	if len(ops) < len(g.Ops) {
		table.Summary += " Those that moved least are left out; --format json has them all."
	}
	if g.Verdict == analyze.Unclear {
		table.Summary += " With no clear gap, this may all be noise."
	}
	return table
}

func timeFigure(write func(int64) string, d time.Duration) htmlpage.Figure {
	return htmlpage.Figure{Text: write(int64(d)), Nanos: int64(d)}
}

func htmlOp(name, opType string, d time.Duration, buckets, kernels map[string]time.Duration) htmlpage.Op {
	op := htmlpage.Op{Name: cmp.Or(name, opName(name, opType)), Type: opType, Bar: htmlpage.Bar{To: d, Paint: leading(buckets, d)}}
	if kernel := leading(kernels, d); kernel != name {
		op.Kernel = kernel
	}
	return op
}

// leading returns the part that goes furthest in the direction of whole, or "".
func leading(parts map[string]time.Duration, whole time.Duration) (name string) {
	var most time.Duration
	for part, d := range parts {
		if d *= time.Duration(cmp.Compare(whole, 0)); d > most || d == most && part < name {
			name, most = part, d
		}
	}
	return name
}

// An opKey is an op's name or, if it matches none on the other side, its type.
type opKey struct{ name, pool string }

// classesByOp groups the timeline's classes as the table does its ops.
func (r *htmlRun) classesByOp(other *htmlRun) map[opKey][]int {
	if r.timeline == nil {
		return nil
	}
	gapOf := func(name, _ string) (string, string) { return name, "" }
	if other != nil && other.detail != nil {
		gapOf = r.detail.GapOf(other.Analysis)
	}
	classes := map[opKey][]int{}
	for i, c := range r.timeline.Classes {
		var key opKey
		key.name, key.pool = gapOf(cmp.Or(c.Label.Op, c.Label.Name), c.Label.Type)
		classes[key] = append(classes[key], i)
	}
	return classes
}

package htmlpage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/opmatch"
	"github.com/tracegap/tracegap/report/internal/view"
)

// kernelsForEachOp is how many names of kernels a table may hold for each op that it may hold.
const kernelsForEachOp = 2

// opTable returns a section's first ops, each with a bar and with the spans to highlight for it.
func opTable(s *view.Section, runs []*drawnRun, sides sideLabels, limit int) (out ops) {
	from := s.Ops(limit)
	if from.Table == nil {
		return out
	}
	out.Summary = strings.Join(lists.Map(from.Paragraphs, func(p view.Paragraph) string { return p.Text }), " ")
	for i, c := range from.Table.Columns {
		if c.NamesUnit { // That is the column of the rows' main figure.
			c.Heading, out.SortedBy = c.Heading+" ("+from.Table.Unit+")", i
		}
		out.Heading = append(out.Heading, sides.named(c.Heading))
	}

	classes := []map[opmatch.Key][]int{runs[0].classesByOp(nil)}
	if s.Gap != nil {
		classes = []map[opmatch.Key][]int{runs[0].classesByOp(runs[1].Run), runs[1].classesByOp(runs[0].Run)}
	}
	kernels := map[view.OpKernel]int{}
	for _, r := range from.Table.Rows {
		row := op{
			// The type has a column of its own, so the op goes by its bare name.
			Name: cmp.Or(r.Op.Key.Name, r.Name), Type: r.Op.Type, Kernel: r.Op.Kernel, Figures: figures(from.Table, r),
			Bar: bar{To: r.Time, Paint: r.Op.Bucket, Hollow: s.Gap != nil && s.Gap.Unclear},
		}
		if r.Kind == view.KernelRow {
			row.Name = r.Name
		}
		for _, k := range r.Op.Kernels {
			// A pool of ops can have any number of kernels, so their names have a limit of their own.
			if _, known := kernels[k]; !known && len(kernels) < kernelsForEachOp*limit {
				kernels[k], out.Kernels = len(kernels), append(out.Kernels, slices.Compact([]string{shortName(k.Name), shortName(k.Symbol)}))
			}
			if index, known := kernels[k]; known {
				row.Kernels = append(row.Kernels, index)
			} else {
				out.KernelsLeftOut = true
			}
		}
		for i := range classes {
			row.Mark[i] = classes[i][r.Op.Key]
		}
		out.Rows = append(out.Rows, row)
	}
	out.Axis = axisAround(0, lists.Map(from.Table.Rows, func(r view.Row) time.Duration { return r.Time })...)
	return out
}

// classesByOp groups the classes of r's drawings by their row in the table of
// ops. That table is of r's gap from another run or, with none, of r alone.
func (r *drawnRun) classesByOp(other *view.Run) map[opmatch.Key][]int {
	if r.drawings() == nil {
		return nil
	}
	classes, keyOf := map[opmatch.Key][]int{}, r.OpKey(other)
	for i, c := range r.drawings().Classes {
		key := keyOf(c.Label.OpName(), c.Label.Type)
		classes[key] = append(classes[key], i)
	}
	return classes
}

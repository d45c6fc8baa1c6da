package view

import (
	"fmt"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// A RooflinePoint places an op by the shares, from 0 to 1, of the GPU's highest rates that its kernels reach.
type RooflinePoint struct {
	Arithmetic, Memory float64
}

// Roofline returns the run's table of the longest ops whose arithmetic and bytes are known. It may be empty.
func (r *Run) Roofline() Block { return runRoofline(r.source) }

// runRoofline returns the table of the longest ops whose arithmetic and bytes are known.
func runRoofline(a *analyze.Analysis) (b Block) {
	share := func(s *float64) Cell {
		if s == nil {
			return Cell{}
		}
		return Cell{Text: fmt.Sprintf("%.1f%%", 100**s)}
	}
	table := &Table{Title: "Roofline", Unit: "a step", Columns: columns("work", "bytes")}
	if a.RooflineGPU != "" {
		table.Columns = append(table.Columns, columns("peak", "memory", "bound")...)
	}
	someUnknown := false
	for _, op := range a.Ops {
		if op.FLOPs == nil || op.Bytes == nil || len(table.Rows) == numTopOps {
			continue
		}
		cells := []Cell{{Text: units.FLOPs(*op.FLOPs)}, {Text: units.Bytes(int64(min(*op.Bytes, 1<<62)))}, share(op.PeakShare), share(op.BandwidthShare), {}}
		if op.Bound != nil {
			cells[len(cells)-1].Text = *op.Bound
		}
		someUnknown = someUnknown || op.BandwidthShare == nil
		row := Row{Name: opName(op.Name, op.Type), Time: op.Time, Cells: cells[:len(table.Columns)]}
		if op.PeakShare != nil && op.BandwidthShare != nil && *op.PeakShare > 0 && *op.BandwidthShare > 0 {
			row.Roofline = &RooflinePoint{*op.PeakShare, *op.BandwidthShare}
		}
		table.Rows = append(table.Rows, row)
	}
	if len(table.Rows) == 0 {
		return b
	}
	b.Table = table
	text := wording.Sentences{"Work and bytes follow from the ops' shapes."}
	if a.RooflineGPU == "" {
		text.Add(true, "No share of a peak is given, since the device's peak, the precision or the kernels' time is unknown.")
	} else {
		text.Add(true, fmt.Sprintf("Peak and memory are the shares of the %s's highest rates that their kernels reach.", a.RooflineGPU))
		text.Add(someUnknown, "A share is left out where the precision is unknown, or it would be over 100%.")
	}
	b.say(text.String())
	return b
}

package htmlpage

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tracegap/tracegap/report/internal/view"
)

// A roofline is one run's table of ops, and a plot of those that have shares of the GPU's peaks.
type roofline struct {
	Side   label // empty for a run alone
	Plot   *rooflinePlot
	Blocks []block
}

// A rooflinePlot has logarithmic axes. Ops of different precisions have different peaks, so
// both axes are relative: the height is the share of the op's own peak, and the roof bends at 1.
type rooflinePlot struct {
	Intensities, Shares []tick
	// The roof rises from RoofStartX and RoofStartY to the top at Ridge.
	RoofStartX, RoofStartY, Ridge string
	Points                        []plotPoint
}

// maxDecades is the most powers of ten that an axis reaches from 1. A point beyond is drawn at its end.
const maxDecades = 4

func newRoofline(from view.Block, side label) roofline {
	r := roofline{Side: side, Blocks: sideLabels{}.blocks(from)}
	// Each axis reaches so many powers of ten from 1.
	down, left, right := 1.0, 1.0, 1.0
	reach := func(decades, to float64) float64 { return min(max(decades, math.Ceil(to)), maxDecades) }
	var placed []int
	for i, row := range from.Table.Rows {
		if p := row.Roofline; p != nil {
			intensity := math.Log10(p.Arithmetic / p.Memory)
			placed, down, left, right = append(placed, i), reach(down, -math.Log10(p.Arithmetic)), reach(left, -intensity), reach(right, intensity)
		}
	}
	if len(placed) == 0 {
		return r
	}
	x := func(power float64) string { return percent(min(max((power+left)/(left+right), 0), 1)) }
	y := func(power float64) string { return percent(min(-power/down, 1)) }
	start := -min(left, down)
	r.Plot = &rooflinePlot{RoofStartX: x(start), RoofStartY: y(start), Ridge: x(0)}
	decimal := func(power float64) string { return strconv.FormatFloat(math.Pow10(int(power)), 'f', -1, 64) }
	for power := -left; power <= right; power++ {
		if left+right < mostTicks || int(power)%2 == 0 {
			r.Plot.Intensities = append(r.Plot.Intensities, tick{At: x(power), Label: decimal(power) + "×"})
		}
	}
	for power := -down; power <= 0; power++ {
		r.Plot.Shares = append(r.Plot.Shares, tick{Down: y(power), Label: decimal(power+2) + "%"})
	}
	for n, i := range placed {
		p, name := from.Table.Rows[i].Roofline, &r.Blocks[0].Table.Rows[i].Name.Name
		r.Plot.Points = append(r.Plot.Points, plotPoint{
			X: x(math.Log10(p.Arithmetic / p.Memory)), Y: y(math.Log10(p.Arithmetic)), Label: strconv.Itoa(n + 1), Title: *name,
		})
		*name = fmt.Sprintf("%d. %s", n+1, *name)
	}
	return r
}

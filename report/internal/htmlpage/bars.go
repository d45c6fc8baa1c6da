package htmlpage

import (
	"slices"
	"time"

	"github.com/tracegap/tracegap/report/internal/view"
)

// A barChart has a named row of bars for each side, rank, trial or prediction.
type barChart struct {
	Title, Caption string
	Legend         []string // the names of the parts that any row has
	Rows           []barRow
	Axis           axis
}

type barRow struct {
	Name, Figure string
	Bars         []bar
	// Wall is where the row's own time ends, if its parts run on beyond that. Otherwise it is 0.
	Wall time.Duration
}

// newBarChart returns nil for a chart with no bars.
func newBarChart(from view.Chart) *barChart {
	if len(from.Bars) == 0 {
		return nil
	}
	c := &barChart{Title: from.Title, Caption: from.Caption}
	var reach []time.Duration
	for _, b := range from.Bars {
		row, end := barRow{Name: b.Name, Figure: b.Figure}, time.Duration(0)
		for _, part := range b.Parts {
			if part.Time > 0 && !slices.Contains(c.Legend, part.Name) {
				c.Legend = append(c.Legend, part.Name)
			}
			row.Bars, end = append(row.Bars, bar{From: end, To: end + part.Time, Paint: part.Name}), end+part.Time
		}
		if len(b.Parts) == 0 {
			row.Bars = []bar{{To: b.Time, Paint: "b", Interval: whisker(0, b.Interval), Hollow: b.Unproven}}
		} else if end > b.Time {
			row.Wall = b.Time
		}
		c.Rows, reach = append(c.Rows, row), append(reach, row.Bars[len(row.Bars)-1].reach()...)
	}
	c.Axis = axisAround(0, reach...)
	return c
}

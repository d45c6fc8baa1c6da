package htmlpage

import (
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/report/internal/view"
)

// An experiment is the report of a sweep, of a search for faster settings, or of the ranks of a job.
type experiment struct {
	Answer, Rest string
	Warnings     []string
	Plot         *plot
	Charts       []*barChart
	Cards        [][]block
}

// A plot sets latency against throughput. Its places are SVG lengths.
type plot struct {
	RateName  string
	Latencies axis
	Rates     []tick
	Series    []plotSeries
}

type plotSeries struct {
	Name, Letter string
	Paint        int // one of numPaints
	Points       []plotPoint
}

// A plotPoint is joined by a line to the one before it, or else to itself.
type plotPoint struct {
	X, Y, FromX, FromY, Label, Title string
	Below                            bool // Series take turns with their labels' places, since their points often lie close.
}

// numPaints is how many colours charts.css has for series. Each point has its series' letter too.
const numPaints = 4

func (b *builder) experiment(from *view.Experiment, pictures view.Illustrations) *experiment {
	e := &experiment{Answer: from.Answer[0], Rest: strings.Join(from.Answer[1:], " "), Warnings: b.someRemarks(from.Warnings)}
	sides := newSideLabels(pictures.Sides)
	for _, part := range from.Blocks {
		if blocks := sides.blocks(part); len(blocks) > 0 {
			e.Cards = append(e.Cards, blocks)
		}
	}
	e.Charts = slices.DeleteFunc(lists.Map(pictures.Charts, newBarChart), func(c *barChart) bool { return c == nil })
	if from.Plot != nil {
		e.Plot = newPlot(from.Plot)
	}
	return e
}

func newPlot(from *view.Plot) *plot {
	rate, latency := from.Extent()
	// An axis is of whole numbers, so rates are set on it in thousandths.
	thousandths := func(rate float64) time.Duration { return time.Duration(1000 * rate) }
	rates := axis{0, thousandths(1.08 * rate)}
	p := &plot{RateName: from.RateName, Latencies: axis{0, latency + latency/10}}
	for t, step := time.Duration(0), time.Duration(roundStep(int64(rates.High))); t <= rates.High; t += step {
		p.Rates = append(p.Rates, tick{At: rates.At(t), Label: units.Rate(float64(t) / 1000)})
	}
	for i, s := range from.Series {
		series := plotSeries{Name: s.Name, Paint: i % numPaints}
		if len(from.Series) > 1 {
			series.Letter = view.SeriesLetter(i)
		}
		for n, point := range s.Points {
			drawn := plotPoint{
				X: rates.At(thousandths(point.Rate)), Y: percent(1 - p.Latencies.share(point.Latency)),
				Label: series.Letter + point.Label, Title: units.Rate(point.Rate) + ", " + units.Time(point.Latency), Below: i%2 == 1,
			}
			if drawn.FromX, drawn.FromY = drawn.X, drawn.Y; n > 0 {
				drawn.FromX, drawn.FromY = series.Points[n-1].X, series.Points[n-1].Y
			}
			series.Points = append(series.Points, drawn)
		}
		p.Series = append(p.Series, series)
	}
	return p
}

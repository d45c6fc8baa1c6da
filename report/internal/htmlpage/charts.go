package htmlpage

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/lists"
)

// Paths are drawn in a square of this side, and stretched to fit.
const square = 1000

const (
	bins = 48
	// maxPoints is the most steps that are drawn one by one.
	maxPoints = 400
)

// A sample is one side's steps, in the order they ran. The percentiles are of those that are used.
type sample struct {
	label
	Steps    []drilldown.ListedStep
	P50, P99 time.Duration
}

// walls returns the lengths of the steps that match.
func (s sample) walls(match func(drilldown.ListedStep) bool) (walls []time.Duration) {
	for _, step := range s.Steps {
		if match(step) {
			walls = append(walls, lengthOf(step.Step))
		}
	}
	return walls
}

func isUsed(s drilldown.ListedStep) bool { return s.Used }

// A charts value shows each side's distribution, and the latency of each of its steps.
type charts struct {
	Axis     axis   // of the histograms
	Baseline string // likewise

	StepAxis   axis // of the steps' latency
	Steps      int  // the most that a side has
	Iterations []tick
	Series     []series

	Beyond int  // steps that are drawn at an end of StepAxis, though they lie beyond it
	Banded bool // steps were too many to draw one by one
	Rounds bool // lines break between rounds
	Others bool // some steps are drawn that the figures do not count
}

// A series is one sample, as SVG paths.
type series struct {
	label
	Histogram, Line, Points, Others string
	Median                          string
	End, EndDown                    string // where its last step is drawn
	Above                           bool   // that is above the other side's
	Top, Bottom                     string // of its histogram's half
}

// axisOfMost returns an axis for the lengths of some steps. One stall must not press all the others into a corner.
func axisOfMost(samples []sample, match func(drilldown.ListedStep) bool) axis {
	low, high, p99 := time.Duration(math.MaxInt64), time.Duration(0), time.Duration(0)
	for _, s := range samples {
		walls := slices.Sorted(slices.Values(s.walls(match)))
		low, high = min(low, walls[0]), max(high, walls[len(walls)-1])
		p99 = max(p99, s.P99, walls[(len(walls)-1)*99/100])
	}
	return axisAround(low, min(high, p99+(p99-low)/2))
}

// newCharts draws one sample or two, each with at least one step that is used.
func newCharts(samples ...sample) *charts {
	c := &charts{
		Axis: axisOfMost(samples, isUsed), Baseline: percent(1 / float64(len(samples))),
		StepAxis: axisOfMost(samples, func(s drilldown.ListedStep) bool { return !s.SetAside }),
	}
	shares, tallest := make([][bins]float64, len(samples)), 0.0
	for i, s := range samples {
		walls := s.walls(isUsed)
		for _, wall := range walls {
			shares[i][min(int(c.Axis.share(wall)*bins), bins-1)] += 1 / float64(len(walls))
		}
		tallest, c.Steps = max(tallest, slices.Max(shares[i][:])), max(c.Steps, len(s.Steps))
		c.Beyond += lists.Count(s.Steps, func(step drilldown.ListedStep) bool {
			return lengthOf(step.Step) > c.StepAxis.High || lengthOf(step.Step) < c.StepAxis.Low
		})
	}
	lastOf := func(s sample) time.Duration { return lengthOf(s.Steps[len(s.Steps)-1].Step) }
	for i, s := range samples {
		half, last, other := 1/float64(len(samples)), lastOf(s), lastOf(samples[len(samples)-1-i])
		drawn := series{
			label: s.label, Median: c.Axis.At(s.P50),
			End: percent(across(len(s.Steps)-1, c.Steps)), EndDown: percent(1 - c.StepAxis.share(last)),
			Above: last > other || last == other && i == 0,
			Top:   percent(float64(i) * half), Bottom: percent(float64(i+1) * half),
			Histogram: histogram(shares[i], tallest, square*half, float64(2*i-1)),
		}
		if len(s.Steps) > maxPoints {
			drawn.Line, c.Banded = c.bands(s), true
		} else {
			drawn.Line, drawn.Points, drawn.Others = c.line(s)
		}
		c.Series, c.Others = append(c.Series, drawn), c.Others || drawn.Others != ""
	}
	step := int(roundStep(int64(c.Steps)))
	for n := step; n <= c.Steps; n += step {
		c.Iterations = append(c.Iterations, tick{At: percent(across(n-1, c.Steps)), Label: strconv.Itoa(n)})
	}
	return c
}

// histogram draws bars from the baseline, upward if direction is -1. The least
// of them can still be seen.
func histogram(shares [bins]float64, tallest, baseline, direction float64) string {
	var path strings.Builder
	const width = float64(square) / bins
	for i, share := range shares {
		if share > 0 {
			height := direction * max(0.9*baseline*share/tallest, square/100)
			fmt.Fprintf(&path, "M%.0f %.0fv%.0fh%.0fV%.0fz", (float64(i)+0.07)*width, baseline, height, 0.86*width, baseline)
		}
	}
	return path.String()
}

// across is the place of step i of n, from 0 to 1.
func across(i, n int) float64 { return (float64(i) + 0.5) / float64(n) }

func (c *charts) down(wall time.Duration) float64 { return square * (1 - c.StepAxis.share(wall)) }

// line draws a point for each step, and joins those that are used.
func (c *charts) line(s sample) (line, used, others string) {
	var l, u, o strings.Builder
	for i, step := range s.Steps {
		at, move := fmt.Sprintf("%.1f %.0f", square*across(i, c.Steps), c.down(lengthOf(step.Step))), "L"
		if !step.Used {
			o.WriteString("M" + at + "h.01")
			continue
		}
		if newRound := i > 0 && step.Round != s.Steps[i-1].Round; l.Len() == 0 || newRound {
			move, c.Rounds = "M", c.Rounds || newRound
		}
		l.WriteString(move + at)
		u.WriteString("M" + at + "h.01")
	}
	return l.String(), u.String(), o.String()
}

// bands draws a stroke from the least to the greatest of each run of steps.
func (c *charts) bands(s sample) string {
	var path strings.Builder
	walls := s.walls(func(drilldown.ListedStep) bool { return true })
	for i := range maxPoints {
		from, to := i*len(walls)/maxPoints, (i+1)*len(walls)/maxPoints
		fmt.Fprintf(&path, "M%.1f %.0fV%.0fh.01", square*across((from+to)/2, c.Steps),
			c.down(slices.Min(walls[from:to])), c.down(slices.Max(walls[from:to])))
	}
	return path.String()
}

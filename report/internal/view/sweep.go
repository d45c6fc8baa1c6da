package view

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// A sweep is the points of a comparison that varied one option.
type sweep struct {
	*analyze.Comparison
	option  string
	byItems bool // Throughput is in items a second, since every point has a batch size.
	plot    *Plot
}

// maxWarnings is how many of its points' warnings a sweep shows. A busy machine gives one for each.
const maxWarnings = 3

func sweepExperiment(c *analyze.Comparison) *Experiment {
	s := sweep{Comparison: c, plot: &Plot{RateName: "calls a second"}}
	for option := range c.Sweep[0].Settings { // It has only one.
		s.option = option
	}
	if s.byItems = !slices.ContainsFunc(c.Sweep, func(p analyze.SweepPoint) bool { return p.Items == nil }); s.byItems {
		s.plot.RateName = "items a second"
	}
	for _, p := range c.Sweep {
		if n := len(s.plot.Series); n == 0 || s.plot.Series[n-1].Name != p.Runner {
			s.plot.Series = append(s.plot.Series, Series{Name: p.Runner})
		}
		series := &s.plot.Series[len(s.plot.Series)-1]
		series.Points = append(series.Points, Point{p.Settings[s.option], s.rate(p), p.Mean.Wall})
	}

	e := &Experiment{Title: "A sweep of " + s.option, Answer: lists.Map(c.Knees, s.describeKnee), Plot: s.plot, Blocks: []Block{s.table()}}
	gaps := lists.Map(c.Diffs, func(g *analyze.Gap) string { return gapHeadline(g) })
	if len(c.Diffs) > 0 {
		e.runs = []*analyze.Analysis{c.Diffs[0].A}
	}
	if len(e.Answer) == 0 {
		e.Answer = []string{fmt.Sprintf("The table gives %s, with different values of %s.", units.Count(len(c.Sweep), "run"), s.option)}
	}
	if len(c.Knees) == 0 || len(s.plot.Series) > 1 {
		e.Blocks = append(e.Blocks, lists.Map(gaps, func(text string) Block { return Block{Paragraphs: []Paragraph{{Text: text}}} })...)
	}
	for _, p := range c.Sweep {
		for _, warning := range p.Warnings {
			e.Warnings = append(e.Warnings, fmt.Sprintf("(%s, %s) %s", p.Runner, runnerspec.Settings(p.Settings), warning))
		}
	}
	if more := len(e.Warnings) - maxWarnings; more > 1 {
		e.Warnings = append(e.Warnings[:maxWarnings], fmt.Sprintf("There are %d more, which --format json has.", more))
	}
	return e
}

// rate returns the throughput that the plot shows.
func (s sweep) rate(p analyze.SweepPoint) float64 {
	if s.byItems {
		return *p.Items
	}
	return p.Throughput
}

func (s sweep) describeKnee(k analyze.Knee) string {
	points := slices.DeleteFunc(slices.Clone(s.Sweep), func(p analyze.SweepPoint) bool { return p.Runner != k.Runner })
	at := func(settings map[string]string) analyze.SweepPoint {
		return points[max(0, slices.IndexFunc(points, func(p analyze.SweepPoint) bool { return maps.Equal(p.Settings, settings) }))]
	}
	if len(points) == 0 {
		return ""
	}
	figures := func(p analyze.SweepPoint) string {
		return fmt.Sprintf("%s at %s a call", units.Rate(s.rate(p)), units.Time(p.Mean.Wall))
	}
	if k.Settings == nil {
		last := points[len(points)-1]
		return fmt.Sprintf("%s shows no point of diminishing returns up to %s, where it does %s.", k.Runner, runnerspec.Settings(last.Settings), figures(last))
	}
	knee, beyond := at(k.Settings), at(k.Beyond)
	text := fmt.Sprintf("%s %s the most throughput for its latency at %s, where it does %s. With %s it does %s",
		k.Runner, map[bool]string{true: "gives", false: "may give"}[k.Clear], runnerspec.Settings(k.Settings), figures(knee), runnerspec.Settings(k.Beyond), figures(beyond))
	if !k.Clear {
		return text + ", but that difference could be noise. More --rounds would tell."
	}
	return fmt.Sprintf("%s, and what grows most is %s (%s).", text, wording.OfRow(k.Grows).Activity, units.SignedTime(k.Growth))
}

// minBucketShare is the share of some step from which a bucket gets a column.
const minBucketShare = 0.05

func (s sweep) table() (b Block) {
	_, longest := s.plot.Extent()
	scale := units.ScaleFor(longest)
	t := &Table{Title: "Times by " + s.option, Unit: scale.Unit}
	for _, p := range s.Sweep {
		name := p.Settings[s.option]
		if len(s.plot.Series) > 1 {
			name = p.Runner + ", " + name
		}
		t.Rows = append(t.Rows, Row{Name: name})
	}
	column := func(heading string, cell func(analyze.SweepPoint) Cell) {
		cells := lists.Map(s.Sweep, cell)
		if slices.ContainsFunc(cells, func(c Cell) bool { return c.Text != "" }) {
			t.Columns = append(t.Columns, Column{Heading: heading})
			for i := range cells {
				t.Rows[i].Cells = append(t.Rows[i].Cells, cells[i])
			}
		}
	}
	column("calls", func(p analyze.SweepPoint) Cell { return Cell{Text: units.Rate(p.Throughput)} })
	column("items", func(p analyze.SweepPoint) (c Cell) {
		if p.Items != nil {
			c.Text = units.Rate(*p.Items)
		}
		return c
	})
	column("mean", func(p analyze.SweepPoint) Cell { return timeCell(scale.Number, p.Mean.Wall) })
	for _, percentile := range percentiles[1:] {
		column(percentile.name, func(p analyze.SweepPoint) (c Cell) {
			if p.Steps >= percentile.minSteps {
				c = timeCell(scale.Number, percentile.of(p.Latency))
			}
			return c
		})
	}
	var shown []string
	for _, bucket := range ledgerRows(&s.Sweep[0].Mean) {
		of := func(p analyze.SweepPoint) time.Duration { return value(&p.Mean, bucket) }
		matters := func(p analyze.SweepPoint) bool { return float64(of(p).Abs()) >= minBucketShare*float64(p.Mean.Wall) }
		if !isDetail(bucket) && bucket != wall && slices.ContainsFunc(s.Sweep, matters) {
			shown = append(shown, bucket)
			column(bucket, func(p analyze.SweepPoint) Cell { return timeCell(scale.Number, of(p)) })
		}
	}
	b.Table = t
	b.say(fmt.Sprintf("The mean call is mostly %s. A percentile is given only where there are calls enough for it.", wording.List(shown)))
	return b
}

package htmlpage

import (
	"fmt"
	"slices"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
	"github.com/tracegap/tracegap/report/internal/htmltimeline"
	"github.com/tracegap/tracegap/report/internal/view"
)

// A drawnRun is a run, with the steps that the page holds of it.
type drawnRun struct {
	*view.Run
	// These are all nil if the result was decoded from JSON.
	spans  *drilldown.Run
	steps  []drilldown.ListedStep
	packed *packedRun

	index int // of packed in the page, or -1
}

// run returns how a run is drawn, and adds its steps to the page the first time.
func (b *builder) run(run *view.Run) *drawnRun {
	if b.runs[run] != nil {
		return b.runs[run]
	}
	r := &drawnRun{Run: run, spans: run.Drilldown(), index: -1}
	if r.spans != nil {
		r.steps = r.spans.EveryStep()
		r.packSteps(b.limits)
		r.index, b.Runs = len(b.Runs), append(b.Runs, r.packed)
	}
	b.runs[run] = r
	return r
}

// drawings returns nil if the run has no timeline.
func (r *drawnRun) drawings() *htmltimeline.Set {
	if r.packed == nil {
		return nil
	}
	return r.packed.Drawings
}

func (r *drawnRun) side(who label) side {
	s := side{label: who, About: r.About, Wall: units.Time(r.Wall), Run: r.index, LeftOut: r.stepsLeftOut().String()}
	if who.Name != r.Name {
		s.FullName = r.Name
	}
	if r.OwnTimer > 0 {
		s.OwnTimer = units.Time(r.OwnTimer)
	}
	switch {
	case r.drawings() != nil:
		s.HasTimeline, s.Shown, s.Caveats = true, r.packed.Captions[0], r.caveats().String()
	case r.spans != nil && r.spans.DurationsOnly:
		s.Shown.Text = "No timeline: this format says how long things took, but not when they ran."
	default:
		s.Shown.Text = "No timeline: there is no traced step to draw."
	}
	return s
}

// whichStep says which step or traced call is drawn, and how it differs from the typical one, which is a mean.
func (r *drawnRun) whichStep(index int, step drilldown.Step) string {
	length, typical := units.Time(lengthOf(step)), units.Time(r.Wall)
	if r.packed.Untraced {
		call := fmt.Sprintf("Traced call %d of %d", index+1, len(r.spans.Traced))
		if r.Rounds > 1 {
			call += fmt.Sprintf(", from round %d", step.Round+1)
		}
		return fmt.Sprintf("%s. Its trace covers %s, which is not a wall time: a typical call takes %s.", call, length, typical)
	}
	which := fmt.Sprintf("Step %d of %d, which takes %s.", index+1, len(r.steps), length)
	if len(r.steps) == 1 {
		which = fmt.Sprintf("The only step, which takes %s.", length)
	}
	switch {
	case r.WallIsGiven:
		which += fmt.Sprintf(" The ledger is of the given wall time, %s.", typical)
	case r.StepsUsed > 1 && index == r.packed.First:
		which += fmt.Sprintf(" It is the nearest to the typical step, a mean of %s.", typical)
	}
	return which
}

// caveats says what every drawing of the run leaves out, or could wrongly be taken to show.
func (r *drawnRun) caveats() (caveats wording.Sentences) {
	caveats.Add(r.Rounds > 0, "Tracing slows the host, and what the caller does outside the trace is not drawn.")
	caveats.Add(r.spans.GPU == model.GPUUnseen, "The GPU's work was not recorded.")
	caveats.Add(r.spans.GPU == model.GPUUnaligned, "Where the GPU's lanes lie against the host's is not known.")
	caveats.Add(r.spans.Coarse, "A device span is a whole node or engine, with any gaps between its kernels.")
	return caveats
}

// caveatsOfStep says what the drawing of one step leaves out.
func (r *drawnRun) caveatsOfStep(t *htmltimeline.Timeline) (caveats wording.Sentences) {
	caveats.Add(!slices.Contains(r.spans.Timelines, t.Step.Timeline), "Other steps are in flight beside it, and their work is not drawn.")
	caveats.Add(t.Resolution > 0, fmt.Sprintf("To keep the file small, neighbours shorter than %s are merged: %d of %s, and the ledger likewise. "+
		"They keep their row, but may lose their names.", units.Time(t.Resolution), t.Merged, units.Count(t.Spans, "span")))
	caveats.Add(t.LanesLeftOut > 0, fmt.Sprintf("Left out of the lanes, but not of the ledger: %s on the %s with least work.",
		units.Count(t.OffLane, "span"), units.Count(t.LanesLeftOut, "lane")))
	caveats.Add(t.TooDeep > 0, fmt.Sprintf("Nested too deep to draw: %s.", units.Count(t.TooDeep, "span")))
	return caveats
}

// whyNoSpans explains why a finding with the given subject highlights nothing.
func (r *drawnRun) whyNoSpans(subject drilldown.Subject) string {
	switch {
	case r.drawings() == nil:
		return "No spans to show: there is no timeline."
	case subject == nil:
		return "No spans to show: this is not about a particular part of the step."
	case r.Rounds > 0:
		return "No spans to show: this time is not in the traced calls that are drawn."
	case r.drawings().Timelines[0].Resolution > 0:
		return "No spans to show: they were merged, or are not in the steps that are drawn."
	}
	return "No spans to show: this time is not in the steps that are drawn."
}

// latencyCharts draws the steps of one run or two. Unless a run has several, it says why there are no charts.
func latencyCharts(runs []*drawnRun, labels []label) (drawn *charts, whyNot string) {
	var samples []sample
	whyNot = "One step has no distribution. Record more to see how much it varies."
	for i, r := range runs {
		if r.spans == nil {
			return nil, "The steps cannot be drawn, because a result that was read from JSON does not hold them."
		}
		if r.spans.DurationsOnly {
			whyNot = "This format gives one mean step, however many ran, so it has no distribution. A format that times each step would show one."
		}
		samples = append(samples, sample{label: labels[i], Steps: r.steps, P50: r.P50, P99: r.P99})
	}
	if !slices.ContainsFunc(samples, func(s sample) bool { return len(s.Steps) > 1 }) {
		return nil, whyNot
	}
	return newCharts(samples...), ""
}

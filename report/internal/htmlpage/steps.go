package htmlpage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
	"github.com/tracegap/tracegap/report/internal/htmltimeline"
)

// This file chooses what the page holds of a run's steps, so that any of them can be picked.

// packedRun is what the page's script knows of a run.
type packedRun struct {
	Noun  string `json:"noun"` // "Step" or "Timed call"
	Count int    `json:"count"`
	First int    `json:"first"` // the index of the step that is picked at first

	Ledgers *htmltimeline.Ledgers `json:"ledgers"`
	Typical []time.Duration       `json:"typical"` // the typical steps' mean for each of the ledgers' rows
	Remarks []string              `json:"remarks"`
	// Untraced is set when the steps are calls with no spans of their own, and the Drawings are of other calls.
	Untraced bool `json:"untraced"`

	Drawings *htmltimeline.Set `json:"drawings"` // nil if there is no timeline
	Captions []caption         `json:"captions"` // one for each of the drawings
}

// A caption says which step a drawing is of.
type caption struct {
	Index   int    `json:"index"` // of the step, or of the traced call
	Text    string `json:"text"`
	Caveats string `json:"caveats,omitempty"`
}

// ledgerShare is the most of a run's room that its ledgers take. They come before its spans.
const ledgerShare = 0.8

// packSteps fills in r.packed.
func (r *drawnRun) packSteps(l limits) {
	p := &packedRun{Noun: "Step", Count: len(r.steps), Untraced: r.spans.StepsAreCalls}
	if r.packed = p; p.Untraced {
		p.Noun = "Timed call"
	}
	typical := slices.DeleteFunc(slices.Clone(r.steps), func(s drilldown.ListedStep) bool { return !s.Typical })
	nearest := nearestMean(lists.Map(typical, func(s drilldown.ListedStep) drilldown.Step { return s.Step }))
	p.First = slices.IndexFunc(r.steps, func(s drilldown.ListedStep) bool { return s.Typical && s.Step == nearest })

	ledgers, remarks := make([]htmltimeline.StepLedger, len(r.steps)), map[string]int{}
	for i, s := range r.steps {
		remark := remarkOn(s, len(remarks) < l.items)
		if _, known := remarks[remark]; !known {
			remarks[remark], p.Remarks = len(remarks), append(p.Remarks, remark)
		}
		ledgers[i] = htmltimeline.StepLedger{Index: i, Remark: remarks[remark], Rows: s.Rows}
	}
	p.Ledgers = htmltimeline.PackLedgers(ledgers, int(ledgerShare*float64(l.timelineBytes)), p.First)
	p.Typical = meanRows(typical, p.Ledgers.Rows)

	if r.spans.DurationsOnly || len(r.spans.Explaining) == 0 {
		return
	}
	all, order := r.spans.Traced, []int(nil)
	if p.Untraced {
		first := slices.Index(all, nearestMean(r.spans.Explaining))
		order = []int{first}
		for i := range all {
			if i != first {
				order = append(order, i)
			}
		}
	} else {
		all, order = lists.Map(r.steps, func(s drilldown.ListedStep) drilldown.Step { return s.Step }), r.drawingOrder(ledgers)
	}
	p.Drawings = htmltimeline.Pack(r.spans, lists.Map(order, func(i int) drilldown.Step { return all[i] }),
		htmltimeline.Limits{Bytes: l.timelineBytes - p.Ledgers.Size(), Lanes: l.lanes, Name: shortName})
	for i, t := range p.Drawings.Timelines {
		p.Captions = append(p.Captions, caption{order[i], r.whichStep(order[i], t.Step), r.caveatsOfStep(t).String()})
	}
}

// remarkOn says what part a step has in the report's figures.
func remarkOn(s drilldown.ListedStep, nameKind bool) string {
	switch {
	case s.SetAside:
		return "It was set aside, and counts in no figure."
	case !s.Used && nameKind:
		return "It is of the kind “" + shortName(s.Kind) + "”, and the typical step is of another."
	case !s.Used:
		return "It is of another kind than the typical step."
	case s.Tail:
		return "It is among the slowest tenth."
	case s.Typical:
		return "It is averaged into the typical step."
	}
	return "It is too short or too long to be averaged into the typical step."
}

// drawingOrder lists the steps whose spans are most wanted first: the one nearest to the
// typical step, the slowest with each remark, and then the others from the slowest down.
func (r *drawnRun) drawingOrder(ledgers []htmltimeline.StepLedger) []int {
	p := r.packed
	bySlowest := slices.DeleteFunc(slices.Clone(p.Ledgers.Kept), func(i int) bool { return i == p.First })
	slices.SortStableFunc(bySlowest, func(a, b int) int { return cmp.Compare(lengthOf(r.steps[b].Step), lengthOf(r.steps[a].Step)) })
	leaders, others, led := []int{p.First}, []int(nil), map[int]bool{ledgers[p.First].Remark: true}
	for _, i := range bySlowest {
		if remark := ledgers[i].Remark; led[remark] {
			others = append(others, i)
		} else {
			leaders, led[remark] = append(leaders, i), true
		}
	}
	return append(leaders, others...)
}

func lengthOf(s drilldown.Step) time.Duration { return time.Duration(s.End - s.Start) }

// nearestMean returns the step whose length is nearest to the mean of them all.
func nearestMean(steps []drilldown.Step) drilldown.Step {
	var total time.Duration
	for _, s := range steps {
		total += lengthOf(s)
	}
	mean := total / time.Duration(len(steps))
	return slices.MinFunc(steps, func(a, b drilldown.Step) int {
		return cmp.Compare((lengthOf(a) - mean).Abs(), (lengthOf(b) - mean).Abs())
	})
}

func meanRows(steps []drilldown.ListedStep, rows []string) []time.Duration {
	totals := map[string]time.Duration{}
	for _, s := range steps {
		for _, r := range s.Rows {
			totals[r.Row] += time.Duration(r.Time)
		}
	}
	return lists.Map(rows, func(row string) time.Duration { return totals[row] / time.Duration(len(steps)) })
}

// stepsLeftOut says which steps' ledgers and spans the page has no room for.
func (r *drawnRun) stepsLeftOut() (s wording.Sentences) {
	p := r.packed
	if p == nil {
		return nil
	}
	s.Add(p.Ledgers.Group > 1, fmt.Sprintf("Its %d steps are too many for one file, so only the slowest of every %d can be picked; "+
		"tracegap export --to parquet has every step's ledger.", p.Count, p.Ledgers.Group))
	switch drawn := len(p.Captions); {
	case drawn == 0:
	case p.Untraced:
		s.Add(drawn < len(r.spans.Traced), fmt.Sprintf("To keep the file small, it holds the spans of %d of %s.", drawn, units.Count(len(r.spans.Traced), "traced call")))
	default:
		s.Add(drawn < p.Count, fmt.Sprintf("To keep the file small, it holds the spans of %d of %s: a typical one and the slowest. "+
			"tracegap export --to perfetto has them all.", drawn, units.Count(p.Count, "step")))
	}
	return s
}

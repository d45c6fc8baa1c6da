package analyze

import (
	"iter"
	"slices"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// AccountedSteps yields each step with its own ledger, for the comparison of ranks and the export of tables.
func (s runSource) AccountedSteps() iter.Seq[drilldown.AccountedStep] {
	return func(yield func(drilldown.AccountedStep) bool) {
		run := s.run
		type place struct{ timeline, number int }
		places := map[*steps.Step]place{}
		for i, t := range run.Cut {
			for n := range t.Steps {
				places[&t.Steps[n]] = place{i, len(places)}
			}
		}
		kinds, typical := map[*steps.Step]int{}, map[*steps.Step]bool{}
		for i, ofKind := range run.StepsByKind {
			for _, step := range ofKind {
				kinds[step.Step] = i
			}
		}
		for _, step := range steps.Select(steps.Typical, run.Steps) {
			typical[step.Step] = true
		}

		for i, step := range run.AllSteps {
			kind := kinds[step.Step]
			out := drilldown.AccountedStep{
				Number: i, Kind: run.Kinds[kind].Name, Used: kind == run.Shown, Typical: typical[step.Step],
				Start: step.Start, End: step.End, Rows: rowTimes(&step.Ledger), Timeline: -1,
			}
			if at, traced := places[step.Step]; traced {
				out.Timeline, out.Number = at.timeline, at.number
				out.Work, out.Labels, out.Issuers = step.Work(), step.Step.Timeline.Labels, step.Step.Timeline.Issuers
			}
			if !yield(out) {
				return
			}
		}
	}
}

// everyStep lists the steps for a reader to choose from. Unlike AccountedSteps, it has those that were set aside.
func (s runSource) everyStep(describe func(steps.Step) drilldown.Step) []drilldown.ListedStep {
	run := s.run
	var listed []drilldown.ListedStep
	places := make(map[*steps.Step]int, len(run.AllSteps))
	var all []*steps.Step
	if run.TimesCalls() {
		all = lists.Map(run.Steps, func(step *ledger.Step) *steps.Step { return step.Step })
	} else {
		for _, t := range run.Cut {
			for n := range t.Steps {
				all = append(all, &t.Steps[n])
			}
		}
	}
	for i, step := range all {
		listed, places[step] = append(listed, drilldown.ListedStep{Step: describe(*step), SetAside: true}), i
	}
	for kind, ofKind := range run.StepsByKind {
		for _, step := range ofKind {
			if i, ok := places[step.Step]; ok {
				listed[i].Kind, listed[i].SetAside, listed[i].Used, listed[i].Rows = run.Kinds[kind].Name, false, kind == run.Shown, rowTimes(&step.Ledger)
			}
		}
	}
	for _, step := range steps.Select(steps.Typical, run.Steps) {
		listed[places[step.Step]].Typical = true
	}
	if run.HasTail() {
		for _, step := range steps.Select(steps.Tail, run.Steps) {
			listed[places[step.Step]].Tail = true
		}
	}
	setAside := slices.DeleteFunc(all, func(step *steps.Step) bool { return !listed[places[step]].SetAside })
	for _, step := range accountAfresh(setAside, run.Accounted) {
		listed[places[step.Step]].Rows = rowTimes(&step.Ledger)
	}
	return listed
}

// accountAfresh works out the ledgers of steps that the analysis had no use for.
func accountAfresh(found []*steps.Step, timelines []*ledger.Timeline) []*ledger.Step {
	sweepable := map[*steps.Timeline]*ledger.Timeline{}
	for _, t := range timelines {
		sweepable[t.Timeline] = t
	}
	all := lists.Map(found, func(s *steps.Step) *ledger.Step { return &ledger.Step{Step: s, Timeline: sweepable[s.Timeline]} })
	for _, group := range ledger.ByTimeline(all) {
		group[0].Timeline.Sweep(ledger.Windows(group), func(i int, r ledger.Row, _ model.LabelID, d model.Time) { group[i].Ledger[r] += d })
	}
	return all
}

func rowTimes(l *ledger.Ledger) (rows []drilldown.RowTime) {
	var unresolved model.Time
	for row := range ledger.NumRows {
		if row.Name() == "" {
			unresolved += l[row]
		} else if l[row] != 0 {
			rows = append(rows, drilldown.RowTime{Bucket: row.Bucket().String(), Row: row.Name(), Time: l[row]})
		}
	}
	if name := drilldown.RowName(""); unresolved != 0 {
		rows = append(rows, drilldown.RowTime{Bucket: name, Row: name, Time: unresolved})
	}
	return rows
}

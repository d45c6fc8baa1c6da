package ledger

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/analyze/internal/input"
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// A Step is a step with its ledger.
type Step struct {
	*steps.Step
	Ledger Ledger
	// Timeline can be swept again for more detail. It is nil for a timed call.
	Timeline *Timeline
}

// Accounts holds a ledger for each step of a [steps.Set], in fields of the same meaning.
type Accounts struct {
	Used, All, Traced []*Step
	First             *Step
	// Kinds holds the steps of each of the set's kinds.
	Kinds [][]*Step
	// Timelines has the set's timelines, or the slots of those whose steps overlap.
	Timelines []*Timeline

	// Phases splits the typical timed call, and adds up to its length. It is zero
	// if the steps are not timed calls.
	Phases input.Phases
}

// Account works out the ledger of each of a run's steps.
func Account(run *input.Run, set *steps.Set) *Accounts {
	a, timelines := new(Accounts), map[*steps.Timeline]*Timeline{}
	for _, whole := range set.Timelines {
		parts := whole.Slots
		if len(parts) == 0 {
			parts = []*steps.Timeline{whole}
		}
		for _, t := range parts {
			timelines[t] = &Timeline{Timeline: t, candidates: candidatesOf(t), sight: sightOf(run)}
			a.Timelines = append(a.Timelines, timelines[t])
		}
	}

	a.Traced = accountSpans(set.Traced, timelines)
	if run.Calls.TracesCoverFetch {
		for i, s := range a.Traced {
			dropBinding(&s.Ledger, run.Calls.Traced[i].Binding)
		}
	}
	if run.TimesCalls() {
		a.Phases = typicalPhases(set.All)
		a.Kinds = lists.Map(set.Kinds, func(k *steps.Kind) []*Step {
			return accountCalls(k.Steps, &run.Calls.Visibility)
		})
		a.All = a.Kinds[set.Shown]
	} else {
		a.All, a.First = accountSpans(set.All, timelines), accountSpans([]*steps.Step{set.First}, timelines)[0]
		a.Kinds = byKind(a.All, set.Kinds)
	}
	a.Used = a.Kinds[set.Shown]
	return a
}

func byKind(all []*Step, kinds []*steps.Kind) [][]*Step {
	if len(kinds) == 1 {
		return [][]*Step{all}
	}
	accounted := make(map[*steps.Step]*Step, len(all))
	for _, s := range all {
		accounted[s.Step] = s
	}
	return lists.Map(kinds, func(k *steps.Kind) []*Step {
		return lists.Map(k.Steps, func(s *steps.Step) *Step { return accounted[s] })
	})
}

// accountSpans works out the ledgers of steps of timelines.
func accountSpans(found []*steps.Step, timelines map[*steps.Timeline]*Timeline) []*Step {
	all := lists.Map(found, func(s *steps.Step) *Step { return &Step{Step: s, Timeline: timelines[s.Timeline]} })
	for _, group := range ByTimeline(all) {
		lists.ForParts(group, 1, func(part []*Step) {
			part[0].Timeline.Sweep(Windows(part), func(i int, r Row, _ model.LabelID, d model.Time) { part[i].Ledger[r] += d })
		})
	}
	return all
}

// Windows returns the window of each step.
func Windows(of []*Step) []steps.Window {
	return lists.Map(of, func(s *Step) steps.Window { return s.Window })
}

// ByTimeline groups traced steps by their timeline. The groups come in the order
// that they are first met, and each is in order of time, as a sweep needs.
func ByTimeline(traced []*Step) (groups [][]*Step) {
	index := map[*Timeline]int{}
	for _, s := range traced {
		i, ok := index[s.Timeline]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			index[s.Timeline] = i
		}
		groups[i] = append(groups[i], s)
	}
	for i, group := range groups {
		if !slices.IsSortedFunc(group, func(a, b *Step) int { return cmp.Compare(a.Start, b.Start) }) {
			groups[i] = steps.SortedBy(group, func(s *Step) model.Time { return s.Start })
		}
	}
	return groups
}

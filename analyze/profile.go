package analyze

import (
	"slices"
	"sync"

	"github.com/tracegap/tracegap/internal/model"
)

// A profile totals some steps by label, so that rules need not walk the spans.
type profile struct {
	steps   int
	usages  []usage // in the order first met
	exposed []exposure
}

// An exposure totals the ledger's time that is put down to one label of one sheet.
type exposure struct {
	*model.Label
	times [model.NumBuckets]model.Time
}

// A usage totals the spans of one kind and label, hidden or not.
type usage struct {
	*model.Label
	kind  model.Kind
	calls int
	time  model.Time
}

func newProfile(steps []*step, basis [model.NumBuckets]model.Basis) *profile {
	p := &profile{steps: max(len(steps), 1)}
	for _, steps := range bySheet(steps) {
		sh := steps[0].sheet
		var exposing sync.WaitGroup
		exposing.Go(func() { p.expose(steps, basis) })
		index := make([][model.NumKinds]int32, len(sh.Labels)) // into p.usages, from 1
		p.usages = slices.Grow(p.usages, len(sh.Labels))
		for _, s := range steps {
			for _, span := range s.spans() {
				i := &index[span.Label][span.Kind]
				if *i == 0 {
					p.usages = append(p.usages, usage{Label: &sh.Labels[span.Label], kind: span.Kind})
					*i = int32(len(p.usages))
				}
				u := &p.usages[*i-1]
				u.calls, u.time = u.calls+1, u.time+span.End-span.Start
			}
		}
		exposing.Wait()
	}
	return p
}

// expose adds the ledger's time in some steps of one sheet.
func (p *profile) expose(steps []*step, basis [model.NumBuckets]model.Basis) {
	sh := steps[0].sheet
	totals := make([][model.NumBuckets]model.Time, len(sh.Labels))
	sweep(sh.claims, windowsOf(steps), basis, func(_ int, r row, label model.LabelID, d model.Time) {
		if r != unresolved {
			totals[label][rows[r].bucket] += d
		}
	})
	p.exposed = slices.Grow(p.exposed, len(sh.Labels))
	for id, times := range totals {
		if times != [model.NumBuckets]model.Time{} {
			p.exposed = append(p.exposed, exposure{&sh.Labels[id], times})
		}
	}
}

// bySheet groups steps by their sheet, each group in order of time.
func bySheet(steps []*step) (groups [][]*step) {
	index := map[*sheet]int{}
	for _, s := range steps {
		if _, ok := index[s.sheet]; !ok {
			index[s.sheet], groups = len(groups), append(groups, nil)
		}
		groups[index[s.sheet]] = append(groups[index[s.sheet]], s)
	}
	for _, group := range groups {
		copy(group, sortedBy(group, func(s *step) model.Time { return s.start }))
	}
	return groups
}

// A tally is what some spans come to in one step, on average.
type tally struct {
	calls, bytes, flops float64
	time                model.Time
}

func (p *profile) tally(match func(*usage) bool) (t tally) {
	for i := range p.usages {
		if u := &p.usages[i]; match(u) {
			n := float64(u.calls)
			t.calls, t.bytes, t.flops, t.time = t.calls+n, t.bytes+n*float64(u.Bytes), t.flops+n*float64(u.FLOPs), t.time+u.time
		}
	}
	n := float64(p.steps)
	return tally{t.calls / n, t.bytes / n, t.flops / n, divide(t.time, p.steps)}
}

func isKernel(u *usage) bool { return u.kind.IsKernel() }
func isCopy(u *usage) bool   { return u.kind.IsCopy() }

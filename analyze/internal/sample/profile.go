package sample

import (
	"slices"
	"sync"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// A Profile totals the spans of some steps by label, so that rules need not walk them.
type Profile struct {
	// Steps is the number of steps that the totals are over, and at least 1.
	Steps int
	// Usages count all spans, and Exposures only the time that the ledger gives them.
	// Both are in the order that their labels were first met.
	Usages    []Usage
	Exposures []Exposure

	usesGPU bool
}

// A Usage totals the spans of one kind and label, whether or not they were hidden behind other work.
type Usage struct {
	*model.Label
	Kind model.Kind
	// IsOpRun is set when each of the spans is one whole run of an op.
	IsOpRun bool
	Calls   int
	Time    model.Time
}

// An Exposure totals the time that the ledger puts down to one label of one timeline.
type Exposure struct {
	*model.Label
	Times [model.NumBuckets]model.Time
}

// NewProfile totals traced steps of a run with the given coverage. The scale, which may be nil, applies to the exposures.
func NewProfile(traced []*ledger.Step, coverage *model.Coverage, scale *Scale) *Profile {
	p := &Profile{Steps: max(len(traced), 1), usesGPU: coverage.GPU != model.NoGPU}
	for _, groups := range bySharedLabels(ledger.ByTimeline(traced)) {
		var exposing sync.WaitGroup
		exposing.Go(func() { p.addExposures(groups, scale) })
		p.addUsages(slices.Concat(groups...), coverage.Coarse)
		exposing.Wait()
	}
	return p
}

// bySharedLabels puts together the groups of steps that are slots of one timeline.
func bySharedLabels(groups [][]*ledger.Step) (shared [][][]*ledger.Step) {
	index := map[*model.Label]int{}
	for _, group := range groups {
		labels := &group[0].Timeline.Labels[0]
		if _, ok := index[labels]; !ok {
			index[labels], shared = len(shared), append(shared, nil)
		}
		shared[index[labels]] = append(shared[index[labels]], group)
	}
	return shared
}

// addUsages adds the spans of some steps that share their labels. In a coarse timeline,
// each span on the device is a whole op.
func (p *Profile) addUsages(group []*ledger.Step, coarse bool) {
	labels := group[0].Timeline.Labels
	index := make([][model.NumKinds]int32, len(labels)) // 1 more than an index into p.Usages, or 0
	p.Usages = slices.Grow(p.Usages, len(labels))
	for _, s := range group {
		for span := range s.Work() {
			i := &index[span.Label][span.Kind]
			if *i == 0 {
				isOpRun := span.Kind == model.HostOp || span.Kind == model.Dispatch || coarse && span.Kind.IsKernel()
				p.Usages = append(p.Usages, Usage{Label: &labels[span.Label], Kind: span.Kind, IsOpRun: isOpRun})
				*i = int32(len(p.Usages))
			}
			u := &p.Usages[*i-1]
			u.Calls, u.Time = u.Calls+1, u.Time+span.End-span.Start
		}
	}
}

// minStepsInPart is the fewest steps that are worth a sweep, and a table of totals, of their own.
const minStepsInPart = 64

// addExposures adds the ledger's time in some groups of steps that share their labels.
func (p *Profile) addExposures(groups [][]*ledger.Step, scale *Scale) {
	t := groups[0][0].Timeline
	totals := make([][model.NumBuckets]model.Time, len(t.Labels))
	for _, group := range groups {
		parts := lists.InParts(group, minStepsInPart, func(part []*ledger.Step) [][model.NumBuckets]model.Time {
			own := totals
			if part[0] != group[0] {
				own = make([][model.NumBuckets]model.Time, len(t.Labels))
			}
			part[0].Timeline.Sweep(ledger.Windows(part), func(_ int, r ledger.Row, label model.LabelID, d model.Time) {
				if bucket := r.Bucket(); bucket != ledger.NoBucket {
					own[label][bucket] += scale.Of(r, d)
				}
			})
			return own
		})
		for _, own := range parts[1:] {
			for label := range own {
				for bucket, d := range own[label] {
					totals[label][bucket] += d
				}
			}
		}
	}
	p.Exposures = slices.Grow(p.Exposures, len(t.Labels))
	for id, times := range totals {
		if times != [model.NumBuckets]model.Time{} {
			p.Exposures = append(p.Exposures, Exposure{&t.Labels[id], times})
		}
	}
}

// A Tally is what some spans come to in one step, on average.
type Tally struct {
	Calls, Bytes, FLOPs float64
	Time                model.Time
}

// Tally adds up the usages that match.
func (p *Profile) Tally(match func(*Usage) bool) (t Tally) {
	for i := range p.Usages {
		if u := &p.Usages[i]; match(u) {
			calls := float64(u.Calls)
			t.Calls += calls
			t.Bytes += calls * float64(u.Bytes)
			t.FLOPs += calls * float64(u.FLOPs)
			t.Time += u.Time
		}
	}
	n := float64(p.Steps)
	return Tally{t.Calls / n, t.Bytes / n, t.FLOPs / n, stats.Divide(t.Time, p.Steps)}
}

// IsKernel matches the usages of kernels.
func IsKernel(u *Usage) bool { return u.Kind.IsKernel() }

// IsCopy matches the usages of device copies and memsets.
func IsCopy(u *Usage) bool { return u.Kind.IsCopy() }

// FLOPs returns the known arithmetic of a step, and whether that is all of it.
func (p *Profile) FLOPs() (total float64, complete bool) {
	unknown := p.Tally(func(u *Usage) bool {
		return u.FLOPs == 0 && u.IsOpRun && (u.Class.Convolution || u.Class.MatrixProduct || u.Class.Engine)
	})
	return p.Tally(func(*Usage) bool { return true }).FLOPs, unknown.Calls == 0
}

// Engines counts the distinct compiled parts of the graph that the steps run.
func (p *Profile) Engines() int {
	names := map[string]bool{}
	for i := range p.Usages {
		if u := &p.Usages[i]; u.Class.Engine {
			names[u.Op] = true
		}
	}
	return len(names)
}

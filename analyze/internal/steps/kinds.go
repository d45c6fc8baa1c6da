package steps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
)

// Steps that do different work, such as a language model's prefill and decode, have no
// typical step between them. This file sorts steps into kinds: by what the trace calls
// them or, failing that, by their work (work.go).

const (
	// minStepsOfKind is the fewest steps that make a kind among many. With fewer there
	// would be no interval, and inputs of ever new shapes would each be a kind.
	minStepsOfKind = 5
	// maxSmallKinds is how many kinds a run may have without that many steps in each.
	maxSmallKinds = 3
)

// A Kind is those steps of a run that do the same work.
type Kind struct {
	Name string
	// Steps are those that are used, in the order they ran. There is at least one.
	Steps []*Step

	named   bool // The trace gave it its name.
	work    work // that of its commonest step, unless it is named
	partial bool // The tracer lost some of that step's work.
}

// Time returns the total length of the kind's steps.
func (k *Kind) Time() (total model.Time) {
	for _, s := range k.Steps {
		total += s.Length()
	}
	return total
}

// findKinds sorts steps into kinds, in the order of their first steps.
func findKinds(steps []*Step) []*Kind {
	if kinds := byName(steps, func(l *model.Label) string { return l.Type }); len(kinds) > 1 || kinds[0].Name != "" {
		for _, k := range kinds {
			k.Name = cmp.Or(k.Name, otherKind)
		}
		return kinds
	}
	if kinds := poolRare(byName(steps, func(l *model.Label) string { return withoutNumbers(l.Name) }), steps); len(kinds) > 1 {
		return kinds
	}
	// An event loop's requests own too little of their work to be told apart by it.
	if kinds := poolRare(byWork(steps), steps); len(kinds) > 1 && !steps[0].marker.async {
		return withDistinctNames(kinds)
	}
	return []*Kind{{Name: OnlyKind, Steps: steps}}
}

const (
	// OnlyKind names the steps of a run in which all are alike.
	OnlyKind  = "step"
	otherKind = "other"
)

// byName groups steps by a name that the labels of their markers give.
func byName(steps []*Step, nameOf func(*model.Label) string) (kinds []*Kind) {
	index := map[string]*Kind{}
	for _, s := range steps {
		name := nameOf(&s.Timeline.Labels[s.marker.label])
		if index[name] == nil {
			index[name] = &Kind{Name: name, named: true}
			kinds = append(kinds, index[name])
		}
		index[name].Steps = append(index[name].Steps, s)
	}
	return kinds
}

// poolRare makes one kind of those that are too rare to stand alone. It returns nil if
// they hold most of the steps, which then simply vary.
func poolRare(kinds []*Kind, steps []*Step) []*Kind {
	if len(kinds) < 2 || len(kinds) <= maxSmallKinds && len(MostRepeated(kinds).Steps) >= minRepetitions {
		return kinds
	}
	isRare := map[*Step]bool{}
	var rare []*Kind
	kinds = slices.DeleteFunc(kinds, func(k *Kind) bool {
		if len(k.Steps) >= minStepsOfKind {
			return false
		}
		rare = append(rare, k)
		for _, s := range k.Steps {
			isRare[s] = true
		}
		return true
	})
	switch {
	case 2*len(isRare) > len(steps):
		return nil
	case len(rare) > 1:
		pooled := slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return !isRare[s] })
		return append(kinds, &Kind{Name: otherKind, Steps: pooled, named: true})
	}
	return append(kinds, rare...)
}

func withDistinctNames(kinds []*Kind) []*Kind {
	seen := map[string]int{}
	for _, k := range kinds {
		if seen[k.Name]++; seen[k.Name] > 1 {
			k.Name = fmt.Sprintf("%s (%d)", k.Name, seen[k.Name])
		}
	}
	return kinds
}

// MostRepeated returns the kind that has most steps or, of equals, takes most time.
func MostRepeated(kinds []*Kind) *Kind {
	return slices.MaxFunc(kinds, func(a, b *Kind) int {
		return cmp.Or(cmp.Compare(len(a.Steps), len(b.Steps)), cmp.Compare(a.Time(), b.Time()))
	})
}

// Weight says how much a kind counts when one is chosen to be shown. That is its time,
// unless it is a single step that the trace does not name, which may be the program's set-up.
func (k *Kind) Weight() model.Time {
	if len(k.Steps) == 1 && !k.named {
		return 0
	}
	return k.Time()
}

// MatchKinds pairs each of one run's kinds with the same kind of another's, by its index
// there. That is -1 for a kind that the other lacks. No kind has two partners.
func MatchKinds(a, b []*Kind) []int {
	named, worked := map[string]int{}, newWorkIndex()
	for i, k := range b {
		if k.named {
			named[k.Name] = i
		}
		worked.add(k.typicalWork())
	}
	partial := slices.ContainsFunc(slices.Concat(a, b), func(k *Kind) bool { return k.partial })
	partners, taken := slices.Repeat([]int{-1}, len(a)), map[int]bool{}
	for i, k := range a {
		partner, found := named[k.Name]
		if !k.named || len(named) == 0 {
			partner, found = worked.find(k.typicalWork(), partial)
		}
		if found && !taken[partner] {
			partners[i], taken[partner] = partner, true
		}
	}
	return partners
}

// typicalWork returns the work that the kind was found by, or else that of its middle step.
// It is empty for timed calls, and for a pool of rare kinds.
func (k *Kind) typicalWork() work {
	if middle := k.Steps[len(k.Steps)/2]; k.work == nil && middle.Timeline != nil && k.Name != otherKind {
		return workOf(middle)
	}
	return k.work
}

// maxNameOfWork cuts off the template arguments of a kernel's name, which can fill many lines.
const maxNameOfWork = 48

// nameOfWork names a kind after the largest part of its work that no other kind has.
func nameOfWork(own work, kindsWith map[string]int) string {
	if len(own) == 0 {
		return otherKind
	}
	part := slices.MinFunc(slices.Collect(maps.Keys(own)), func(a, b string) int {
		return cmp.Or(cmp.Compare(kindsWith[a], kindsWith[b]), cmp.Compare(own[b], own[a]), strings.Compare(a, b))
	})
	name := []rune(strings.TrimPrefix(part, "void "))
	if len(name) > maxNameOfWork {
		return "with " + string(name[:maxNameOfWork]) + "…"
	}
	return "with " + string(name)
}

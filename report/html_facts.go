package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/report/internal/htmlpage"
)

// addFacts sets the runs' environments, bases and losses side by side.
func (b *htmlBuilder) addFacts(s *htmlpage.Section, runs ...*htmlRun) {
	s.Environment = sideBySide(runs, (*htmlRun).environment, func(r *htmlRun) string {
		if r.Environment == nil || r.CallGroups != nil { // what a recording lacks is unknown
			return ""
		}
		return "none"
	})
	s.Environment = b.someFacts(s.Environment)

	ownBasis := map[string]string{}
	for _, r := range runs {
		maps.Copy(ownBasis, r.DetailBasis)
	}
	for _, name := range append(buckets(), slices.Sorted(maps.Keys(ownBasis))...) {
		fact := htmlpage.Fact{Name: name}
		bucket, _, _ := strings.Cut(name, ".")
		for _, r := range runs {
			basis := cmp.Or(r.DetailBasis[name], r.Basis[bucket])
			if basis == model.Unrecorded.String() {
				basis = "not recorded"
			}
			fact.Values = append(fact.Values, basis)
		}
		s.Bases = append(s.Bases, fact)
	}

	meanings := map[string]string{}
	s.Losses = sideBySide(runs, func(r *htmlRun) map[string]string {
		counts := map[string]string{}
		for name, n := range r.Losses {
			counts[name] = strconv.Itoa(n)
		}
		if r.detail != nil {
			for loss := range r.detail.Losses {
				meanings[loss.Name] = max(meanings[loss.Name], loss.Meaning)
			}
		}
		return counts
	}, func(*htmlRun) string { return "0" })
	for i := range s.Losses {
		s.Losses[i].Meaning = meanings[s.Losses[i].Name]
	}
	s.Losses = b.someFacts(s.Losses)
}

// environment adds what a bare trace knows of itself to what a bundle records.
func (r *htmlRun) environment() map[string]string {
	facts := map[string]string{"format": r.Format, "device": r.Device, "steps from": r.StepsFrom}
	if r.detail != nil {
		facts["gpu.0"], facts["rank"] = r.detail.GPUName, r.detail.Rank
	}
	maps.Copy(facts, r.Environment)
	maps.DeleteFunc(facts, func(_, value string) bool { return value == "" })
	return facts
}

// sideBySide lists each run's facts by name, with absent standing in for those that it lacks.
func sideBySide(runs []*htmlRun, of func(*htmlRun) map[string]string, absent func(*htmlRun) string) (facts htmlpage.Facts) {
	var each []map[string]string
	all := map[string]string{}
	for i, r := range runs {
		each = append(each, of(r))
		maps.Copy(all, each[i])
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fact := htmlpage.Fact{Name: name}
		for i, r := range runs {
			fact.Values = append(fact.Values, cmp.Or(each[i][name], absent(r)))
		}
		facts = append(facts, fact)
	}
	return facts
}

// someFacts puts differences first, and keeps as many facts as there is room for.
func (b *htmlBuilder) someFacts(facts htmlpage.Facts) htmlpage.Facts {
	alike := func(f htmlpage.Fact) bool { return !f.Differs() }
	facts = slices.Concat(slices.DeleteFunc(slices.Clone(facts), alike), slices.DeleteFunc(facts, htmlpage.Fact.Differs))
	if more := len(facts) - b.room.items; more > 0 {
		facts = append(facts[:b.room.items], htmlpage.Fact{Name: fmt.Sprintf("%d more", more), Meaning: "left out here; --format json has them all"})
	}
	return facts
}

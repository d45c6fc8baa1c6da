// Package opmatch decides which ops of two runs are compared with each other.
// The table of a gap's ops, the HTML timeline and the pprof export all use it,
// so they agree on the row that an op belongs to.
package opmatch

import (
	"cmp"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
)

// A Catalog knows the ops that one run ran, even those that were hidden behind
// other work and so took no time. It is safe for concurrent use.
type Catalog struct {
	runtime   runtimes.Name
	timelines []*model.Timeline
}

// NewCatalog returns the catalog of a run's timelines.
func NewCatalog(runtime runtimes.Name, timelines []*model.Timeline) *Catalog {
	return &Catalog{runtime, timelines}
}

func index[V any](timelines []*model.Timeline, entry func(*model.Label) (string, V)) map[string]V {
	table := map[string]V{}
	for _, t := range timelines {
		for i := range t.Labels {
			key, value := entry(&t.Labels[i])
			table[key] = value
		}
	}
	return table
}

// A Key identifies one row of a comparison. It has either the Name of an op, or
// the Pool that several ops are added up under.
type Key struct{ Name, Pool string }

// A Matcher finds the row of each op of one run, in its comparison with another.
type Matcher struct {
	// ByFamily is set when the runs are of different runtimes. Even ops of one
	// name are then fused differently, so all are pooled by family.
	ByFamily bool

	families   map[string]string // of this run's ops, by type; only if ByFamily is set
	otherNames map[string]bool   // of the other run's ops; only if it is not, and the run is another
}

// Against returns the Matcher for c's ops. It passes over the labels of one of the runs.
func (c *Catalog) Against(other *Catalog) Matcher {
	if runtimes.Differ(c.runtime, other.runtime) {
		return Matcher{ByFamily: true, families: index(c.timelines, func(l *model.Label) (string, string) { return l.Type, l.FamilyName() })}
	}
	if c == other {
		return Matcher{}
	}
	return Matcher{otherNames: index(other.timelines, func(l *model.Label) (string, bool) { return l.OpName(), true })}
}

// Type returns the type that an op is compared under: its own, or its family.
func (m Matcher) Type(opType string) string {
	if m.ByFamily {
		return m.families[opType]
	}
	return opType
}

// Key matches an op by name if the other run ran it too, and otherwise pools it by type.
func (m Matcher) Key(name, opType string) Key {
	if opType != "" && (m.ByFamily || m.otherNames != nil && !m.otherNames[name]) {
		return Key{Pool: m.Type(opType)}
	}
	return Key{Name: name}
}

// Shown returns k as results show it. A family is shown as an op of that name,
// whereas a pool of unmatched ops has no name.
func (m Matcher) Shown(k Key) Key {
	if m.ByFamily {
		return Key{Name: cmp.Or(k.Name, k.Pool)}
	}
	return k
}

package analyze

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/model"
)

// ops splits a profile's ledger by op. Time that no named span claims, such as
// idle time, belongs to none.
func (m *measured) ops(p *profile) []Op {
	byName := map[string]*Op{}
	for _, e := range p.exposed {
		addOp(byName, e.Label, e.times, m.GPU != model.NoGPU)
	}

	ops := make([]Op, 0, len(byName))
	for _, op := range byName {
		for _, times := range []map[string]time.Duration{op.Buckets, op.Kernels} {
			for key, total := range times {
				times[key] = time.Duration(divide(model.Time(total), p.steps))
			}
		}
		for _, d := range op.Buckets {
			op.Time += d
		}
		ops = append(ops, *op)
	}
	slices.SortFunc(ops, func(a, b Op) int { return cmp.Or(cmp.Compare(b.Time, a.Time), strings.Compare(a.Name, b.Name)) })
	return ops
}

func addOp(ops map[string]*Op, label *model.Label, times [model.NumBuckets]model.Time, hasKernels bool) {
	name := cmp.Or(label.Op, label.Name)
	if name == "" {
		return
	}
	op := ops[name]
	if op == nil {
		op = &Op{Name: name, Buckets: map[string]time.Duration{}, Kernels: map[string]time.Duration{}}
		ops[name] = op
	}
	op.Type = max(op.Type, label.Type) // not empty, and the same in any order
	for b := range model.NumBuckets {
		if times[b] != 0 {
			op.Buckets[b.String()] += time.Duration(times[b])
		}
	}
	if d := times[model.Compute]; hasKernels && d != 0 && label.Name != "" {
		op.Kernels[label.Name] += time.Duration(d)
	}
}

// opNames returns every op that ran, even if it was hidden and so took no time.
func (m *measured) opNames() map[string]bool {
	names := map[string]bool{}
	for _, t := range m.Timelines {
		for _, l := range t.Labels {
			names[cmp.Or(l.Op, l.Name)] = true
		}
	}
	return names
}

// tailOps is how many ops a tail's excess names.
const tailOps = 5

// tailExcess sets the slowest steps against typical ones, whose ops are given.
// A capture's slow steps are untraced, so nothing is known of their ops.
func (m *measured) tailExcess(typicalOps []Op) *Excess {
	e := &Excess{Ledger: m.ledger(tail).minus(m.ledger(typical)).export(), Ops: []OpGap{}}
	if m.Capture == nil {
		names := m.opNames()
		for _, op := range diffOps(typicalOps, m.ops(newProfile(tail(m.steps), m.Basis)), names, names) {
			if op.Gap > 0 && len(e.Ops) < tailOps {
				e.Ops = append(e.Ops, op)
			}
		}
	}
	return e
}

// An opKey has either an op's name, or the type that it is pooled under.
type opKey struct{ name, opType string }

func matchOp(name, opType string, otherSide map[string]bool) opKey {
	if !otherSide[name] && opType != "" {
		return opKey{opType: opType}
	}
	return opKey{name: name}
}

// diffOps matches ops that both sides ran by name, and pools the rest by type.
func diffOps(a, b []Op, ranInA, ranInB map[string]bool) []OpGap {
	gaps := map[opKey]*OpGap{}
	add := func(ops []Op, otherSide map[string]bool, sign time.Duration) {
		for _, op := range ops {
			k := matchOp(op.Name, op.Type, otherSide)
			g := gaps[k]
			if g == nil {
				g = &OpGap{Name: k.name, Buckets: map[string]time.Duration{}, Kernels: map[string]time.Duration{}}
				gaps[k] = g
			}
			g.Type = max(g.Type, op.Type)
			g.Gap += sign * op.Time
			if sign < 0 {
				g.A += op.Time
			}
			g.B = g.A + g.Gap
			for bucket, d := range op.Buckets {
				g.Buckets[bucket] += sign * d
			}
			for kernel, d := range op.Kernels {
				g.Kernels[kernel] += sign * d
			}
		}
	}
	add(a, ranInB, -1)
	add(b, ranInA, 1)

	return each(slices.SortedFunc(maps.Values(gaps), func(x, y *OpGap) int {
		return cmp.Or(cmp.Compare(abs(y.Gap), abs(x.Gap)), strings.Compare(x.Name, y.Name), strings.Compare(x.Type, y.Type))
	}), func(g *OpGap) OpGap { return *g })
}

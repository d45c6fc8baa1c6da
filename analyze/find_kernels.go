package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

// namedOps is how many ops a finding names.
const namedOps = 3

// picked returns the profile of the steps that a contrast picks, as far as they were traced.
func (m *measured) picked(pick selection) *profile {
	if m.Capture != nil {
		return m.typical
	}
	return newProfile(pick(m.steps), m.Basis)
}

// runsOf returns a function that says how often a step runs an op, or ops of a
// type. Where the host's side of them is not recorded, it counts their kernels.
func (m *measured) runsOf(p *profile) func(OpGap) float64 {
	type key struct {
		name, opType string
		kernel       bool
	}
	counts := map[key]float64{}
	for i := range p.usages {
		if u := &p.usages[i]; m.isOp(u) || isKernel(u) {
			n := float64(u.calls) / float64(p.steps)
			counts[key{name: cmp.Or(u.Op, u.Name), kernel: !m.isOp(u)}] += n
			counts[key{opType: u.Type, kernel: !m.isOp(u)}] += n
		}
	}
	return func(op OpGap) float64 {
		k := key{name: op.Name}
		if op.Name == "" {
			k.opType = op.Type
		}
		runs := counts[k]
		k.kernel = true
		return cmp.Or(runs, counts[k])
	}
}

// slowerKernels names the ops that take longer to compute, though both sides
// run them as often, and on the same kind of device.
func slowerKernels(e evidence, s side) *Finding {
	slow, fast := s.this.run, s.other.run
	here, there := slow.picked(e.contrast.pick), fast.picked(e.contrast.pick)
	if p := (pair{fast, slow}); p.acrossRuntimes() {
		return slowerRuntime(s, p.diffOps(fast.ops(there), slow.ops(here)))
	}
	runsHere, runsThere, onCPU := slow.runsOf(here), fast.runsOf(there), slow.fallback().byOp
	ops := slices.DeleteFunc(diffOps(fast.ops(there), slow.ops(here), fast.opNames(), slow.opNames()), func(op OpGap) bool {
		return op.A == 0 || op.B == 0 || differs(runsHere(op), runsThere(op)) || onCPU[op.Name] > 0
	})
	total, leaders := computeLost(ops)
	if total <= 0 || s.this.Device != s.other.Device {
		return nil
	}
	f := &Finding{
		Saw:     fmt.Sprintf("The ops that both sides run take %s longer here, led by %s.", units.Time(total), listed(leaders)),
		Cause:   "The same kernels get larger tensors, lower clocks or less of the GPU.",
		Try:     "Check the shapes, the GPU's clocks and power limit, and what else runs on it.",
		Because: "ops take longer",
		Saves:   &total,
		ops:     new(slices.Clone(ops[:len(leaders)])),
	}
	switch kernel := kernelNotIn(there, ops[0]); {
	case slow.GPU == model.NoGPU:
		f.Cause = "The ops get fewer threads or cores, larger tensors, or another build of the runtime."
		f.Try = "Check the thread settings, the CPU affinity and the shapes, and whether both builds use the same CPU libraries, such as oneDNN."
	case slow.Coarse:
		f.Cause = "These times are of whole nodes or engines, with the gaps between their kernels. " +
			"They were built differently, as for another precision, or their kernels wait longer to be launched."
		f.Try, f.Suspected = "Compare how the two were built and run, or record both with Nsight Systems to see the kernels.", true
	case kernel != "":
		f.Saw += fmt.Sprintf(" The first uses the kernel %.80s, which the other side does not.", kernel)
		f.Cause = "Other kernels were chosen: by another shape, precision, layout, library version or autotuning result."
		f.Try = "Give both the same shapes, precision (TF32 included), data layout, cuDNN version and autotuning setting."
	}
	return f
}

// computeLost sorts ops by the compute time that they lose, totals it, and names the first.
func computeLost(ops []OpGap) (total time.Duration, leaders []string) {
	lost := func(op OpGap) time.Duration { return op.Buckets[model.Compute.String()] }
	slices.SortStableFunc(ops, func(a, b OpGap) int { return cmp.Compare(lost(b), lost(a)) })
	for i, op := range ops {
		if total += lost(op); i < namedOps && lost(op) > max(0, lost(ops[0])/1000) {
			leaders = append(leaders, fmt.Sprintf("%s (%s)", cmp.Or(op.Name, op.Type), units.SignedTime(lost(op))))
		}
	}
	return total, leaders
}

// kernelNotIn returns the longest of op's kernels that other lacks, if other names its own.
func kernelNotIn(other *profile, op OpGap) (name string) {
	has := map[string]bool{}
	for i := range other.usages {
		if u := &other.usages[i]; isKernel(u) && u.Name != "" {
			has[u.Name] = true
		}
	}
	for _, kernel := range slices.Sorted(maps.Keys(op.Kernels)) {
		if len(has) > 0 && !has[kernel] && op.Kernels[kernel] > op.Kernels[name] {
			name = kernel
		}
	}
	return strings.TrimPrefix(name, "void ")
}

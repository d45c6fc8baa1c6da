package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/opmatch"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

var slowerKernels = Rule{
	ID: "slower-kernels",
	Doc: "Ops that both sides run equally often, on the same kind of device, take longer to compute on the slower side. Across " +
		"runtimes, which fuse ops differently, it is the ops as a whole that do. It is suspected when a trace times whole nodes or engines. " +
		"Kernels that only overlap less do not count, nor does a loss that rounding to whole microseconds or kernels lost on the faster side could account for.",
	Evidence:    slowerKernelsEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.OfBucket(model.Compute), Against: findSlowerKernels},
	Subject:     namedOps,
}

type slowerKernelsEvidence struct {
	Total model.Time `json:"total_ns" doc:"what all the ops lose together"`
	Ops   []slowerOp `json:"ops"` // those that lose most

	// AcrossRuntimes is set when the Ops are families. Otherwise at most one of the
	// next four is set, and says what is known of the cause.
	AcrossRuntimes bool   `json:"across_runtimes,omitzero" doc:"the ops are then families of ops"`
	OnCPU          bool   `json:"on_cpu,omitzero"`
	WholeNodes     bool   `json:"whole_nodes,omitzero" doc:"the times are of nodes or engines, not of kernels"`
	Collective     bool   `json:"collective,omitzero" doc:"the first op communicates between GPUs"`
	NewKernel      string `json:"new_kernel,omitzero" doc:"a kernel of the first op that the other side does not use"`

	UnlikeKinds  bool `json:"unlike_kinds,omitzero" doc:"the steps compared are of different kinds"`
	LongerPauses bool `json:"longer_pauses,omitzero" doc:"on a CPU, only this side pauses for longer than it works"`

	// These rule causes out.
	SameShapes  bool `json:"same_shapes,omitzero" doc:"both sides' shapes are known, and equal"`
	SameThreads bool `json:"same_threads,omitzero" doc:"so are their thread settings, cores and affinity"`

	oneOp bool // the first op has nearly all of the loss, though most of the faster side's time is in others
}

// oneOpShare is the share of the loss from which one op has nearly all of it.
const oneOpShare = 0.9

type slowerOp struct {
	Name string     `json:"name"` // empty for the ops of one type that match none by name
	Type string     `json:"type"`
	Lost model.Time `json:"lost_ns"`
}

func findSlowerKernels(c *gap.Contrast, slower gap.Side) *Observation {
	slow, fast := slower.This, slower.Other
	if slow.Device() != fast.Device() {
		return nil
	}
	slowProfile, fastProfile := slow.ProfileOf(c.Selection), fast.ProfileOf(c.Selection)
	ops := gap.Pair{A: fast, B: slow}.Ops(fastProfile.Ops(), slowProfile.Ops())
	// Across runtimes, an op that only one side runs is one that the other has fused.
	e := slowerKernelsEvidence{AcrossRuntimes: c.AcrossRuntimes(), UnlikeKinds: unlikeKinds(c.Pair)}
	slowRuns, fastRuns := countRuns(slowProfile), countRuns(fastProfile)
	if !e.AcrossRuntimes {
		roundTrip, moved := measureFallback(slow).byOp, movedToCPU(slow, fast)
		ops = slices.DeleteFunc(ops, func(op gap.Op) bool {
			slowType, fastType := slowRuns.types[op.Name], fastRuns.types[op.Name]
			replaced := slowType != fastType && slowType != "" && fastType != ""
			return op.A == 0 || op.B == 0 || amountsDiffer(slowRuns.of(op), fastRuns.of(op)) || replaced || roundTrip[op.Name] > 0 || moved[op.Name]
		})
		e.SameShapes, e.SameThreads = sameShapes(c.Pair), !slow.UsesGPU() && sameThreads(c.Pair)
	}

	lost := func(op gap.Op) model.Time {
		exposed := model.Time(op.Buckets[model.Compute.String()])
		if own, known := slowRuns.kernelTime[op.Name]; known && !e.AcrossRuntimes && op.Name != "" {
			// A kernel that is no longer hidden behind another has not become slower.
			return min(exposed, max(0, model.Time(math.Round(own-fastRuns.kernelTime[op.Name]))))
		}
		return exposed
	}
	slices.SortStableFunc(ops, func(a, b gap.Op) int { return cmp.Compare(lost(b), lost(a)) })
	for i, op := range ops {
		// An op that loses a thousandth of what the first does is not worth naming.
		if e.Total += lost(op); i < maxOpsNamed && lost(op) > max(0, lost(ops[0])/1000) {
			e.Ops = append(e.Ops, slowerOp{Name: op.Name, Type: op.Type, Lost: lost(op)})
		}
	}
	// Rounding can move each time by a microsecond. The loss must exceed that in all, or mostly lie in ops where it does.
	rounding, beyondRounding := max(roundingIn(slow, slowProfile), roundingIn(fast, fastProfile)), model.Time(0)
	for _, op := range ops {
		if spans := slowRuns.spansOf(op); spans > 0 {
			beyondRounding += max(0, lost(op)-model.Time(spans*float64(model.Microsecond)))
		}
	}
	// The faster side's ops may have computed for as long as its kernels were lost.
	unseen := fast.Averages[c.Selection][ledger.LostWork]
	switch {
	case e.Total <= unseen, e.Total <= rounding && 2*beyondRounding < e.Total:
		return nil
	case e.AcrossRuntimes:
	case !slow.UsesGPU():
		e.OnCPU, e.LongerPauses = true, pausesLong(slow) && fast.Between != nil && !pausesLong(fast)
		compute := ledger.OfBucket(model.Compute).In(&fast.Averages[c.Selection])
		e.oneOp = stats.Share(lost(ops[0]), e.Total) > oneOpShare && 2*model.Time(ops[0].A) < compute
	case slow.Coarse:
		e.WholeNodes = true
	case slowProfile.Tally(func(u *sample.Usage) bool { return u.Kind == model.Collective && u.OpName() == ops[0].Name }).Calls > 0:
		e.Collective = true
	default:
		e.NewKernel = kernelNotIn(fastProfile, ops[0])
	}
	return &Observation{Evidence: e, Saves: new(e.Total - unseen), Suspected: e.WholeNodes}
}

func pausesLong(run *sample.Summary) bool {
	return run.Between != nil && *run.Between > run.Typical().Wall()
}

// roundingIn returns the most compute time that a step can have lost to whole microseconds.
func roundingIn(run *sample.Summary, p *sample.Profile) model.Time {
	if !run.WholeMicros {
		return 0
	}
	compute := p.Tally(func(u *sample.Usage) bool { return u.Kind.IsKernel() || u.Kind == model.HostOp && !run.UsesGPU() })
	return model.Time(compute.Calls * float64(model.Microsecond))
}

// sameShapes reports whether both sides are known to work on tensors of the same shapes.
func sameShapes(p gap.Pair) bool {
	if a, b := p.A.Workload, p.B.Workload; a != nil && b != nil && a.InputShapes() != "" && a.Origin() == b.Origin() {
		return a.InputShapes() == b.InputShapes()
	}
	ofA, ofB := shapesByOp(p.A.Profile), shapesByOp(p.B.Profile)
	maps.DeleteFunc(ofA, func(op string, _ map[shape]bool) bool { return ofB[op] == nil })
	for op, shapes := range ofA {
		if !maps.Equal(shapes, ofB[op]) {
			return false
		}
	}
	return len(ofA) > 0
}

func shapesByOp(p *sample.Profile) map[string]map[shape]bool {
	byOp := map[string]map[shape]bool{}
	for i := range p.Usages {
		if u := &p.Usages[i]; shapeOf(u.Label).known() {
			if byOp[u.OpName()] == nil {
				byOp[u.OpName()] = map[shape]bool{}
			}
			byOp[u.OpName()][shapeOf(u.Label)] = true
		}
	}
	return byOp
}

// sameThreads reports whether both sides are known to have the same threads and cores.
func sameThreads(p gap.Pair) bool {
	a, b := p.A.Environment, p.B.Environment
	return a != nil && b != nil && a.Threads > 0 && !slices.ContainsFunc([]string{"threads", "cores", "affinity"}, func(key string) bool {
		return eitherUnknown(p, key) || a.Facts[key] != b.Facts[key]
	})
}

// runCounts says how often a step runs each op, and the ops of each type.
type runCounts struct {
	ops, kernels map[opmatch.Key]float64
	// types holds each op's type by its name, and kernelTime how long its kernels run, hidden or not.
	types      map[string]string
	kernelTime map[string]float64
}

func countRuns(p *sample.Profile) runCounts {
	counts := runCounts{map[opmatch.Key]float64{}, map[opmatch.Key]float64{}, map[string]string{}, map[string]float64{}}
	for i := range p.Usages {
		u, into := &p.Usages[i], counts.ops
		if !u.IsOpRun {
			into = counts.kernels
		}
		if u.IsOpRun || u.Kind.IsKernel() {
			perStep := float64(u.Calls) / float64(p.Steps)
			into[opmatch.Key{Name: u.OpName()}] += perStep
			into[opmatch.Key{Pool: u.Type}] += perStep
			counts.types[u.OpName()] = max(counts.types[u.OpName()], u.Type)
		}
		if u.Kind.IsKernel() {
			counts.kernelTime[u.OpName()] += float64(u.Time) / float64(p.Steps)
		}
	}
	return counts
}

// of counts an op's runs or, where the host's side of it is not recorded, its kernels.
func (c runCounts) of(op gap.Op) float64 { return cmp.Or(c.ops[keyOf(op)], c.kernels[keyOf(op)]) }

// spansOf counts the spans that an op's compute time is the sum of.
func (c runCounts) spansOf(op gap.Op) float64 { return cmp.Or(c.kernels[keyOf(op)], c.ops[keyOf(op)]) }

func keyOf(op gap.Op) opmatch.Key {
	if op.Name == "" {
		return opmatch.Key{Pool: op.Type}
	}
	return opmatch.Key{Name: op.Name}
}

// kernelNotIn returns the kernel of op that loses most among those that the other
// profile lacks. It returns "" if there is none, or if that profile names no kernels.
func kernelNotIn(other *sample.Profile, op gap.Op) (name string) {
	has := map[string]bool{}
	for i := range other.Usages {
		if u := &other.Usages[i]; u.Kind.IsKernel() && u.Name != "" {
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

func (e slowerKernelsEvidence) Explain(who runtimes.Audience) Explanation {
	leaders := wording.List(lists.Map(e.Ops, func(op slowerOp) string {
		return fmt.Sprintf("%s (%s)", cmp.Or(op.Name, op.Type), units.SignedTime(op.Lost))
	}))
	x := Explanation{
		Saw:     fmt.Sprintf("The ops that both sides run take %s longer here, led by %s.", units.Time(e.Total), leaders),
		Cause:   "The same kernels get larger tensors, lower clocks or less of the GPU.",
		Try:     "Check the shapes, the GPU's clocks and power limit, and what else runs on it.",
		Because: "ops take longer",
	}
	switch {
	case e.AcrossRuntimes:
		x.Saw = fmt.Sprintf("The model's ops take %s longer here, led by %s.", units.Time(e.Total), leaders)
		x.Cause = "Each runtime has its own kernels and data layouts, and folds or fuses other ops into them."
		x.Try, x.Fixes = runtimes.SpeedUpKernels.For(who), runtimes.SpeedUpKernels.Fixes(who)
	case e.OnCPU:
		if x.Cause, x.Try = e.explainOnCPU(); e.LongerPauses {
			x.Cause += " Or the longer time between steps leaves the caches cold and the threads asleep."
		}
	case e.Collective:
		x.Cause = "A collective lasts until the slowest rank has joined it, and its data has crossed the network."
		x.Try = "Compare the ranks' traces for one that arrives late, and check the links between the GPUs and the size of the messages."
	case e.WholeNodes:
		x.Cause = "These times are of whole nodes or engines, with the gaps between their kernels. " +
			"They were built differently, as for another precision, or their kernels wait longer to be launched."
		x.Try = wording.TraceKernels
	case e.NewKernel != "":
		x.Saw += fmt.Sprintf(" The first uses the kernel %.80s, which the other side does not.", e.NewKernel)
		x.Cause = "Other kernels were chosen: by another shape, precision, layout, library version or autotuning result."
		x.Try = "Give both the same shapes, precision (TF32 included), data layout, cuDNN version and autotuning setting."
		if e.SameShapes {
			x.Cause = "Other kernels were chosen for the same shapes: by another precision, layout, library version or autotuning result."
			x.Try = "Give both the same precision (TF32 included), data layout, cuDNN version and autotuning setting."
		}
	case e.SameShapes:
		x.Cause = "The same kernels, on the same shapes, get lower clocks or less of the GPU."
		x.Try = "Check the GPU's clocks and power limit, and what else runs on it."
	}
	if e.UnlikeKinds {
		x.Cause, x.Try, x.Because = unlikeKindsCause, unlikeKindsTry, "ops take longer, in another kind of step"
	} else if !e.AcrossRuntimes && len(e.Ops) > 0 && e.Ops[0].Name == "" {
		x.Cause += " The first ops have other names on each side, so the graph may also have been exported or optimised differently."
	}
	return x
}

func (e slowerKernelsEvidence) explainOnCPU() (cause, try string) {
	if e.oneOp {
		return "Nearly all of that is in one op, so the cause is more likely in that op than in the machine.",
			"Compare what that op is given on each side, and which implementation of it runs."
	}
	causes, checks := "fewer threads or cores", []string{"the thread settings", "the CPU affinity"}
	if e.SameThreads {
		causes, checks = "less of the CPU's time", []string{"what else runs on the machine"}
	}
	if !e.SameShapes {
		causes, checks = causes+", larger tensors", append(checks, "the shapes")
	}
	return "The ops get " + causes + ", or another build of the runtime.",
		"Check " + wording.List(checks) + ", and whether both builds use the same CPU libraries, such as oneDNN."
}

// namedOps picks the compute time of the ops that the finding names.
func namedOps(_ *sample.Summary, found Evidence) drilldown.Subject {
	e, compute := found.(slowerKernelsEvidence), ledger.OfBucket(model.Compute)
	return func(row string, l *model.Label) bool {
		return compute.IncludesName(row) && slices.ContainsFunc(e.Ops, func(op slowerOp) bool {
			switch {
			case e.AcrossRuntimes:
				return op.Name == cmp.Or(l.FamilyName(), l.OpName())
			case op.Name == "":
				return op.Type == l.Type
			}
			return op.Name == l.OpName()
		})
	}
}

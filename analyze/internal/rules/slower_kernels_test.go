package rules_test

import (
	"slices"
	"testing"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/trace"
)

func TestSlowerKernels(t *testing.T) {
	upload := tt.Lasting(model.CopyH2D, 100).Bytes(1000)
	op := func(name, opType string, micros float64) tt.Span {
		return tt.Lasting(model.Kernel, micros).Op(name, opType)
	}
	convolutions := func(n int) *trace.Trace {
		return tenSteps(tt.Repeat(n, tt.Lasting(model.Dispatch, 5).Op("conv", "Conv2D"), kernel(50))...)
	}
	covered := func(coverage model.Coverage, spans ...tt.Span) *trace.Trace {
		coverage.Tracer, coverage.GPU = tt.GPU.Tracer, tt.GPU.GPU
		return tt.Sequence(coverage, tt.Repeat(10, spans)...)
	}
	capture := func(micros float64) *trace.Trace {
		c := tt.NewCapture("go")
		c.Runner.Threads = 2
		for round := range 5 {
			c.Untraced(bundle.Timed, round, 1, 0, micros, 0, 0).Traced(bundle.Traced, round, tt.Timeline(tt.CPU, cpuOp("conv", "Conv2D", micros)))
		}
		return c.Trace()
	}
	const conv = `"ops": [{"name": "conv", "type": "Conv2D", "lost_ns": 300000}]`
	slowFifthStep := append(tt.Repeat(4, tt.Step{kernel(1000)}), tt.Step{kernel(3000)})

	onCPU := func(conv, pool float64) *trace.Trace {
		return tt.Sequence(tt.CPU, tt.Repeat(10, tt.Step{cpuOp("conv", "Conv2D", conv), cpuOp("pool", "MaxPool", pool)})...)
	}

	checkRule(t, "slower-kernels", cases{
		"one small op on a CPU": {
			a: onCPU(1000, 200), b: onCPU(1000, 700),
			want: &finding{side: "B", saves: 500, mentions: []string{"pool (+500 µs)", "what that op is given"}},
		},
		"the op that is most of a CPU's step": {
			a: onCPU(1000, 200), b: onCPU(1500, 200),
			want: &finding{side: "B", saves: 500, mentions: []string{"conv (+500 µs)", "thread settings"}},
		},
		"the same kernel": {
			a: baseline(), b: tenSteps(upload, kernel(1200)),
			want: &finding{side: "B", saves: 300, mentions: []string{"conv (+300 µs)", "clocks"}},
		},
		"another kernel": {
			a: tenSteps(upload, kernel(1200).Named("naive")), b: baseline(),
			want: &finding{
				side: "A", saves: 300,
				evidence: `{"total_ns": 300000, "ops": [{"name": "conv", "type": "Conv2D", "lost_ns": 300000}], "new_kernel": "naive"}`,
				mentions: []string{"the kernel naive"},
			},
		},
		"ops that match by name and by type": {
			a: tenSteps(kernel(900), op("relu_a", "Relu", 100), op("other", "Conv2D", 100)),
			b: tenSteps(kernel(1200), op("relu_b", "Relu", 200), op("other", "Conv2D", 100)),
			want: &finding{
				side: "B", saves: 300 + 100,
				evidence: `{"total_ns": 400000, "ops": [
					{"name": "conv", "type": "Conv2D", "lost_ns": 300000}, {"name": "", "type": "Relu", "lost_ns": 100000}]}`,
				about:    []piece{{"compute.kernel", convLabel}, {"compute.kernel", model.Label{Op: "pooled", Type: "Relu"}}},
				notAbout: []piece{{"compute.kernel", model.Label{Op: "other", Type: "Conv2D"}}, {"launch.dispatch", convLabel}},
			},
		},
		"a kernel that is slow in every fifth step": {
			a: everyNthStep(10, tt.Lasting(model.Scope, 0)), b: tt.Sequence(tt.GPU, slices.Repeat(slowFifthStep, 20)...),
			want: &finding{side: "B", saves: 2000 / 5},
		},
		"equal shapes": {
			a: tenSteps(kernel(900).Inputs("[8]")), b: tenSteps(kernel(1200).Inputs("[8]")),
			want: &finding{side: "B", saves: 300, evidence: `{"total_ns": 300000, ` + conv + `, "same_shapes": true}`, omits: []string{"larger", "Check the shapes"}},
		},
		"equal shapes on a CPU": {
			a: tenOnCPU(cpuOp("conv", "Conv2D", 900).Inputs("[8]")), b: tenOnCPU(cpuOp("conv", "Conv2D", 1200).Inputs("[8]")),
			want: &finding{
				side: "B", saves: 300, evidence: `{"total_ns": 300000, ` + conv + `, "on_cpu": true, "same_shapes": true}`,
				mentions: []string{"fewer threads"}, omits: []string{"larger", "shapes"},
			},
		},
		"equal threads": {
			a: capture(900), b: capture(1200),
			want: &finding{
				side: "B", saves: 300, evidence: `{"total_ns": 300000, ` + conv + `, "on_cpu": true, "same_shapes": true, "same_threads": true}`,
				omits: []string{"thread"},
			},
		},
		"whole nodes": {
			a: covered(model.Coverage{Coarse: true}, kernel(900)), b: covered(model.Coverage{Coarse: true}, kernel(1200)),
			want: &finding{side: "B", saves: 300, suspected: true, evidence: `{"total_ns": 300000, ` + conv + `, "whole_nodes": true}`},
		},
		"two runtimes": {
			a: covered(model.Coverage{Runtime: "torch"}, kernel(900)), b: covered(model.Coverage{Runtime: "jax"}, kernel(1200)),
			want: &finding{
				side: "B", saves: 300, mentions: []string{"jax.jit"},
				evidence: `{"total_ns": 300000, "ops": [{"name": "convolution", "type": "convolution", "lost_ns": 300000}], "across_runtimes": true}`,
			},
		},
		"a collective": {
			a: baseline(tt.Lasting(model.Collective, 100).Op("sum", "AllReduce")), b: baseline(tt.Lasting(model.Collective, 400).Op("sum", "AllReduce")),
			want: &finding{
				side: "B", saves: 300, omits: []string{"clocks"},
				evidence: `{"total_ns": 300000, "ops": [{"name": "sum", "type": "AllReduce", "lost_ns": 300000}], "collective": true}`,
			},
		},
		"kernels that were cut to whole microseconds": {
			a: covered(model.Coverage{WholeMicros: true}, tt.Repeat(100, kernel(2))...), b: tenSteps(tt.Repeat(100, kernel(2.9))...),
		},
		"kernels that lose more than rounding can": {
			a: covered(model.Coverage{WholeMicros: true}, tt.Repeat(100, kernel(2))...), b: tenSteps(tt.Repeat(100, kernel(3.5))...),
			want: &finding{side: "B", saves: 150},
		},
		"one slower kernel among many rounded ones": {
			a:    covered(model.Coverage{WholeMicros: true}, append(tt.Repeat(100, op("relu", "Relu", 2)), kernel(10))...),
			b:    covered(model.Coverage{WholeMicros: true}, append(tt.Repeat(100, op("relu", "Relu", 2)), kernel(90))...),
			want: &finding{side: "B", saves: 80, suspected: true},
		},
		"a further op":                    {a: baseline(), b: baseline(op("topk", "TopK", 300))},
		"more runs of the same op":        {a: baseline(), b: baseline(kernel(900))},
		"a deeper model":                  {a: convolutions(20), b: convolutions(50)},
		"a small part of the gap":         {a: baseline(), b: tenSteps(upload, kernel(930), tt.Lasting(model.InputWait, 300))},
		"a node that falls back to a CPU": {a: resizeOnGPU(t), b: resizeOnCPU(t)},
	})
}

func TestSlowerKernelsBlamesNothingThatItCannotSee(t *testing.T) {
	without, with := withAndWithoutCache(false)
	op := tt.Lasting(model.Dispatch, 5).Op(convLabel.Op, convLabel.Type)
	checkRule(t, "slower-kernels", cases{
		"another kind of step": {
			a: without, b: with,
			want: &finding{
				side: "A", saves: 3600, omits: []string{"clocks", "same shapes"},
				evidence: `{"total_ns": 3600000, "ops": [{"name": "mm", "type": "MatMul", "lost_ns": 3600000}], "new_kernel": "gemm", "unlike_kinds": true}`,
			},
		},
		"the same kind of step, beside another": {
			a: without, b: tt.Sequence(tt.GPU, append(tt.Repeat(9, tt.Step{tt.Lasting(model.Kernel, 5000).Op("mm", "MatMul").Named("gemm")}),
				tt.Step{kernel(5000), kernel(5000).Op("other", "Conv2D").Named("other")})...),
			want: &finding{side: "B", saves: 1000, mentions: []string{"clocks"}},
		},
		"a side that pauses": {
			a: withPauses(1000, 10), b: withPauses(1100, 5000),
			want: &finding{
				side: "B", saves: 100, mentions: []string{"caches cold"},
				evidence: `{"total_ns": 100000, "ops": [{"name": "conv", "type": "Conv2D", "lost_ns": 100000}], "on_cpu": true, "longer_pauses": true}`,
			},
		},
		"kernels that the faster side lost": {
			a: tenSteps(op, kernel(500), tt.Lasting(model.LostWork, 500)), b: tenSteps(op, kernel(500), kernel(500), tt.Lasting(model.Sync, 300)),
		},
	})
}

package report_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

// stacks totals a profile's samples by their frames, root first. Those of the base begin with "A ".
func stacks[R report.Result](t *testing.T, result R) map[string]time.Duration {
	t.Helper()
	p, err := profile.ParseData(render(t, report.Pprof, result))
	if err != nil {
		t.Fatal(err)
	}
	totals := map[string]time.Duration{}
	for _, s := range p.Sample {
		var frames []string
		for _, l := range slices.Backward(s.Location) {
			frames = append(frames, l.Line[0].Function.Name)
		}
		if s.DiffBaseSample() {
			frames[0] = "A " + frames[0]
		}
		totals[strings.Join(frames, " > ")] += time.Duration(s.Value[0])
	}
	return totals
}

const µs = time.Microsecond

func TestPprofStacks(t *testing.T) {
	// The copy is hidden for 10 µs, and nothing runs from 70 to 80.
	a := tt.Analyze(t, tt.Trace(tt.GPU,
		tt.S(model.Kernel, 0, 40).Op("net/block/conv", "Conv2D").Named("gemm"),
		tt.S(model.CopyD2H, 30, 70).Op("net/out", "Identity"),
		tt.S(model.HostOp, 80, 100).Op("compute", "Custom"),
	), analyze.Options{})
	tt.Equal(t, "stacks", stacks(t, a), map[string]time.Duration{
		"compute > compute.kernel > net/ > net/block/ > net/block/conv": 40 * µs,
		"memcpy > memcpy.d2h > net/ > net/out":                          30 * µs,
		"idle > idle.unknown":                                           10 * µs,
		"host > host.ops > compute (op)":                                20 * µs,
	})
}

func TestPprofMatchesOpsAsTheDiffDoes(t *testing.T) {
	run := func(conv float64, relu string) *trace.Trace {
		return tt.Trace(tt.GPU, tt.S(model.Kernel, 0, conv).Op("conv", "Conv2D"), tt.S(model.Kernel, conv, conv+5).Op(relu, "Relu"))
	}
	tt.Equal(t, "stacks", stacks(t, diff(t, run(10, "relu_1"), run(30, "act/relu"))), map[string]time.Duration{
		"A compute > compute.kernel > conv":               -10 * µs,
		"A compute > compute.kernel > unmatched Relu ops": -5 * µs,
		"compute > compute.kernel > conv":                 30 * µs,
		"compute > compute.kernel > unmatched Relu ops":   5 * µs,
	})
}

func TestPprofPoolsOpsAcrossRuntimes(t *testing.T) {
	g := tt.Diff(t, bundle(t, "resnet18-python"), bundle(t, "resnet18-onnxruntime"))
	totals := stacks(t, g)
	for _, op := range g.Ops {
		stack, want := "compute > compute.kernel > "+op.Name, op.Buckets["compute"]
		// The table rounds each op in a pool, and the profile their running total.
		if got := totals[stack] + totals["A "+stack]; (got - want).Abs() > µs {
			t.Errorf("%s is %v in the profile, and %v in the diff", op.Name, got, want)
		}
	}
}

func TestPprofAddsUp(t *testing.T) {
	check := func(t *testing.T, a *analyze.Analysis) {
		rows := tt.Micros{}
		for stack, d := range stacks(t, a) {
			frames := strings.Split(stack, " > ")
			rows[frames[min(1, len(frames)-1)]] += float64(d) / 1000
			if d < 0 && stack != "unresolved" {
				t.Errorf("%s is %v", stack, d)
			}
		}
		tt.WantRows(t, a.Step, rows)
	}
	eachTrace(t, func(t *testing.T, tr *trace.Trace) { check(t, tt.Analyze(t, tr, analyze.Options{})) })
	for _, name := range []string{"resnet18-go-nested", "sync-large-numpy", "java-as-written"} {
		t.Run(name, func(t *testing.T) { check(t, bundle(t, name)) })
	}
}

var (
	topTotals = regexp.MustCompile(`accounting for (-?\d+)(?:ns)?, \S+ of (\d+)ns total`)
	topRow    = regexp.MustCompile(`(?m)^ *\S+ +\S+% +\S+% +(-?\d+)(?:ns)? +\S+%  (.*)$`)
)

// top runs go tool pprof. It returns the samples' sum, pprof's total, and the cum column.
func top[R report.Result](t *testing.T, result R) (sum, total time.Duration, cum map[string]time.Duration, output string) {
	t.Helper()
	path := tt.TempFile(t, "profile.pb.gz", render(t, report.Pprof, result))
	out, err := exec.CommandContext(t.Context(), "go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", path).CombinedOutput()
	totals := topTotals.FindStringSubmatch(string(out))
	if err != nil || totals == nil {
		t.Fatalf("go tool pprof: %v\n%s", err, out)
	}
	nanos := func(text string) time.Duration { n, _ := strconv.ParseInt(text, 10, 64); return time.Duration(n) }
	cum = map[string]time.Duration{}
	for _, row := range topRow.FindAllStringSubmatch(string(out), -1) {
		cum[row[2]] = nanos(row[1])
	}
	return nanos(totals[1]), nanos(totals[2]), cum, string(out)
}

func TestPprofToolAgrees(t *testing.T) {
	check := func(l, base analyze.Ledger, sum, total time.Duration, cum map[string]time.Duration, output string) {
		t.Helper()
		tt.Equal(t, "sum", sum, l.Wall)
		tt.Equal(t, "total", total, base.Wall-base.Unresolved+base.Unresolved.Abs())
		tt.Equal(t, "a word on the total", strings.Contains(output, "ignore signs"), base.Unresolved < 0)
		tt.Equal(t, "unresolved", cum["unresolved"], l.Unresolved)
		for _, rows := range []map[string]time.Duration{l.Buckets, l.Details} {
			for name, d := range rows {
				tt.Equal(t, name, cum[name], d)
			}
		}
	}
	gpu := tt.Analyze(t, tt.Open(t, tt.Fixture(t, "kineto/cuda.json")), analyze.Options{})
	python, golang := bundle(t, "python"), bundle(t, "go-one-thread")
	if python.Step.Unresolved >= 0 {
		t.Fatal("the test needs a run with negative unresolved time")
	}
	for _, a := range []*analyze.Analysis{gpu, python} {
		sum, total, cum, output := top(t, a)
		check(a.Step, a.Step, sum, total, cum, output)
		g := tt.Diff(t, a, golang)
		sum, total, cum, output = top(t, g)
		check(g.Step, a.Step, sum, total, cum, output)
	}
}

func TestPprofToolKeepsNames(t *testing.T) {
	want := map[string]time.Duration{"compute": 30 * µs, "compute.kernel": 30 * µs}
	var spans []tt.Span
	for i, name := range []string{"void at::add<float>(int)", "void at::add<half>(int)", "_ZN2at3mulEv"} {
		spans, want[name] = append(spans, tt.S(model.Kernel, float64(10*i), float64(10*i+10)).Named(name)), 10*µs
	}
	_, _, cum, _ := top(t, tt.Analyze(t, tt.Trace(tt.GPU, spans...), analyze.Options{}))
	tt.Equal(t, "rows", cum, want)
}

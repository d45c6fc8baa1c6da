package report_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/ranks"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

// This file makes the pages that the browser tests open. All that is built here is synthetic.

func named(name string, tr *trace.Trace) *trace.Trace {
	model.Unwrap(tr).Name = name
	return tr
}

// repeated returns a trace of ten steps, each of a length and with the same spans from its start.
func repeated(name string, length float64, spans ...tt.Span) *trace.Trace {
	var all []tt.Span
	for i := range 10 {
		for _, s := range append([]tt.Span{tt.S(model.Marker, 0, length)}, spans...) {
			start := model.Time(float64(i) * length * 1000)
			s.Start, s.End = s.Start+start, s.End+start
			all = append(all, s)
		}
	}
	return named(name, tt.Trace(tt.GPU, all...))
}

// waiting is a gap between two GPU runs. The step of "fast" is conv for 1000 µs and relu for
// 500. That of "slow" waits 2000 µs for input, and then has conv for 1200 and relu for 400.
func waiting(t *testing.T) []byte {
	conv := func(start, end float64) tt.Span {
		return tt.S(model.Kernel, start, end).Named("winograd").Op("conv", "Conv2D")
	}
	relu := func(start, end float64) tt.Span {
		return tt.S(model.Kernel, start, end).Named("clamp").Op("relu", "Relu")
	}
	return render(t, report.HTML, diff(t, repeated("fast", 1500, conv(0, 1000), relu(1000, 1500)),
		repeated("slow", 3600, tt.S(model.InputWait, 0, 2000).Named("next_batch"), conv(2000, 3200), relu(3200, 3600))))
}

// stalling is a gap between runs of 40 steps, each with a kernel of 1000 µs. In "stalls", steps 10,
// 20, 30 and 40 also wait for input, for 1000, 2000, 3000 and 4000 µs.
func stalling(t *testing.T) *analyze.Gap {
	stalls := steps(40, func(i int) (float64, float64) { return 1000, float64(i % 10 / 9 * (i + 1) * 100) })
	return diff(t, named("steady", steady(40, 1000, 0)), named("stalls", stalls))
}

// products is a PyTorch trace on an H100, with a matrix product that arithmetic bounds and one that memory does.
func products(t *testing.T) *analyze.Analysis {
	event := func(category, name string, thread, start, length int, args object) object {
		return object{"ph": "X", "cat": category, "name": name, "pid": 1, "tid": thread, "ts": 1000 + start, "dur": length, "args": args}
	}
	events := []object{event("user_annotation", "ProfilerStep#1", 1, 0, 440, nil)}
	for i, op := range []struct {
		name   string
		dims   [][]int
		length int
	}{{"aten::mm", [][]int{{4096, 4096}, {4096, 4096}}, 200}, {"aten::bmm", [][]int{{1, 1, 4096}, {1, 4096, 4096}}, 20}} {
		start, id := 220*i, object{"correlation": i + 1, "device": 0, "stream": 7}
		shapes := object{"Input Dims": op.dims, "Input type": []string{"c10::BFloat16", "c10::BFloat16"}}
		events = append(events, event("cpu_op", op.name, 1, start, 20, shapes),
			event("cuda_runtime", "cudaLaunchKernel", 1, start+5, 5, id), event("kernel", fmt.Sprint("gemm", i), 7, start+20, op.length, id))
	}
	data, err := json.Marshal(object{"deviceProperties": []object{{"id": 0, "name": "NVIDIA H100 80GB HBM3"}}, "traceEvents": events})
	if err != nil {
		t.Fatal(err)
	}
	return tt.Analyze(t, tt.Open(t, tt.TempFile(t, "synthetic.json", data)), analyze.Options{})
}

// threeLanguages compares three runners, whose calls differ in how long they take to prepare.
func threeLanguages(t *testing.T) *analyze.Comparison {
	run := func(runner string, prepare float64) *analyze.Analysis {
		c := tt.Rounds(prepare, tt.Work{model.Kernel: 800, model.CopyH2D: 150}, 1000, 1010, 990, 1020, 980, 1000).Stamped(40)
		c.Runner.Spec = runner
		return tt.Analyze(t, c.Trace(), analyze.Options{})
	}
	return analyze.Compare(run("python", 300), run("go", 40), run("java", 500))
}

func replayed(t *testing.T) *analyze.Analysis {
	a := fixture(t, "standin/session.xplane.pb.gz")
	if err := a.Replay("graph", "faster=sgemm:2"); err != nil {
		t.Fatal(err)
	}
	return a
}

func swept(t *testing.T) *analyze.Comparison {
	c := new(analyze.Comparison)
	for side, runner := range []string{"python", "go"} {
		for _, batch := range []float64{1, 8, 32} {
			a := tt.Analyze(t, steady(10, 800+10*batch*batch, float64(600-400*side)), analyze.Options{})
			c.Sweep = append(c.Sweep, analyze.SweepPoint{
				Runner: runner, Settings: map[string]string{"batch": fmt.Sprint(batch)}, Latency: a.Latency,
				Throughput: a.Throughput, Items: new(batch * a.Throughput), Step: a.Step, Mean: a.Mean, Steps: a.StepsUsed,
			})
		}
		c.Knees = append(c.Knees, analyze.Knee{
			Runner: runner, Settings: map[string]string{"batch": "8"}, Beyond: map[string]string{"batch": "32"}, Grows: "compute.kernel", Growth: 9600 * µs, Clear: true,
		})
	}
	return c
}

func tuned() *tuning.Result {
	const wall = 20 * time.Millisecond
	trial := func(threads string, saves time.Duration, outcome tuning.Outcome) *tuning.Trial {
		return &tuning.Trial{
			Settings: map[string]string{"threads": threads}, Saves: &saves, Interval: &analyze.Interval{saves - 900*µs, saves + 900*µs},
			OutputsMatch: new(true), Outcome: outcome, Rounds: 6, Share: float64(saves) / float64(wall),
		}
	}
	best := trial("2", 5000*µs, tuning.Confirmed)
	return &tuning.Result{
		Baseline: "python", Wall: wall, Best: best, Trials: []*tuning.Trial{trial("1", -3000*µs, tuning.Dropped), best, trial("4", 400*µs, tuning.Dropped)},
		Code: []string{"tf.config.threading.set_intra_op_parallelism_threads(2)"}, Check: "tracegap compare python python:threads=2",
	}
}

func lateJob(t *testing.T) *ranks.Job {
	job, err := ranks.Read(tt.Case(t, "late-rank"), ranks.Options{Open: func(path string) (*analyze.Analysis, error) {
		return analyze.Analyze(tt.Open(t, path), analyze.Options{})
	}})
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// A pageKind is one kind of page, and the titles of some parts and charts that it must show.
type pageKind struct {
	name   string
	page   []byte
	titles []string
}

func everyKindOfPage(t *testing.T) []pageKind {
	html := report.HTML
	return []pageKind{
		{"run", render(t, html, products(t)), []string{"Kernels", "Roofline", "Share of the peak rate of arithmetic"}},
		{"kinds", render(t, html, tt.Analyze(t, tt.Open(t, tt.Case(t, "prefill-decode.json")), analyze.Options{})), []string{"Kinds of step"}},
		{"gap", render(t, html, stalling(t)), []string{"Where the time goes", "Slowest steps", "Each step"}},
		{"compare", render(t, html, threeLanguages(t)),
			[]string{"Where each side's typical step goes", "Calls and timers"}},
		{"program", render(t, html, tt.Diff(t, bundle(t, "program-go-fixed"), bundle(t, "program-go-slow"))), []string{"Sources"}},
		{"what-if", render(t, html, replayed(t)), []string{"What if", "Predicted saving in a step"}},
		{"sweep", render(t, html, swept(t)), []string{"Mean latency, against items a second", "Where the mean call goes"}},
		{"tune", render(t, html, tuned()), []string{"Saving in a step"}},
		{"ranks", render(t, html, lateJob(t)), []string{"Time in collectives", "Where each rank's typical step goes"}},
	}
}

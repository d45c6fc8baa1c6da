package main

import (
	"bytes"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// These tests run the command on the traces in testdata/cases, each of which can mislead in one
// way. The right values come from how the traces were made. Plain numbers are milliseconds.

// A caseResult is what the command says of one case.
type caseResult struct {
	*testing.T
	command []string
	answer  string // the sentences that the report opens with, on one line
	report  string // the whole report, on one line

	run      *analyze.Analysis // the only run, or B
	gap      *analyze.Gap
	findings []analyze.Finding
}

// runCase analyses the case with the given name, or compares its two sides.
func runCase(t *testing.T, name string, flags ...string) *caseResult {
	t.Helper()
	files, _ := filepath.Glob(tt.Case(t, name+".*"))
	if len(files) == 2 {
		return runFiles(t, slices.Concat([]string{"diff"}, files, flags)...)
	}
	return runFiles(t, slices.Concat([]string{"analyze"}, files, flags)...)
}

func runFiles(t *testing.T, command ...string) *caseResult {
	t.Helper()
	output := func(format string) []byte {
		code, stdout, stderr := runCommand(t, "", slices.Concat(command, []string{"--format", format}))
		if code != 0 {
			t.Fatalf("%v exited with %d: %s", command, code, stderr)
		}
		return stdout
	}
	oneLine := func(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }
	text := output("text")
	answer, _, _ := bytes.Cut(bytes.Replace(text, []byte("\n\nIn detail:"), nil, 1), []byte("\n\n"))
	o := &caseResult{T: t, command: command, answer: oneLine(answer), report: oneLine(text)}

	var result any = &o.run
	if command[0] == "diff" {
		result = &o.gap
	}
	if err := json.Unmarshal(output("json"), result); err != nil {
		t.Fatal(err)
	}
	if o.gap != nil {
		o.run, o.findings = o.gap.B, o.gap.Findings
	} else {
		o.findings = o.run.Findings
	}
	return o
}

// near checks a time to within 2%.
func (o *caseResult) near(what string, got time.Duration, want float64) {
	o.Helper()
	o.between(what, got, want-0.02*math.Abs(want), want+0.02*math.Abs(want))
}

func (o *caseResult) between(what string, got time.Duration, low, high float64) {
	o.Helper()
	if ms := got.Seconds() * 1000; ms < low || ms > high {
		o.Errorf("%s is %v, want %.4g to %.4g ms", what, got, low, high)
	}
}

func (o *caseResult) is(what string, got, want any) {
	o.Helper()
	tt.Equal(o, what, got, want)
}

func (o *caseResult) judged(want string) {
	o.Helper()
	o.is("judgement", tt.Judged(o.gap.Judgement), want)
}

func (o *caseResult) contains(text string, words ...string) {
	o.Helper()
	for _, w := range words {
		if w, absent := strings.CutPrefix(w, "not "); strings.Contains(text, w) == absent {
			o.Errorf("want %q to be there: %t\n%s", w, !absent, text)
		}
	}
}

func (o *caseResult) opensWith(words string) {
	o.Helper()
	if !strings.HasPrefix(o.answer, words) {
		o.Errorf("the answer does not open with %q: %s", words, o.answer)
	}
}

// finds returns the finding with an id, whose sentences must contain the words.
func (o *caseResult) finds(id string, words ...string) analyze.Finding {
	o.Helper()
	i := slices.IndexFunc(o.findings, func(f analyze.Finding) bool { return f.ID == id })
	if i < 0 {
		o.Fatalf("got the findings %v, want %s", o.ids(), id)
	}
	f := o.findings[i]
	o.contains(f.Saw+" "+f.Cause+" "+f.Try, words...)
	return f
}

func (o *caseResult) ids() []string {
	return lists.Map(o.findings, func(f analyze.Finding) string { return f.ID })
}

func (o *caseResult) doesNotFind(ids ...string) {
	o.Helper()
	for _, id := range ids {
		if slices.Contains(o.ids(), id) {
			o.Errorf("got the findings %v, want no %s", o.ids(), id)
		}
	}
}

// gate checks the exit code under --fail-over 5%, with any further flags.
func (o *caseResult) gate(want int, flags ...string) {
	o.Helper()
	code, _, stderr := runCommand(o.T, "", slices.Concat(o.command, []string{"--fail-over", "5%"}, flags))
	if code != want {
		o.Errorf("the gate with %v exited with %d, want %d: %s", flags, code, want, stderr)
	}
}

func (o *caseResult) lost() (total int) {
	for _, n := range o.run.Losses {
		total += n
	}
	return total
}

// checkCases runs each case. Its key is its name, followed by any flags.
func checkCases(t *testing.T, cases map[string]func(*caseResult)) {
	for key, check := range cases {
		words := strings.Fields(key)
		t.Run(words[0], func(t *testing.T) { check(runCase(t, words[0], words[1:]...)) })
	}
}

func TestCasesOfSteps(t *testing.T) {
	checkCases(t, map[string]func(*caseResult){
		"concurrent": func(o *caseResult) {
			o.is("verdict, steps and steps in flight", []any{o.gap.Verdict, o.run.Steps, math.Round(o.run.Concurrency)}, []any{analyze.Slower, 40, 4.0})
			o.near("gap", o.gap.Step.Wall, 21.0)
			o.between("step", o.run.Step.Wall, 28.05, 28.09)
			o.contains(o.answer, "throughput")
			o.gate(3)
			o.gate(3, "--strict")
		},
		"concurrent-real": func(o *caseResult) {
			o.is("steps", o.run.Steps, 96)
			o.between("p50", o.run.Latency.P50, 116.3, 116.5)
			o.finds("different-concurrency")
			o.doesNotFind("different-work")
		},
		"overlapping-requests --step request": func(o *caseResult) { o.near("step", o.run.Step.Wall, 30) },
		"kv-cache": func(o *caseResult) {
			o.is("verdict", o.gap.Verdict, analyze.Faster)
			o.near("A's token", o.gap.A.Step.Wall, 4.0)
			o.near("B's token", o.run.Step.Wall, 0.42)
			o.contains(o.answer, "different kinds of step", "In total")
		},
		"prefill-decode": func(o *caseResult) {
			o.is("steps", o.run.Steps, 12)
			o.is("kinds", lists.Map(o.run.StepKinds, func(k analyze.StepKind) []any { return []any{k.Name, k.Steps} }), [][]any{{"prefill", 3}, {"decode", 9}})
			o.near("prefill", o.run.StepKinds[0].P50, 4.1)
			o.near("decode", o.run.StepKinds[1].P50, 0.46)
		},
		"same-microsecond": func(o *caseResult) {
			o.is("steps", o.run.Steps, 6)
			o.near("step", o.run.Step.Wall, 1)
		},
		"overrun-duration": func(o *caseResult) {
			o.judged("unclear")
			o.between("step", o.run.Step.Wall, 10.02, 10.05)
			o.is("losses", o.lost(), 1)
		},
		"slow-half": func(o *caseResult) {
			o.between("mean", o.run.Mean.Wall, 3.8, 4.4) // A's is 2.
			o.gate(3)
		},
		"slow-end": func(o *caseResult) {
			o.opensWith("slow-end.b's steps change level")
			o.gate(3)
		},
		"four-steps": func(o *caseResult) {
			o.gate(0)
			o.gate(4, "--strict")
			o.contains(o.report, "p50", "not p90", "not p99")
		},
	})
}

func TestCasesOfTimeThatIsNotTheStepsOrNotSeen(t *testing.T) {
	checkCases(t, map[string]func(*caseResult){
		"blocked-copy": func(o *caseResult) {
			o.between("memcpy", o.run.Step.Buckets["memcpy"], 0, 1)
			o.contains(o.answer, "100 ms", "earlier work")
			o.doesNotFind("pageable-copy")
		},
		"backlog": func(o *caseResult) {
			o.near("earlier work", o.run.Step.EarlierWork, 100)
			o.contains(o.answer, "100", "before the trace")
		},
		"earlier-kernels": func(o *caseResult) {
			o.near("compute", o.run.Step.Buckets["compute"], 10)
			o.near("earlier work", o.run.Step.EarlierWork, 5)
		},
		"graph-lost-kernels": func(o *caseResult) {
			o.between("idle", o.run.Step.Buckets["idle"], 0, 0.05)
			o.finds("lost-kernels", "30", "40")
		},
		"first-steps-lost": func(o *caseResult) {
			o.is("steps set aside", o.run.Steps-o.run.StepsUsed, 12)
			o.near("compute", o.run.Step.Buckets["compute"], 10)
		},
		"zero-timestamps": func(o *caseResult) {
			o.near("unresolved", o.run.Step.Unresolved, 4)
			o.contains(o.answer, "not compute moved")
		},
		"blind-profile": func(o *caseResult) {
			o.judged("slower: unresolved")
			o.near("gap", o.gap.Step.Wall, 25.5)
			o.contains(o.answer, "cannot see kernels", "Nsight")
		},
		"ran-on-cpu": func(o *caseResult) {
			o.near("compute", o.run.Step.Buckets["compute"], 20)
			o.finds("ran-on-cpu")
			o.contains(o.report, "not CUPTI")
		},
		"gpu-clock-early-ort": func(o *caseResult) {
			o.judged("unclear")
			o.near("step", o.run.Step.Wall, 2.05)
			o.contains(o.report, "clock was early", "offset")
			o.contains(o.answer, "not moved")
		},
		"gpu-clock-late": func(o *caseResult) {
			o.near("step", o.run.Step.Wall, 2.03)
			o.between("launch", o.run.Step.Buckets["launch"], 0, 0.05)
		},
		"webgpu-kernels": func(o *caseResult) {
			o.near("compute", o.run.Step.Buckets["compute"], 8)
			o.is("kernels", o.run.Counts.Kernels, new(40))
		},
		"event-cap": func(o *caseResult) { o.is("steps and losses", []int{o.run.Steps, o.lost()}, []int{6, 5}) },
		"profiler-cost --wall 0.88ms": func(o *caseResult) {
			o.contains(o.answer, "Tracing added 1.84 ms", "not %")
		},
		"other-accelerator": func(o *caseResult) { o.contains(o.report, "cannot", "not CUPTI") },
		"old-pytorch": func(o *caseResult) {
			o.is("longest op", o.run.Ops[0].Name, "aten::conv2d")
			o.near("its compute", o.run.Ops[0].Buckets["compute"], 10)
		},
	})
}

func TestCasesOfCauses(t *testing.T) {
	coldStart := func(o *caseResult) { o.finds("cold-start", "first use") }
	checkCases(t, map[string]func(*caseResult){
		"retracing": func(o *caseResult) {
			o.between("saving", *o.finds("repeated-setup", "24 of 24", "input_signature").Saves, 60, 72)
			o.doesNotFind("cold-start")
		},
		"keras-predict": func(o *caseResult) {
			o.finds("repeated-setup", "dataset", "directly")
			o.doesNotFind("tensor-conversion")
		},
		"cold-provider": coldStart,
		"cold-context":  coldStart,
		"one-way-fallback": func(o *caseResult) {
			o.between("saving", *o.finds("cpu-fallback", "5 ").Saves, 5.5, 6.5)
			o.contains(o.report, "not built differently")
		},
		"fusion-lost": func(o *caseResult) { o.finds("changed-ops", "BiasGelu", "Add", "Gelu") },
		"changing-shapes": func(o *caseResult) {
			o.is("suspected", o.finds("changing-shapes", "cudnn_conv_algo_search").Suspected, true)
			o.is("kinds", len(o.run.StepKinds), 1)
		},
		"cpu-quota": func(o *caseResult) {
			o.finds("periodic-stalls", "100")
			o.doesNotFind("slower-kernels")
		},
		"denormals":   func(o *caseResult) { o.finds("data-dependent", "3 of 10") },
		"after-pause": func(o *caseResult) { o.finds("slow-after-pause", "2.00 s") },
		"hidden-collective": func(o *caseResult) {
			o.finds("lost-overlap")
			o.near("collectives", o.run.Collectives.Time, 1.0)
			o.between("exposed", o.run.Collectives.Exposed, 0.013, 0.017)
		},
		"slow-readback": func(o *caseResult) {
			o.is("first finding", o.ids()[0], "outside-steps")
			firstSentence, _, _ := strings.Cut(o.answer, ". ")
			o.contains(firstSentence, "17.7 ms", "between")
		},
		"sync-per-layer": func(o *caseResult) {
			o.near("saving", *o.finds("host-syncs", "6 ", "aten::item").Saves, 1.05)
		},
		"no-alloc-cache": func(o *caseResult) { o.finds("repeated-allocation", "6 ", "cudaMalloc", "cudaFree") },
		"reformat":       func(o *caseResult) { o.finds("changed-ops", "1.50 ms", "600 µs") },
		"slow-load": func(o *caseResult) {
			o.judged("unclear")
			o.contains(o.answer, "set-up took 15.4 s in slow-load.a and 600 s in slow-load.b")
		},
		"copy-bound":    func(o *caseResult) { o.finds("transfer-bound") },
		"biggest-mover": func(o *caseResult) { o.contains(o.answer, "idle moved by -26.0 ms") },
	})
}

// The figures that these are held against are those of the recording scripts' own
// timers, which the READMEs in fixtures give.
func TestRealRunsOnACPU(t *testing.T) {
	diff := func(a, b string) *caseResult { return runFiles(t, "diff", tt.Fixture(t, a), tt.Fixture(t, b)) }

	o := diff("onnxruntime/one-thread.json.gz", "onnxruntime/four-threads.json.gz")
	o.is("steps, and steps in flight", []any{o.run.Steps, o.gap.A.Concurrency, math.Round(o.run.Concurrency)}, []any{64, 1.0, 4.0})
	o.near("p50 of one thread", o.gap.A.Latency.P50, 20.7)
	o.near("p50 of four", o.run.Latency.P50, 44.6)
	o.is("throughput of four", math.Round(o.run.Throughput/2), math.Round(88.3/2))
	o.finds("different-concurrency")

	o = diff("xspace/function-threads1.xplane.pb.gz", "xspace/function-threads4.xplane.pb.gz")
	o.is("verdict and steps", []any{o.gap.Verdict, o.gap.A.Steps, o.run.Steps}, []any{analyze.Slower, 48, 48})
	o.near("p50 of one thread", o.gap.A.Latency.P50, 9.88)
	o.near("p50 of four", o.run.Latency.P50, 18.0)
	o.finds("different-concurrency")

	o = diff("kineto/generate-no-cache.json.gz", "kineto/generate-cache.json.gz")
	o.is("verdict and steps", []any{o.gap.Verdict, o.gap.A.Steps, o.run.Steps}, []any{analyze.Faster, 12, 12})
	o.between("a token without the cache", o.gap.A.Step.Wall, 201, 237)
	o.between("a token with it", o.run.Step.Wall, 34, 43)
	o.near("the prefill", o.run.StepKinds[0].P50, 207)
}

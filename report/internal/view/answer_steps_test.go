package view_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report/internal/view"
)

func ofKernels(t *testing.T, micros ...float64) *analyze.Analysis {
	t.Helper()
	return tt.Analyze(t, tt.Trace(tt.GPU, tt.KernelSteps(0, micros...)...), analyze.Options{})
}

func TestAnswerOfAGapWithKindsOfStep(t *testing.T) {
	run := func(decode float64) *analyze.Analysis {
		step := func(kernel string, micros float64) tt.Step {
			return tt.Step{tt.Lasting(model.Kernel, micros).Named(kernel)}
		}
		return tt.Analyze(t, tt.Sequence(tt.GPU, tt.Repeat(5, step("gemm", 4000), step("gemv", decode))...), analyze.Options{})
	}
	answer := view.New(analyze.Diff(run(400), run(500))).Gaps[0].Answer
	tt.Equal(t, "verdict", answer[1], "In steps of the kind “with gemv”, B is 100 µs slower than A (+25%), and the cause is compute (+100 µs).")
	tt.Equal(t, "the rest", answer[len(answer)-2:], []string{
		"Besides, steps of the kind “with gemm” go from 4.00 ms to 4.00 ms, which is no clear difference.",
		"In total, the steps take 22.0 ms in A and 22.5 ms in B.",
	})
}

func TestAnswerMentionsAMeanThatOneStallMoved(t *testing.T) {
	flat := tt.Repeat(40, 100.0)
	stalled := slices.Clone(flat)
	stalled[20] = 4100
	answer := strings.Join(view.New(analyze.Diff(ofKernels(t, flat...), ofKernels(t, stalled...))).Gaps[0].Answer[1:], " ")
	if !strings.HasPrefix(answer, "Typical steps show no clear difference") || !strings.Contains(answer, "The mean moved by +100 µs (+100%)") {
		t.Errorf("got %s", answer)
	}
}

func TestChangeOfLevelLeadsUnlessTheGapDwarfsIt(t *testing.T) {
	b := ofKernels(t, slices.Concat(tt.Repeat(20, 1000.0), tt.Repeat(20, 1300.0))...)
	for a, want := range map[float64]string{1000: "B's steps change level", 100: "B is 1.05 ms slower"} {
		if got := view.New(analyze.Diff(ofKernels(t, tt.Repeat(40, a)...), b)).Gaps[0].Answer[0]; !strings.HasPrefix(got, want) {
			t.Errorf("against steps of %v µs, the answer opens with %q, want %q", a, got, want)
		}
	}
}

func TestAnswerSaysWhenAQueueIsTheEffectOfSlowerKernels(t *testing.T) {
	// Each of four threads sends its next request as soon as its last has left the one GPU.
	server := func(threads int, kernel float64) *analyze.Analysis {
		var spans []tt.Span
		for i := range 100 {
			start, end, thread := float64(max(i+1-threads, 0))*kernel, float64(i+1)*kernel, i%threads
			spans = append(spans, tt.S(model.Marker, start, end).OnThread(thread),
				tt.S(model.LaunchCall, start, start).OnThread(thread).Linked(i+1), tt.S(model.Kernel, end-kernel, end).Linked(i+1))
		}
		return tt.Analyze(t, tt.Trace(tt.GPU, spans...), analyze.Options{})
	}
	says := func(a, b *analyze.Analysis) bool {
		return strings.Contains(strings.Join(view.New(analyze.Diff(a, b)).Gaps[0].Answer, " "), "That queue is an effect")
	}
	tt.Equal(t, "with slower kernels, and with more threads", []bool{says(server(4, 100), server(4, 130)), says(server(2, 100), server(4, 100))}, []bool{true, false})
}

func TestPercentilesNeedAStepBeyondThem(t *testing.T) {
	for steps, want := range map[int]string{9: "mean p50", 10: "mean p50 p90", 99: "mean p50 p90", 100: "mean p50 p90 p99"} {
		a := ofKernels(t, tt.Repeat(steps, 100.0)...)
		alone := view.New(a).Alone.Latency.Paragraphs[0].Text
		tt.Equal(t, "of one run", strings.ReplaceAll(strings.ReplaceAll(alone, " 100 µs", ""), ",", ""), want)

		table := view.New(analyze.Diff(a, ofKernels(t, tt.Repeat(200, 100.0)...))).Gaps[0].Latency.Table
		headings := slices.DeleteFunc(lists.Map(table.Columns, func(c view.Column) string { return c.Heading }), func(h string) bool { return len(h) > 4 })
		tt.Equal(t, "of a gap", strings.Join(headings, " "), want)
	}
}

func TestAnswerMentionsAWarmupThatDiffersMuch(t *testing.T) {
	after := func(first float64) *analyze.Analysis {
		return ofKernels(t, append([]float64{first}, tt.Repeat(10, 100.0)...)...)
	}
	last := func(a, b *analyze.Analysis) string {
		answer := view.New(analyze.Diff(a, b)).Gaps[0].Answer
		return answer[len(answer)-1]
	}
	tt.Equal(t, "a prefill that grew", last(after(300), after(2000)), "These figures leave out slow first steps as warm-up: 300 µs in A, and 2.00 ms in B.")
	tt.Equal(t, "mentions one that did not", strings.Contains(last(after(2000), after(2400)), "warm-up"), false)
}

func TestAnswerSaysWhenMostTimeIsBetweenTheSteps(t *testing.T) {
	answer := func(pause float64) []string {
		return view.New(tt.Analyze(t, tt.Trace(tt.GPU, tt.KernelSteps(pause, 100, 100, 100)...), analyze.Options{})).Alone.Answer[1:]
	}
	tt.Equal(t, "long pauses", answer(700), []string{"More time passes between the steps than in them: 700 µs each."})
	tt.Equal(t, "sentences on pauses as long as the steps", len(answer(100)), 0)
}

package view_test

import (
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report/internal/view"
)

// stamped returns a runner's analysis, with a round for each time inside the runtime.
func stamped(t *testing.T, runner string, binding float64, inside ...float64) *analyze.Analysis {
	t.Helper()
	c := tt.NewCapture(runner)
	c.Runner.Timer = []string{"prepare", "run", "fetch"}
	for round, length := range inside {
		c.Untraced(bundle.Timed, round, 8, 120, binding+length, 30, 5).Traced(bundle.Traced, round, tt.Work{model.HostOp: length}.Timeline(tt.CPU))
	}
	return tt.Analyze(t, c.Stamped(binding).Trace(), analyze.Options{})
}

func TestAnswerLeadsWithWhatIsKnown(t *testing.T) {
	python := stamped(t, "python", 700, 50_000, 51_000, 50_000, 51_000)
	answer := func(b *analyze.Analysis) string {
		return strings.Join(view.New(analyze.Diff(python, b)).Gaps[0].Answer[1:], " ")
	}

	// The rounds' gaps inside are ±1 ms, so the half-width is t(3) × 1.155 ms / √4.
	got := answer(stamped(t, "go", 50, 51_000, 50_000, 51_000, 50_000))
	const want = "go spends 650 µs less than python around each call (±0 µs). Inside TensorFlow no difference shows (0.00 µs ± 1.84 ms). " +
		"In all, there is no clear difference between go and python"
	if !strings.HasPrefix(got, want) || strings.Contains(got, "host.binding moved") {
		t.Errorf("with the runtimes alike, got %s", got)
	}
	got = answer(stamped(t, "go", 50, 80_000, 81_000, 80_000, 81_000))
	if !strings.HasPrefix(got, "go is 29.4 ms slower than python") || !strings.Contains(got, "Around each call, go spends 650 µs less") {
		t.Errorf("with a slower runtime, got %s", got)
	}
	if got = answer(stamped(t, "go", 400, 50_200, 51_200, 50_200, 51_200)); !strings.Contains(got, "Inside TensorFlow the difference is under 1% (+200 µs") {
		t.Errorf("with a slightly slower runtime, got %s", got)
	}
	if got = answer(stamped(t, "go", 690, 51_000, 50_000, 51_000, 50_000)); !strings.HasPrefix(got, "No clear difference") {
		t.Errorf("with the callers alike, got %s", got)
	}
}

func TestEachRunnersOwnCostIsSplit(t *testing.T) {
	python := stamped(t, "python", 700, 50_000, 51_000)
	lines := func(b view.Block, columns int) []string {
		return lists.Map(b.Table.Rows, func(r view.Row) string { return r.Name + ": " + strings.Join(b.Table.Figures(r)[:columns], " ") })
	}
	tt.Equal(t, "of a run", lines(view.New(python).Alone.Caller, 1), []string{"building inputs: 120", "making the call: 700", "reading results: 35", "total: 855"})
	tt.Equal(t, "of a gap", lines(view.New(analyze.Diff(python, stamped(t, "go", 50, 50_000, 51_000))).Gaps[0].Caller, 3),
		[]string{"building inputs: 120 120 0", "making the call: 700 50 -650", "reading results: 35 35 0", "total: 855 205 -650"})
	if old := view.New(tt.Analyze(t, tt.JavaCapture().Trace(), analyze.Options{})).Alone.Caller; old.Table != nil {
		t.Errorf("a bundle without stamps has the table %+v", old.Table)
	}
}

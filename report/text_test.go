package report_test

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

// text renders a result, and checks what must hold of every report.
func text[R report.Result](t *testing.T, result R) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, report.Text, result); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if ansi.StringWidth(line) > 80 || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("a line is too wide, or not plain text: %q", line)
		}
	}
	return out.String()
}

func diff(t *testing.T, a, b *trace.Trace) *analyze.Gap {
	return tt.Diff(t, tt.Analyze(t, a, analyze.Options{}), tt.Analyze(t, b, analyze.Options{}))
}

// steps returns n steps, each a kernel and then a wait for input, in microseconds.
func steps(n int, lengths func(i int) (kernel, wait float64)) *trace.Trace {
	var all [][]tt.Part
	for i := range n {
		kernel, wait := lengths(i)
		all = append(all, []tt.Part{{Kind: model.Kernel, Length: kernel}, {Kind: model.InputWait, Length: wait}})
	}
	return tt.Trace(tt.GPU, tt.Steps(0, all...)...)
}

func steady(n int, kernel, wait float64) *trace.Trace {
	return steps(n, func(int) (float64, float64) { return kernel, wait })
}

func TestAnswer(t *testing.T) {
	flip := func(i int) float64 { return float64(i%2*2 - 1) }
	unseen := tt.Trace(tt.UnseenGPU, tt.S(model.Dispatch, 0, 9000))
	for name, test := range map[string]struct {
		a, b *trace.Trace
		want string
	}{
		"slower": {steady(10, 2000, 0), steady(10, 2000, 1000),
			"B is 1.00 ms slower than A (+50%), and the cause is idle (+1.00 ms, mostly idle.input)."},
		"faster": {steady(10, 2000, 0), steady(10, 1500, 0),
			"B is 500 µs faster than A (-25%), and the cause is compute (-500 µs)."},
		"one step a side": {steady(1, 2000, 0), steady(1, 3000, 0),
			"B is 1.00 ms slower than A (+50%), and what moved most is compute (+1.00 ms)."},
		"too few steps": {steady(1, 2000, 0), steady(1, 2200, 0),
			"No clear difference between B and A: the gap is +200 µs (+10%), from too few steps to judge."},
		"rows move and the wall does not": {steady(10, 2000, 1000), steady(10, 2300, 700),
			"Beyond its own noise, though, compute moved by +300 µs, and idle.input moved by -300 µs."},
		"the cause is noisier than the wall": {steady(6, 2000, 2000),
			steps(6, func(i int) (float64, float64) { return 2300 + 1000*flip(i), 2200 - 1000*flip(i) }),
			"B is 500 µs slower than A (+12%). The cause is not settled: compute (+300 µs) moved most"},
		"a pause in every fifth step": {steady(100, 1000, 0),
			steps(100, func(i int) (float64, float64) { return 1000, float64(i % 5 / 4 * 2000) }),
			"On average B is 400 µs slower than A (+40%), and the cause is idle"},
		"no kernel times": {steady(1, 2000, 0), unseen, "but without kernel times the traces cannot say why."},
	} {
		_, details, _ := strings.Cut(text(t, diff(t, test.a, test.b)), "\n\nIn detail:")
		opening, _, _ := strings.Cut(details, "\n\n")
		if got := strings.Join(strings.Fields(opening), " "); !strings.Contains(got, test.want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

// Across runtimes, compute can be the cause though unresolved time moved further.
func TestAnswerDoesNotHideALargerUnresolvedGap(t *testing.T) {
	g := diff(t, steady(10, 2000, 0), steady(10, 3000, 0))
	g.Step.Buckets["compute"], g.Step.Unresolved, g.CauseClear = 300*µs, 700*µs, false
	checkSays(t, strings.Join(strings.Fields(text(t, g)), " "), "not settled: it may be compute (+300 µs), but +700 µs is unresolved.")
}

func TestTable(t *testing.T) {
	lines := strings.Split(text(t, diff(t, steady(10, 2000, 1000), steady(10, 4000, 500))), "\n")
	for _, want := range []string{
		// The figures leave 17 cells for 2.5 ms, so the bars are 13.6, 3.4 and 10.2 long.
		"compute 2.000 4.000 +2.000 +2.000 to +2.000 * │██████████████",
		"idle 1.000 0.500 -0.500 -0.500 to -0.500 * ███│",
		"wall 3.000 4.500 +1.500 +1.500 to +1.500 * │██████████",
	} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Join(strings.Fields(line), " ") == want }) {
			t.Errorf("no line %q in:\n%s", want, strings.Join(lines, "\n"))
		}
	}
}

func TestUnrecordedIsNotZero(t *testing.T) {
	got := text(t, tt.Analyze(t, tt.Trace(tt.UnseenGPU, tt.S(model.Dispatch, 0, 100)), analyze.Options{}))
	if !strings.Contains(strings.Join(strings.Fields(got), " "), "compute not recorded") {
		t.Error(got)
	}
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{"\x1b[2Jclear\a", "two\nlines\r", "\u202eevil\u009b", "\xff\xfe", strings.Repeat("畳み込み", 50), strings.Repeat("x", 999)} {
		run := func(length float64) *trace.Trace {
			tr := tt.Trace(tt.GPU, tt.S(model.Kernel, 0, length).Op(name, name).Named(name))
			model.Unwrap(tr).Name = name
			return tr
		}
		g := diff(t, run(100), run(1e9))
		text(t, g)
		text(t, g.B)
	}
}

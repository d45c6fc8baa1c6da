package analyze_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// asRecording makes c a recording of a Go program that does not know its model.
func asRecording(c *tt.Capture) *tt.Capture {
	c.Comparison = "recorded"
	c.Recording = &bundle.Recording{Groups: []bundle.Group{{
		Runner: bundle.Runner{Spec: "recorded app"}, Inputs: c.Inputs, Language: "go", Calls: int64(len(c.Iterations)),
	}}}
	return c
}

// withTraces adds ten traces, each of one op of a millisecond.
func withTraces(c *tt.Capture) *tt.Capture {
	for range 10 {
		c.Traced(bundle.Traced, 0, tt.Timeline(tt.CPU, tt.S(model.HostOp, 0, 1000)))
	}
	return c
}

func TestRecordedLeak(t *testing.T) {
	for _, c := range []struct {
		name            string
		calls           int
		live, collected func(i int64) int64
		overlapped      bool
		want            string
	}{
		{name: "steady", calls: 400, live: func(int64) int64 { return 2 }},
		{name: "one a call", calls: 12, live: func(i int64) int64 { return 2 + i }, want: "sure"},
		{name: "too short to tell", calls: 9, live: func(i int64) int64 { return 2 + i }},
		{name: "one in twenty calls", calls: 4000, live: func(i int64) int64 { return i / 20 }, want: "sure"},
		{name: "a cache that fills", calls: 4000, live: func(i int64) int64 { return min(i, 500) }},
		{name: "inputs made ahead", calls: 400, live: func(i int64) int64 { return 400 - i }},
		{name: "results freed by the batch", calls: 400, live: func(i int64) int64 { return i % 32 }},
		{name: "left to finalizers", calls: 2000, live: func(i int64) int64 { return i % 150 }, want: "suspected"},
		{name: "threads that start one by one", calls: 40, live: func(i int64) int64 { return i }, overlapped: true},
		{name: "threads that leak", calls: 400, live: func(i int64) int64 { return i + i%7 }, overlapped: true, want: "sure"},
		{name: "left to the JVM", calls: 400, live: func(i int64) int64 { return i % 4 }, collected: func(i int64) int64 { return i - i%4 }, want: "sure"},
		{name: "a few left to the JVM", calls: 400, live: func(int64) int64 { return 2 }, collected: func(i int64) int64 { return min(i, 3) }},
	} {
		capture := asRecording(tt.NewCapture("").Untraced(bundle.Timed, 0, c.calls, 0, 1000, 0, 0))
		for i := range capture.Iterations {
			it := &capture.Iterations[i]
			if it.Live, it.Overlapped = c.live(int64(i)), c.overlapped; c.collected != nil {
				it.Collected = c.collected(int64(i))
			}
		}
		got := ""
		for _, f := range analyzeCapture(t, capture).Findings {
			if f.ID == "leak" {
				got = map[bool]string{false: "sure", true: "suspected"}[f.Suspected]
			}
		}
		tt.Equal(t, c.name, got, c.want)
	}
}

// A recording cannot see the fetch phase, and must not win by that.
func TestRecordingIsNotCreditedWithWhatItCannotSee(t *testing.T) {
	runner := analyzeCapture(t, withTraces(tt.NewCapture("python").Untraced(bundle.Timed, 0, 40, 100, 1000, 500, 0)))
	same := analyzeCapture(t, asRecording(withTraces(tt.NewCapture("").Untraced(bundle.Timed, 0, 40, 100, 1000, 0, 0))))
	for _, g := range []*analyze.Gap{analyze.Diff(runner, same), analyze.Diff(same, runner)} {
		if g.Step.Wall.Abs() != 500*time.Microsecond || g.Verdict != analyze.Unclear || len(g.Findings) > 0 {
			t.Errorf("a gap of %v is %s, with %+v", g.Step.Wall, g.Verdict, g.Findings)
		}
		if !strings.Contains(fmt.Sprint(g.Notes), "does not know its model") {
			t.Errorf("notes %q", g.Notes)
		}
		if !strings.Contains(fmt.Sprint(g.Warnings), "up to 500 µs") || strings.Contains(*g.Narrow, "compare") {
			t.Errorf("warnings %q, narrow %q", g.Warnings, *g.Narrow)
		}
	}

	slower := analyzeCapture(t, asRecording(withTraces(tt.NewCapture("").Untraced(bundle.Timed, 0, 40, 2100, 1000, 0, 0))))
	g := analyze.Diff(runner, slower)
	tt.Equal(t, "interval", g.Intervals["wall"], analyze.Interval{1500 * time.Microsecond, 2000 * time.Microsecond})
	if g.Verdict != analyze.Slower || len(g.Findings) != 1 || g.Findings[0].ID != "tensor-conversion" {
		t.Errorf("%s, with %+v", g.Verdict, g.Findings)
	}
}

// paced is a recording whose timed calls take prepare µs and 1 ms, with between µs from one to the next.
func paced(t *testing.T, prepare, between float64, reused bool) *analyze.Analysis {
	c := tt.NewCapture("").Untraced(bundle.Timed, 0, 40, prepare, 1000, 0, 0)
	for i := range c.Iterations {
		it := &c.Iterations[i]
		it.Start, it.ReusedInput = int64(i)*(it.Latency()+int64(between*1000)), reused
	}
	return analyzeCapture(t, asRecording(withTraces(c)))
}

// Nor does it see an input that is filled before its tensor is made, or refilled.
func TestRecordingIsNotCreditedWithUnseenFilling(t *testing.T) {
	runner := analyzeCapture(t, withTraces(tt.NewCapture("python").Untraced(bundle.Timed, 0, 40, 3000, 1000, 0, 0)))
	for _, c := range []struct {
		name       string
		a, b       *analyze.Analysis
		want, warn string
	}{
		{"filled before the tensor", runner, paced(t, 0, 3000, false), "unclear", "up to 3.00 ms of work that B's recording may not see"},
		{"no time to fill it in", runner, paced(t, 0, 10, true), "faster: host", ""},
		{"refilled slowly", runner, paced(t, 0, 20_000, true), "unclear", "B spends 20.0 ms between steps"},
		{"two recordings, one refilled", paced(t, 0, 3000, true), paced(t, 3000, 0, false), "unclear", "A's recording may not see"},
		{"two recordings that see the filling", paced(t, 100, 5000, false), paced(t, 3000, 5000, false), "slower: host", ""},
	} {
		g := analyze.Diff(c.a, c.b)
		tt.Equal(t, c.name, tt.Judged(g.Judgement), c.want)
		if warnings := strings.Join(g.Warnings, " "); !strings.Contains(warnings, c.warn) || c.warn == "" && warnings != "" {
			t.Errorf("%s: warnings %q", c.name, warnings)
		}
		if c.want == "unclear" {
			wantIDs(t, g.Findings, "no tensor-conversion")
		}
	}
}

func TestClippedPrepareIsNotCalledTheTimeToFill(t *testing.T) {
	c := tt.NewCapture("").Untraced(bundle.Timed, 0, 40, 3000, 1000, 0, 0)
	for i := range c.Iterations {
		c.Iterations[i].EarlyInput = true
	}
	wantFinding(t, analyzeCapture(t, asRecording(withTraces(c))).Findings, "tensor-conversion? 3000", "filling it may take longer")
}

func TestRecordingWithEveryCallTraced(t *testing.T) {
	a := analyzeCapture(t, asRecording(withTraces(tt.NewCapture("").Untraced(bundle.Warmup, 0, 2, 0, 9000, 0, 0))))
	// A traced call's own length, a second here, is no guide.
	if a.Phases.Run != time.Millisecond || a.StepsUsed != 10 || a.WarmupSteps != 2 || a.TracingCost != nil ||
		!slices.ContainsFunc(a.Warnings, func(w string) bool { return strings.Contains(w, "those of the traces") }) {
		t.Errorf("phases %+v, in %+v", a.Phases, a)
	}
}

func TestRecordedFixture(t *testing.T) {
	a, err := analyze.Analyze(tt.Open(t, tt.Fixture(t, "bundles/recorded-cgo.tgap")), analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// 100 calls, of which 5 warm up and 7 are traced, each filling its input for 20 ms.
	if a.StepsUsed != 88 || a.TracedSteps != 6 || a.Phases.Prepare < 20*time.Millisecond || a.Environment["language"] != "go" {
		t.Errorf("phases %+v, in %+v", a.Phases, a)
	}
}

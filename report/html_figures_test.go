package report_test

import (
	"regexp"

	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

// These tests read a page as someone who checks its figures against one another.

var figureTests = []browserTest{
	{"the timers reconcile", testTimersReconcile}, {"compute over the wall is explained", testComputeOverWall}, {"a trtexec profile", testLayerProfile},
}

func testTimersReconcile(b *tab) {
	// The first timer covers only the 100 µs of its run phase, in a call of 1210 that then waits 900 for the result.
	b.open(render(b.t, report.HTML, diff(b.t, tt.EagerCapture(960, "run").Trace(), tt.JavaCapture().Trace())))
	b.shows(".side:not(.gap) .big", "1.21 ms its own timer reads 100 µs", "1.30 ms its own timer reads 1.27 ms")
	checkSays(b.t, b.text("main"), "like for like 1.210 1.300 +0.090", "reported 0.100 1.270 +1.170",
		"All of a side's phases add up to like for like", "python-eager's fetch and release take 910 µs here but 50.0 µs as host.fetch, because")

	// Both timers leave out the release, which takes 10 µs in one and 30 in the other.
	b.open(render(b.t, report.HTML, diff(b.t, tt.EagerCapture(960, "prepare", "run", "fetch").Trace(), tt.JavaCapture().Trace())))
	checkSays(b.t, b.text("main"), "report a gap of +70.0 µs. The wall times differ by +90.0 µs, because they also count release (+20.0 µs).")
}

func testComputeOverWall(b *tab) {
	// Untraced calls take 1000 µs, and the traced ones compute for longer.
	traced := func(compute float64) *trace.Trace {
		return tt.Rounds(0, tt.Work{model.Kernel: compute}, 1000, 1000, 1000, 1000, 1000).Trace()
	}
	b.open(render(b.t, report.HTML, diff(b.t, traced(1200), traced(1100))))
	checkSays(b.t, b.text("#s1-ledger"), "compute 1.200 1.100", "wall 1.000 1.000",
		"rows add up to 1.20 ms, more than the wall's 1.00 ms, because they come from traced calls", "add up to 1.10 ms against 1.00 ms.")
}

func testLayerProfile(b *tab) {
	b.open(render(b.t, report.HTML, tt.Diff(b.t, fixture(b.t, "trtexec/profile.json"), fixture(b.t, "trtexec/layers.log"))))
	b.shows(".ledger .sum", "overhead not recorded not recorded")
	checkSays(b.t, b.text("#s1-ledger"), "add up to more than the latency")
	if advice := regexp.MustCompile(`(?i)record (more|\d+ steps)[^.]*`).FindString(b.text("main")); advice != "" {
		b.t.Errorf("more steps would not help, but the page says %q", advice)
	}
}

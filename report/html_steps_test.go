package report_test

import (
	"fmt"

	"github.com/chromedp/chromedp/kb"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
)

var stepTests = []browserTest{
	{"picking a step", testPicking}, {"a step without spans", testStepWithoutSpans}, {"uncounted steps", testUncountedSteps},
	{"timed calls", testTimedCalls}, {"the tail's waterfall", testTailWaterfall},
}

// pointOfStep returns where the plot has drawn a step of B, by its number.
func (b *tab) pointOfStep(number int) (x, y float64) {
	b.t.Helper()
	b.reveal(".step-plot")
	at := evaluate[box](b, fmt.Sprintf(`((path) => {
		const [x, y] = path.getAttribute("d").split("M")[%d].match(/[\d.]+/g);
		return new DOMPoint(x, y).matrixTransform(path.getScreenCTM()).toJSON();
	})($(".step-plot .b .points"))`, number))
	return at.X, at.Y
}

func testPicking(b *tab) {
	const ofA, ofB = ".pick[data-side=A] ", ".pick[data-side=B] "
	b.open(render(b.t, report.HTML, stalling(b.t)))
	x, y := b.pointOfStep(20)
	b.must(b.click(x, y, 1))
	b.shows(ofB+".picked", "Step 20 of 40 takes 3.00 ms. It is among the slowest tenth.")
	b.shows(ofB+"tbody tr", "compute.kernel 1.000 1.000 0.000", "idle.input 2.000 0.000 +2.000", "wall 3.000 1.000 +2.000")
	b.shows(".run:last-child .which", "Step 20 of 40, which takes 3.00 ms.")
	b.shows(".range", "In view: 0.00 ms to 3.00 ms.")
	_, idle := b.colours()
	check(b, "its wait is drawn", stripOfB(0.9), idle)

	b.must(b.tap(b.pointOfStep(30)))
	b.shows(ofB+".picked b", "Step 30 of 40 takes 4.00 ms.")

	evaluate[any](b, `$(".part-latency .scroll").focus()`)
	b.tabTo(".step-plot")
	b.typeKeys(kb.ArrowLeft)
	b.shows(ofB+".picked b", "Step 29 of 40 takes 1.00 ms.")
	b.typeKeys(kb.End + kb.ArrowUp + kb.Home + kb.ArrowRight)
	b.shows(".picked b", "Step 2 of 40 takes 1.00 ms.", "Step 40 of 40 takes 5.00 ms.")

	b.clickOn(ofA + "[data-pick=next]")
	b.clickOn(ofB + "[data-pick=typical]")
	b.shows(".range", "In view: 0.00 ms to 1.00 ms.")
	b.shows(ofA+".picked b", "Step 3 of 40 takes 1.00 ms.")

	// No typical step waits, so the finding's spans are sought in another.
	b.open(render(b.t, report.HTML, stalling(b.t).B))
	b.clickOn(".finding .mark")
	b.shows(".picked b", "Step 40 of 40 takes 5.00 ms.")
}

func testStepWithoutSpans(b *tab) {
	const count = 30_000
	long, err := analyze.Analyze(steps(count, func(i int) (float64, float64) { return float64(500 + i%100), float64(1 + i%7) }), analyze.Options{})
	b.must(err)
	b.open(render(b.t, report.HTML, long))
	checkSays(b.t, b.text(".left-out"), "it holds the spans of ", " of 30000 steps")
	evaluate[any](b, `($(".pick input").focus(), $(".pick input").select())`)
	b.typeKeys("12302" + kb.Enter) // Its index is 1 more than a multiple of 100, and 2 more than one of 7.
	b.shows(".pick tbody td:nth-child(2)", "501.0", "3.0", "504.0")
	b.shows(".which", "The spans of step 12302 were left out, to keep the file small. Its ledger is above.")
	b.shows("canvas")
	b.clickOn(".other-step")
	b.shows(".picked b", "Step 12300 of 30000 takes 600 µs.")
	b.shows("canvas", "")
}

func testUncountedSteps(b *tab) {
	step := func(kernel string, length float64) tt.Step {
		return tt.Step{tt.Lasting(model.Kernel, length).Named(kernel)}
	}
	all := []tt.Step{append(step("decode", 1000), tt.Lasting(model.Setup, 89_000).Named("compile")), step("prefill", 3000)}
	all = append(all, tt.Repeat(20, step("decode", 1000))...)
	b.open(render(b.t, report.HTML, tt.Analyze(b.t, tt.Sequence(tt.GPU, all...), analyze.Options{})))
	b.clickOn("[data-pick=slowest]")
	b.shows(".picked", "Step 1 of 22 takes 90.0 ms. It was set aside, and counts in no figure.")
	b.shows(".pick tbody tr", "compute.kernel 1.00 1.00 0.00", "host.setup 89.00 0.00 +89.00", "wall 90.00 1.00 +89.00")
	b.clickOn("[data-pick=next]")
	b.shows(".picked", "Step 2 of 22 takes 3.00 ms. It is of the kind “with prefill”, and the typical step is of another.")
	b.shows(".part-kinds tbody tr", "with decode (shown) 20 1.00 20.00 87%", "with prefill 1 3.00 3.00 13%")
}

func testTimedCalls(b *tab) {
	b.open(render(b.t, report.HTML, tt.Analyze(b.t, tt.JavaCapture().Trace(), analyze.Options{})))
	checkSays(b.t, b.text(".picked"), "of 5 takes 1.30 ms.", "It was timed with tracing off")
	b.shows(".pick tbody tr", "host.fetch 0.050 0.050 0.000", "host.prepare 0.150 0.150 0.000", "in the runtime 1.100 1.100 0.000", "wall 1.300 1.300 0.000")
	b.clickOn(".other-step")
	b.waitFor(`$(".which").textContent.startsWith("Traced call 2 of 5, from round 2.")`)
}

func testTailWaterfall(b *tab) {
	// The four slowest steps wait for 2500 µs on average.
	g, want := stalling(b.t), []string{"a 0+1000", "idle 1000+2500", "idle 1000+2500", "b 0+3500"}
	b.open(render(b.t, report.HTML, g))
	check(b, "the bars of a gap", barsOf(".part-tail", 3500), want)
	b.open(render(b.t, report.HTML, g.B))
	check(b, "the bars of a run", barsOf(".part-tail", 3500), want)
	b.shows(".part-tail .total", "slowest wall 1.000 3.500 +2.500")
}

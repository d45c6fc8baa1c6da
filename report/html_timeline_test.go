package report_test

import (
	"fmt"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
)

var timelineTests = []browserTest{
	{"zoom", testZoom}, {"highlight", testHighlight}, {"spans of findings", testSpansOfFindings}, {"keyboard", testKeyboard},
	{"a cut span has its own length", testCutSpan}, {"Next keeps the span on screen", testNextOnScreen},
	{"arrows keep the span on screen", testArrowsOnScreen}, {"plus zooms to the selection", testZoomToSelection},
	{"keys work after Next", testKeysAfterNext}, {"Back stays in the report", testBack},
	{"the highlight stands out", testHighlightContrast}, {"the tooltip fits", testTooltipFits},
}

// Where things lie on a timeline's canvas, in pixels from its top.
const (
	stripY      = 21
	firstLaneY  = 59
	laneHeight  = 20 // with one track
	trackHeight = 15
)

// The colour of compute in the light theme and the dark one, and likewise of idle.
const computeBlue, darkComputeBlue, idleGrey, darkIdleGrey = "0,114,178", "86,180,233", "170,178,191", "115,127,146"

func (b *tab) colours() (compute, idle string) {
	if b.screen.dark {
		return darkComputeBlue, darkIdleGrey
	}
	return computeBlue, idleGrey
}

const (
	canvasOfB = "canvas[data-side=B]"
	// acrossView is a function of a canvas's width and a share of the view, which gives that place's x. The lanes' names come first.
	acrossView = `((width, share) => { const names = width < 560 ? 76 : width < 860 ? 130 : 196; return Math.floor(names + share * (width - names)); })`
	// pixelsOf is a function of a canvas. It reads a copy, since Chromium warns of a canvas that is read often.
	pixelsOf = `((canvas) => { const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d"); copy.drawImage(canvas, 0, 0);
		const { data } = copy.getImageData(0, 0, canvas.width, canvas.height); return (x, y) => data.subarray(4 * (y * canvas.width + x), 4 * (y * canvas.width + x + 1)); })`
)

// stripOfB is an expression for the colour of B's ledger strip, a share of the way across the view.
func stripOfB(share float64) string {
	return fmt.Sprintf(`%s($(%q))(%s($(%[2]q).width, %[4]v), %d).slice(0, 3).join()`, pixelsOf, canvasOfB, acrossView, share, stripY)
}

// onCanvas scrolls to a canvas, and returns the place that lies a share of the way across its view, and some pixels down.
func (b *tab) onCanvas(selector string, share, down float64) (x, y float64) {
	b.t.Helper()
	at := b.reveal(selector)
	return at.X + evaluate[float64](b, fmt.Sprintf("%s(%v, %v)", acrossView, at.Width, share)), at.Y + down
}

func testZoom(b *tab) {
	compute, idle := b.colours()
	b.open(waiting(b.t))
	b.shows(".range", "In view: 0.00 ms to 3.60 ms.")
	b.clickOn("[data-do=in]")
	b.shows(".range", "In view: 0.90 ms to 2.70 ms.")
	b.clickOn("[data-do=out]")
	b.shows(".range", "In view: 0.00 ms to 3.60 ms.")

	x, y := b.onCanvas(canvasOfB, 0.75, firstLaneY)
	b.must(b.hover(x, y))
	b.shows("#tip div", "winograd", "conv", "1.20 ms, from 2.000 ms", "Conv2D · compute.kernel", "slow: GPU 0 · gpu 0")
	check(b, "before zooming", stripOfB(0.4), idle)
	b.must(b.click(x, y, 2))
	b.shows(".range", "In view: 1.70 ms to 3.50 ms.") // conv, and a quarter of it on either side
	check(b, "after zooming", stripOfB(0.4), compute)

	b.must(b.drag(x, x-100, y))
	b.shows(".range", "In view: 1.80 ms to 3.60 ms.") // it stops at the end

	b.clickOn("[data-do=reset]")
	x, y = b.onCanvas(canvasOfB, 0.99, firstLaneY)
	b.must(b.scrollWithControl(x, y, -100))
	b.waitFor(`/In view: 1\.\d+ ms to 3\.(60|5\d) ms/.test($(".range").textContent)`)
}

func testHighlight(b *tab) {
	compute, idle := b.colours()
	b.open(waiting(b.t))
	lit := func(when string, want ...bool) {
		b.t.Helper()
		check(b, when, fmt.Sprintf("[%s === %q, %s === %q, %s === %[4]q]", stripOfB(0.4), idle, stripOfB(0.75), compute, stripOfB(0.95)), want)
	}
	lit("at first", true, true, true)
	b.clickOn(".finding dd")
	b.shows(".marked span", "input-bound: nothing in fast, 1 span in slow.")
	lit("the finding", true, false, false)
	check(b, "the timeline is in sight", `(({ top }) => top > 0 && top < innerHeight)($("canvas").getBoundingClientRect())`, true)

	b.clickOn(".ledger [data-row=compute]")
	b.shows(".marked span", "compute: 2 spans in fast, 2 spans in slow.")
	b.shows(".mark[aria-pressed=true]", "compute", "compute")
	lit("the bucket", false, true, true)

	b.clickOn(".ops tbody tr:last-child .mark")
	b.shows(".marked span", "relu: 1 span in fast, 1 span in slow.")
	lit("the op", false, false, true)

	b.clickOn("[data-do=clear]")
	b.shows(".marked")
	lit("cleared", true, true, true)
}

func testSpansOfFindings(b *tab) {
	g := engines(b.t)
	g.A.Name, g.B.Name = "native", "fragmented"
	b.open(render(b.t, report.HTML, g))
	b.clickOn("[data-name=cpu-fallback]")
	b.shows(".marked span", "cpu-fallback: nothing in native, 16 spans in fragmented.") // a MirrorPad between each two of 17 engines
	b.clickOn("[data-row='memcpy.h2d']")
	b.shows(".marked span", "memcpy.h2d: 1 span in native, 17 spans in fragmented.")
	b.clickOn("[data-row='launch.latency']")
	b.shows(".marked span", "launch.latency: time between spans in native, time between spans in fragmented.")

	b.open(render(b.t, report.HTML, tt.Diff(b.t, bundle(b.t, "python"), bundle(b.t, "go-one-thread"))))
	b.shows(".finding:first-child .no-spans", "No spans to show: this is not about a particular part of the step.")
	b.clickOn("[data-name=slower-kernels]")
	b.shows(".marked span", "slower-kernels: 3 spans in python, 3 spans in go:threads=1.") // the three ops that it names
}

func testKeyboard(b *tab) {
	b.open(waiting(b.t))
	evaluate[any](b, `$("nav a:last-child").focus()`)
	b.tabTo(".finding .mark")
	b.typeKeys(kb.Enter) // which also moves the focus to the timeline
	b.shows(".marked span", "input-bound: nothing in fast, 1 span in slow.")
	b.typeKeys("nn")
	b.shows("#tip div", "next_batch", "2.00 ms, from 0.000 ms", "idle.input", "slow: host")
	b.typeKeys(kb.Escape + "+")
	b.shows(".marked, #tip")
	b.shows(".range", "In view: 0.90 ms to 2.70 ms.")
	b.typeKeys(kb.ArrowRight)
	b.shows(".range", "In view: 1.26 ms to 3.06 ms.")
	b.typeKeys("0" + kb.ArrowDown + kb.ArrowDown + "n" + kb.Enter)
	b.shows(".spoken", "clamp. relu. 500 µs, from 1.000 ms. Relu · compute.kernel. fast: GPU 0 · gpu 0")
	b.shows(".range", "In view: 0.875 ms to 1.625 ms.")
}

func testCutSpan(b *tab) {
	// Each load starts 300 µs before a step ends, and goes on for 400 µs of the next.
	loads := repeated("loads", 1000, tt.S(model.Kernel, 400, 1000), tt.S(model.Scope, 700, 1400).Named("load").OnThread(2))
	b.open(render(b.t, report.HTML, tt.Analyze(b.t, loads, analyze.Options{})))
	for share, want := range map[float64]string{
		0.2: "700 µs, of which 400 µs is in this step; it starts 300 µs before it",
		0.9: "700 µs, of which 300 µs is in this step; it ends 400 µs after it",
	} {
		b.must(b.hover(b.onCanvas("canvas", share, firstLaneY+2*laneHeight)))
		b.shows("#tip div:nth-child(-n+2)", "load", want)
	}
}

// manyLanes has a short kernel on each of 30 GPUs, one after another. Its timeline is taller than the window.
func manyLanes(b *tab, name string) []byte {
	run := func(side string) *analyze.Analysis {
		var spans []tt.Span
		for gpu := range 30 {
			spans = append(spans, tt.S(model.Kernel, float64(100*gpu), float64(100*gpu+90)).On(gpu).Named(name).Op("op"+name, "type"+name))
		}
		return tt.Analyze(b.t, named(side, tt.Trace(tt.GPU, spans...)), analyze.Options{Whole: true})
	}
	return render(b.t, report.HTML, tt.Diff(b.t, run("first"), run("second")))
}

// selectionIsOnScreen is an expression that looks for the outline of the selected span, a run of pixels in the colour of
// the text, on every canvas. It holds if there is one, in the window and under nothing else.
const selectionIsOnScreen = `$$("canvas").some((canvas) => {
	const [pixel, ink, box] = [` + pixelsOf + `(canvas), [...getComputedStyle(canvas).color.match(/\d+/g).map(Number), 255], canvas.getBoundingClientRect()];
	const isInk = (x, y) => pixel(x, y).every((value, i) => value === ink[i]);
	for (let y = Math.max(0, Math.ceil(-box.top)); y < Math.min(canvas.height, innerHeight - box.top) - 9; y += 3) {
		for (let x = ` + acrossView + `(canvas.width, 0); x < canvas.width; x++) {
			if (isInk(x, y) && [1, 2, 3, 4, 5, 6, 7, 8, 9].every((down) => isInk(x, y + down)) && document.elementFromPoint(box.left + x, box.top + y) === canvas) return true;
		}
	}
})`

func testNextOnScreen(b *tab) {
	b.open(manyLanes(b, "k"))
	b.clickOn(".ledger [data-row=compute]")
	// Each side's ledger has 30 spans of compute, and then each of its lanes has one.
	b.typeKeys(strings.Repeat("n", 120))
	b.waitFor(`$(".spoken").textContent.includes("GPU 29")`)
	check(b, "the last span is on screen", selectionIsOnScreen, true)
	b.clickOn("[data-do=next]")
	b.waitFor(`$(".spoken").textContent.endsWith("ledger")`)
	check(b, "the first span is on screen", selectionIsOnScreen, true)
	b.typeKeys("p")
	b.waitFor(`$(".spoken").textContent.includes("GPU 29")`)
	check(b, "the one before it is on screen", selectionIsOnScreen, true)
}

func testArrowsOnScreen(b *tab) {
	b.open(manyLanes(b, "k"))
	b.clickOn(".ledger [data-row=compute]")
	b.typeKeys("++" + strings.Repeat(kb.ArrowDown, 45))
	b.waitFor(`$(".spoken").textContent.includes("GPU 12")`)
	check(b, "the span far down is on screen", selectionIsOnScreen, true)
	b.typeKeys(strings.Repeat(kb.ArrowUp, 43))
	b.waitFor(`$(".spoken").textContent.includes("GPU 0")`)
	check(b, "the span far up is on screen", selectionIsOnScreen, true)
	b.typeKeys(strings.Repeat(kb.ArrowRight, 6))
	b.shows("#tip") // It has left the view, so it is no longer selected.
}

func testZoomToSelection(b *tab) {
	b.open(waiting(b.t))
	x, y := b.onCanvas(canvasOfB, 0.95, firstLaneY) // relu, from 3.2 ms to 3.6 ms
	b.must(b.click(x, y, 1))
	for range 3 {
		b.clickOn("[data-do=in]")
	}
	b.shows(".range", "In view: 3.150 ms to 3.600 ms.")

	b.clickOn(".finding .mark") // the wait for input, from 0 to 2 ms
	b.typeKeys("++")
	b.shows(".range", "In view: 0.550 ms to 1.450 ms.")
}

func testKeysAfterNext(b *tab) {
	b.open(waiting(b.t))
	b.clickOn(".finding .mark")
	b.clickOn("[data-do=next]")
	b.shows("#tip div:first-child", "idle.input")
	b.typeKeys("n")
	b.shows("#tip div:first-child", "next_batch")
	b.typeKeys(kb.Escape)
	b.shows(".marked, #tip")
}

func testBack(b *tab) {
	b.open(waiting(b.t))
	for _, button := range []string{".finding .mark", ".ops tbody .mark"} {
		inSight := fmt.Sprintf(`(({ top, bottom }) => top > 0 && bottom < innerHeight + 1)($(%q).getBoundingClientRect())`, button)
		// An entry's index would not do, since it stops growing once a tab's history is full.
		entry := evaluate[string](b, "navigation.currentEntry.key")
		b.clickOn(button)
		b.waitFor(`document.activeElement.matches(".runs")`)
		if evaluate[string](b, "navigation.currentEntry.key") == entry {
			b.t.Fatal("the jump left no entry in the history, so Back would leave the report")
		}
		evaluate[any](b, "history.back()")
		check(b, "Back returns to the button", fmt.Sprintf(`%s && document.activeElement === $(%q)`, inSight, button), true)
	}
}

func testHighlightContrast(b *tab) {
	b.open(waiting(b.t))
	b.clickOn(".finding .mark")
	// This is WCAG's ratio between the card and the pixel that differs most from it, down a line through the end of the span.
	check(b, "the grey span has a contrast of 4.5", fmt.Sprintf(`((canvas) => {
		const card = getComputedStyle(canvas.closest(".card")).backgroundColor.match(/\d+/g).map(Number);
		const linear = (c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4);
		const light = ([r, g, b]) => 0.05 + 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
		const [pixel, x] = [%s(canvas), %s(canvas.width, 0.53)];
		return Array.from({ length: 16 }, (_, i) => pixel(x, %d + i)).some((p) => p[3] === 255 && Math.max(light(p) / light(card), light(card) / light(p)) >= 4.5);
	})($(%q))`, pixelsOf, acrossView, firstLaneY+laneHeight+trackHeight-8, canvasOfB), true)
}

func testTooltipFits(b *tab) {
	b.screen.width = min(b.screen.width, 390)
	b.open(manyLanes(b, strings.Repeat("void_cutlass::Kernel<Gemm>", 8)))
	b.must(b.resize(b.screen.width, 390))
	b.waitFor("innerHeight === 390")
	b.clickOn("[data-do=lanes]")
	for _, gpu := range []float64{0, 14, 29} {
		down := firstLaneY + gpu*laneHeight
		x, _ := b.onCanvas("canvas", (gpu+0.5)/30, 0)
		y := evaluate[float64](b, fmt.Sprintf(`(scrollBy(0, $("canvas").getBoundingClientRect().top + %v - innerHeight / 2), await frame(), await frame(),
			$("canvas").getBoundingClientRect().top + %[1]v)`, down))
		b.must(b.tap(x, y))
		b.waitFor(fmt.Sprintf(`$("#tip").checkVisibility() && $("#tip").textContent.includes("GPU %v ")`, gpu))
		check(b, "the edges that cut it off", `((tip) => Object.entries({
			left: tip.left, top: tip.top, right: $(":root").clientWidth - tip.right, bottom: innerHeight - tip.bottom, own: $("#tip").clientHeight - $("#tip").scrollHeight,
		}).filter(([, room]) => room < 0).map(([edge]) => edge))($("#tip").getBoundingClientRect())`, []string{})
	}
}

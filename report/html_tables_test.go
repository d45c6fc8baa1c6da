package report_test

import (
	"fmt"

	"github.com/chromedp/chromedp/kb"

	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

var tableTests = []browserTest{
	{"ops", testOps}, {"the gap sorts by size", testSortByGap}, {"search finds every kernel", testSearchKernels},
	{"the menu has the headings", testMenu}, {"rows line up", testRowsLineUp}, {"waterfall", testWaterfall},
}

const opNames = ".ops tbody .mark"

func testOps(b *tab) {
	b.open(waiting(b.t))
	b.shows(opNames, "next_batch", "conv", "relu")
	b.clickOn(".ops th:nth-child(3) button") // A
	b.shows(opNames, "conv", "relu", "next_batch")
	b.typeKeys(kb.Enter)
	b.shows(opNames, "next_batch", "relu", "conv")
	b.shows(".ops [aria-sort=ascending]", "A fast")
	b.clickOn(".ops th:first-child button")
	b.shows(opNames, "conv", "next_batch", "relu")

	b.clickOn(".ops input")
	b.typeKeys("WINO")
	b.shows(opNames, "conv")
	b.typeKeys("x")
	b.shows(".ops .count", "No op in the table matches")

	b.open(render(b.t, report.HTML, fixture(b.t, "synthetic/tftrt/native.xplane.pb")))
	const shown = `$$(".ops tbody tr:not([hidden])").length`
	check(b, "rows at first", shown, 15)
	b.clickOn(".ops .more")
	check(b, "more rows", shown, 60)
}

// movingOps is a gap in which one op shrinks by 300 µs, and others grow by 400 and 100. The
// first of those also has a short kernel, which is the same on both sides.
func movingOps(b *tab) []byte {
	run := func(name string, shrinks, grows, creeps float64) *trace.Trace {
		var spans []tt.Span
		now := 0.0
		for _, k := range []struct {
			op, kernel string
			length     float64
		}{{"shrinks", "gemm", shrinks}, {"shrinks", "transpose", 10}, {"grows", "fft", grows}, {"creeps", "softmax", creeps}} {
			spans, now = append(spans, tt.S(model.Kernel, now, now+k.length).Named(k.kernel).Op(k.op, "")), now+k.length
		}
		return repeated(name, now, spans...)
	}
	return render(b.t, report.HTML, diff(b.t, run("before", 800, 500, 500), run("after", 500, 900, 600)))
}

func testSortByGap(b *tab) {
	const byName, byGap = ".ops th:first-child button", ".ops th:nth-child(5) button"
	b.open(movingOps(b))
	b.shows(opNames, "grows", "shrinks", "creeps")
	b.clickOn(byName)
	b.shows(opNames, "creeps", "grows", "shrinks")
	b.clickOn(byGap)
	b.shows(opNames, "grows", "shrinks", "creeps")
	b.clickOn(byGap)
	b.shows(opNames, "creeps", "shrinks", "grows")
}

func testSearchKernels(b *tab) {
	b.open(movingOps(b))
	b.clickOn(".ops input")
	b.typeKeys("transp")
	b.shows(".ops tbody th", "shrinks transpose")
}

func testMenu(b *tab) {
	b.open(render(b.t, report.HTML, products(b.t)))
	headings := evaluate[[]string](b, `$$("article h2").map((h) => h.textContent)`)
	check(b, "the menu", `$$("nav a:not(.here)").map((a) => a.textContent)`, headings)
	check(b, "where it leads", `$$("nav a:not(.here)").map((a) => $(a.hash + " h2").textContent)`, headings)
}

// rowsOutOfLine is an expression for the rows of ledgers and ops that have a figure which is not under
// its heading, or not beside the row's other figures, or is wider than its column.
const rowsOutOfLine = `$$(".ledger, .ops table, .step-ledger").flatMap((table) => {
	const figuresOf = (row) => [...row.cells].slice(1).filter((cell) => !cell.matches(".chart, .type, .bucket")).slice(0, 3);
	const headings = figuresOf(table.rows[0]).map((cell) => cell.getBoundingClientRect());
	return [...table.rows].filter((row) => row.checkVisibility() && figuresOf(row).some((cell, i, cells) => {
		const [own, first] = [cell.getBoundingClientRect(), cells[0].getBoundingClientRect()];
		return cell.textContent && (Math.abs(own.right - headings[i].right) > 1 || own.top >= first.bottom || cell.scrollWidth > cell.clientWidth + 1);
	})).map((row) => row.innerText.replace(/\s+/g, " "));
})`

func testRowsLineUp(b *tab) {
	b.open(render(b.t, report.HTML, engines(b.t)))
	for _, width := range []int{320, 340, 360} {
		b.setScreen(screen{width, b.screen.dark})
		check(b, fmt.Sprint("rows out of line at ", width), rowsOutOfLine, []string{})
	}
}

// barsOf is an expression that reads a waterfall's bars back as microseconds, given where the last one ends.
func barsOf(part string, end float64) string {
	return fmt.Sprintf(`$$("%s .bar").map((bar, _, all) => {
		const micros = (name) => Math.round(%v * parseFloat(bar.getAttribute(name)) / parseFloat(all.at(-1).getAttribute("width")) / 10) * 10;
		return bar.classList[2] + " " + micros("x") + "+" + micros("width");
	})`, part, end)
}

func testWaterfall(b *tab) {
	b.open(waiting(b.t))
	check(b, "bars", barsOf(".ledger", 3600), []string{"a 0+1500", "compute 1500+100", "idle 1600+2000", "idle 1600+2000", "b 0+3600"})
	b.shows(".ledger :is(.start, .total) th", "A fast wall", "B slow wall")
	b.shows(".verdict", "slower")
	check(b, "hollow bars", `$$(".hollow").length`, 0)

	noisy := steps(10, func(i int) (float64, float64) { return float64(1600 + 1000*(i%2)), 0 })
	b.open(render(b.t, report.HTML, diff(b.t, steady(10, 2000, 0), noisy)))
	b.shows(".side.unclear .verdict", "unclear")
	check(b, "hollow bars", `$$(".ledger .compute.hollow").length`, 1)
}

package report_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
)

// This file runs the browser tests, and has those of the page as a whole.

var everyScreen = flag.Bool("every-screen", false, "run every browser test at every width, in both themes")

var screens = []screen{{1280, false}, {390, true}, {320, false}, {1280, true}, {390, false}, {320, true}}

// A browserTest runs on some of the screens, or on all of them with -every-screen.
type browserTest struct {
	name string
	run  func(*tab)
}

func TestInBrowser(t *testing.T) {
	tests := slices.Concat(timelineTests, stepTests, tableTests, figureTests, []browserTest{{"odd pages", testOddPages}, {"hostile names", testHostileNames}})
	kinds := everyKindOfPage(t)
	for turn, start := range []func(*testing.T) *browser{startChromium, startFirefox} {
		t.Run([]string{"Chromium", "Firefox"}[turn], func(t *testing.T) {
			t.Parallel()
			b := start(t)
			for i, test := range tests {
				// The tests take the screens in turn, and the browsers differ in both width and theme.
				on := screens[(i+turn)%len(screens):][:1]
				if *everyScreen {
					on = screens
				}
				for _, s := range on {
					t.Run(test.name+"/"+s.String(), func(t *testing.T) { test.run(newTab(t, b, s)) })
				}
			}
			for i, kind := range kinds {
				t.Run("page/"+kind.name, func(t *testing.T) { testKindOfPage(newTab(t, b, screens[0]), kind, i+turn) })
			}
			if c, ok := b.driver.(chromium); ok { // These need the DevTools protocol.
				for name, test := range map[string]func(*tab, chromium){"themes": testThemes, "no script": testNoScript, "policy": testPolicy} {
					t.Run(name, func(t *testing.T) { test(newTab(t, b, screens[0]), c) })
				}
			}
		})
	}
}

// testKindOfPage lays a page out on every screen. Checking its accessibility is slow, so it
// does that on two, which turn chooses: one light and one dark, of different widths.
func testKindOfPage(b *tab, kind pageKind, turn int) {
	b.open(kind.page)
	checkSays(b.t, b.text("h2, figcaption"), kind.titles...)
	for _, s := range screens {
		b.setScreen(s)
		check(b, fmt.Sprint(s, ": the page scrolls sideways"), `$(":root").scrollWidth > $(":root").clientWidth`, false)
		check(b, fmt.Sprint(s, ": canvases are drawn to fit"), `$$("canvas").every((c) => c.width === c.clientWidth)`, true)
		check(b, fmt.Sprint(s, ": rows out of line"), rowsOutOfLine, []string{})
		if *everyScreen || s == screens[turn%len(screens)] || s == screens[(turn+1)%len(screens)] {
			tt.Equal(b.t, fmt.Sprint(s, ": serious violations"), b.seriousViolations(), []string{})
		}
	}
}

// seriousViolations returns what axe-core finds to be serious or critical.
func (b *tab) seriousViolations() []string {
	b.t.Helper()
	if !evaluate[bool](b, `"axe" in window`) {
		source, err := os.ReadFile(filepath.Join("..", ".tools", "axe-core", "node_modules", "axe-core", "axe.min.js"))
		if err != nil {
			lacks(b.t, fmt.Sprintf("axe-core is not installed; run scripts/browser_tools.sh: %v", err))
		}
		_, err = b.evaluate(string(source) + `; Promise.resolve("")`)
		b.must(err)
	}
	return evaluate[[]string](b, `(await axe.run(document, { resultTypes: ["violations"], preload: false })).violations
		.filter((v) => v.impact === "serious" || v.impact === "critical").flatMap((v) => v.nodes.map((n) => v.id + ": " + n.html.slice(0, 200)))`)
}

func testOddPages(b *tab) {
	var many []tt.Span
	for i := range 150_000 {
		many = append(many, tt.S(model.Kind(i%3), float64(i), float64(i+1)).On(i%5))
	}
	merged, err := analyze.Analyze(tt.Trace(tt.GPU, many...), analyze.Options{Whole: true})
	b.must(err)
	noTimeline := fixture(b.t, "trtexec/summary.log")
	b.open(render(b.t, report.HTML, noTimeline))
	b.shows("canvas")
	for want, page := range map[string][]byte{
		"Merged, within": render(b.t, report.HTML, merged),
		"compute.kernel": render(b.t, report.HTML, tt.Diff(b.t, noTimeline, fixture(b.t, "kineto/cuda.json"))),
	} {
		b.open(page)
		b.clickOn(".ledger [data-row=compute]")
		b.typeKeys("n")
		b.waitFor(fmt.Sprintf(`$("#tip").checkVisibility() && $("#tip").textContent.includes(%q)`, want))
	}
}

func testHostileNames(b *tab) {
	// A few names go into each page, as pages are slow to load.
	pages := [][]string{{"harmless"}, {"<!--<script>", "</script><script>alert(1)</script>", "</style></title></svg>", `" onclick="alert(1)`, "{{.}}${x}"}}
	pages = slices.AppendSeq(pages, slices.Chunk(slices.Sorted(maps.Keys(hostileNames)), 7))
	var elements int
	for _, names := range pages {
		var shown []string
		for _, name := range names {
			if strings.Trim(name, "`") == "" { // only Markdown has to escape these
				shown = append(shown, name)
			} else {
				shown = append(shown, cmp.Or(hostileNames[name], name))
			}
		}
		page := render(b.t, report.HTML, hostileGap(b.t, strings.Join(names, " ")))
		checkPrintable(b.t, "the page", page)
		b.open(page)
		got := evaluate[[]string](b, `($(".ops .mark").click(), $("[data-do=next]").click(), await frame(),
			[".who span:last-child", ".finding dd", ".ops .mark", ".marked b", "#tip div:nth-child(2)"].map((s) => $(s).textContent))`)
		tt.Equal(b.t, "the run, finding, op, highlight and span", got, slices.Repeat([]string{strings.Join(shown, " ")}, 5))
		count := evaluate[int](b, `$$("*").length`)
		elements = cmp.Or(elements, count)
		tt.Equal(b.t, "elements, against a harmless name's", count, elements)
	}
}

func testThemes(b *tab, c chromium) {
	b.must(c.do(prefers("dark")))
	defer func() { b.must(c.do(prefers("light"))) }()
	b.load(waiting(b.t))
	check(b, "as preferred", stripOfB(0.75), darkComputeBlue)

	evaluate[bool](b, `!addEventListener("beforeprint", () => window.printed = `+stripOfB(0.75)+`)`)
	pdf, err := perform(c, chromedp.PrintToPDF())
	if b.must(err); !bytes.HasPrefix(pdf, []byte("%PDF")) {
		b.t.Errorf("printing gave %.20q", pdf)
	}
	check(b, "on paper", "window.printed", computeBlue)
	check(b, "after printing", stripOfB(0.75), darkComputeBlue)
	b.clickOn("#theme")
	check(b, "as chosen", stripOfB(0.75), computeBlue)
}

func testNoScript(b *tab, c chromium) {
	disable := func(off bool) {
		b.must(c.do(command(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: off})))
	}
	disable(true)
	defer disable(false)
	b.load(waiting(b.t))
	text, err := b.evaluate(`document.body.innerText`)
	b.must(err)
	seen := strings.Join(strings.Fields(text), " ")
	checkSays(b.t, seen, "+2.10 ms", "waits 2.00 ms for data", "idle.input 0.000 2.000 +2.000",
		"Conv2D 1.000 1.200 +0.200", "Drawing the timeline takes JavaScript.")
	if strings.Contains(seen, "Show its spans") || strings.Contains(seen, "Slowest") {
		b.t.Error("a button that needs the script is shown")
	}
}

// testPolicy plants what must never get into a page. It also shows that a tab
// would notice errors and requests.
func testPolicy(b *tab, _ chromium) {
	planted := `<img src="missing.png"><script>window.ran = true</script></main>`
	b.open(bytes.Replace(waiting(b.t), []byte("</main>"), []byte(planted), 1))
	tt.Equal(b.t, "the script ran", evaluate[bool](b, `"ran" in window`), false)
	checkSays(b.t, strings.Join(b.takeComplaints(), "\n"), "script-src", "img-src", "requested: ")
}

// tabTo presses Tab until an element has the focus.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for tabs := 0; !evaluate[bool](b, fmt.Sprintf(`document.activeElement.matches(%q)`, selector)); tabs++ {
		if b.typeKeys(kb.Tab); tabs > 40 {
			b.t.Fatalf("Tab does not reach %s", selector)
		}
	}
}

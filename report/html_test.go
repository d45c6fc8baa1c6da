package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

var (
	unread    = regexp.MustCompile(`(?s)<script.*?</script>|<style.*?</style>`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
	notFinite = regexp.MustCompile(`"[^"<>]*(NaN|Inf)[^"<>]*%"|ZgotmplZ`)
)

// pageText renders a result as HTML, checks what must hold of every page, and
// returns its words as they stand without JavaScript.
func pageText[R report.Result](t *testing.T, result R) string {
	t.Helper()
	page := render(t, report.HTML, result)
	if len(page) >= 5_000_000 {
		t.Errorf("the page takes %d bytes", len(page))
	}
	if bad := notFinite.Find(page); bad != nil {
		t.Errorf("the page holds %s", bad)
	}
	words := html.UnescapeString(string(anyTag.ReplaceAll(unread.ReplaceAll(page, nil), []byte(" "))))
	return strings.Join(strings.Fields(words), " ")
}

func checkSays(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the page does not say %q in:\n%.6000s", phrase, text)
		}
	}
}

func fixture(t *testing.T, name string) *analyze.Analysis {
	t.Helper()
	return tt.Analyze(t, tt.Open(t, tt.Fixture(t, name)), analyze.Options{})
}

// engines is the synthetic TF-TRT pair, whose README gives every time and count.
func engines(t *testing.T) *analyze.Gap {
	return tt.Diff(t, fixture(t, "synthetic/tftrt/native.xplane.pb"), fixture(t, "synthetic/tftrt/fragmented.xplane.pb"))
}

func threeRuns(t *testing.T) *analyze.Comparison {
	return analyze.Compare(bundle(t, "resnet18-go"), bundle(t, "resnet18-go-again"), bundle(t, "resnet18-go-nested"))
}

func TestHTMLOfEveryTrace(t *testing.T) {
	eachTrace(t, func(t *testing.T, tr *trace.Trace) {
		a := tt.Analyze(t, tr, analyze.Options{})
		opening, _, _ := strings.Cut(text(t, a), "\n\n")
		checkSays(t, pageText(t, a), strings.Join(strings.Fields(opening), " "))
	})
}

func TestHTMLSaysWhatTextSays(t *testing.T) {
	g := tt.Diff(t, bundle(t, "eager-async"), bundle(t, "java-as-written"))
	page, terminal := pageText(t, g), text(t, g)
	opening, _, _ := strings.Cut(terminal, "\n\n")
	checkSays(t, page, strings.Join(strings.Fields(opening), " "), *g.Narrow)
	for _, f := range g.Findings {
		checkSays(t, page, f.ID, f.Saw, f.Cause, f.Try)
	}
	rows := regexp.MustCompile(`(?m)^ *(compute|host\.\w+|unresolved|wall|like for like|fetch|reported|gap) +[-+(\d][^│█\n]*`).FindAllString(terminal, -1)
	if len(rows) != 10 {
		t.Fatalf("found %d rows in:\n%s", len(rows), terminal)
	}
	for _, row := range rows {
		checkSays(t, page, strings.Join(strings.Fields(row), " "))
	}
	checkSays(t, page, "version.java ≠ differs none 17.", "version.tensorflow 2.18.0 2.18.0", "which is not a wall time")
}

func TestHTMLFindsSpansAcrossRuntimes(t *testing.T) {
	page := render(t, report.HTML, tt.Diff(t, bundle(t, "resnet18-onnxruntime"), bundle(t, "resnet18-tvm")))
	for _, button := range []string{`data-name="slower-kernels" data-a="\d[^>]* data-b="\d`, `data-a="\d[^>]* data-b="\d[^>]*>convolution<`} {
		if !regexp.MustCompile(button).Match(page) {
			t.Errorf("no button matches %s", button)
		}
	}
}

func TestHTMLIsTheSameEachTime(t *testing.T) {
	if !bytes.Equal(render(t, report.HTML, threeRuns(t)), render(t, report.HTML, threeRuns(t))) {
		t.Error("two pages of one comparison differ")
	}
}

func TestHTMLAdmits(t *testing.T) {
	analyse := func(tr *trace.Trace) *analyze.Analysis { return tt.Analyze(t, tr, analyze.Options{}) }
	t.Run("which step it draws", func(t *testing.T) {
		// The middle half is 1030, 1040, 1100 and 1150, with a mean of 1080.
		lengths := []float64{1000, 1300, 1040, 1150, 1100, 1010, 1030, 1200}
		a := analyse(steps(8, func(i int) (float64, float64) { return lengths[i], 0 }))
		checkSays(t, pageText(t, a), "Step 5 of 8, which takes 1.10 ms. It is the nearest to the typical step, a mean of 1.08 ms.")
	})
	t.Run("a given wall time", func(t *testing.T) {
		a := tt.Analyze(t, steady(1, 2000, 0), analyze.Options{Wall: 5e6})
		checkSays(t, pageText(t, a), "The only step, which takes 2.00 ms. The ledger is of the given wall time, 5.00 ms.", "One step has no distribution")
	})
	t.Run("what was not recorded", func(t *testing.T) {
		checkSays(t, pageText(t, analyse(tt.Trace(tt.UnseenGPU, tt.S(model.Dispatch, 0, 100)))),
			"compute not recorded", "The GPU's work was not recorded.", "No spans to show")
	})
	t.Run("estimates", func(t *testing.T) {
		checkSays(t, pageText(t, fixture(t, "synthetic/dialect-a.pbtxt")), "launch estimated")
	})
	t.Run("losses", func(t *testing.T) {
		tr := steady(1, 2000, 0)
		model.Unwrap(tr).Losses[model.BadTime] = 3
		checkSays(t, pageText(t, diff(t, steady(1, 2000, 0), tr)), "Warning: (B) 3 × event dropped", model.BadTime.Meaning+" 0 3")
	})
	t.Run("a format with no timeline", func(t *testing.T) {
		a := fixture(t, "trtexec/summary.log")
		checkSays(t, pageText(t, a), "No timeline: this format says how long things took, but not when they ran.")
		if page := render(t, report.HTML, a); bytes.Contains(page, []byte("<canvas")) {
			t.Error("it has a timeline")
		}
	})
	t.Run("a result decoded from JSON", func(t *testing.T) {
		var g analyze.Gap
		if err := json.Unmarshal(render(t, report.JSON, engines(t)), &g); err != nil {
			t.Fatal(err)
		}
		checkSays(t, pageText(t, &g), "fragmented is 9.66 ms slower a step than native", "No timeline: there is no traced step to draw.")
	})
}

func TestHTMLStaysSmall(t *testing.T) {
	whole := func(spans []tt.Span) *analyze.Analysis {
		a, err := analyze.Analyze(tt.Trace(tt.GPU, spans...), analyze.Options{Whole: true})
		if err != nil {
			t.Fatal(err)
		}
		return a
	}
	kernels := func(n int, span func(i int, s tt.Span) tt.Span) []tt.Span {
		spans := make([]tt.Span, n)
		for i := range spans {
			spans[i] = span(i, tt.S(model.Kernel, float64(1000+10*i), float64(1000+10*i+1+i%9)))
		}
		return spans
	}
	// Each of these characters takes four to six bytes once it is escaped.
	longName := func(i int, s tt.Span) tt.Span {
		name := strings.Repeat(`<"&`, 350) + fmt.Sprint(i)
		return s.Named("k"+name).Op(name, "t"+name)
	}

	t.Run("a step of very many spans", func(t *testing.T) {
		a := whole(kernels(500_000, func(_ int, s tt.Span) tt.Span { return s }))
		checkSays(t, pageText(t, a), "are merged: ", " of 500000 spans")
	})
	t.Run("very many steps", func(t *testing.T) {
		a, err := analyze.Analyze(steps(200_000, func(i int) (float64, float64) { return float64(50 + i%40), 5 }), analyze.Options{})
		if err != nil {
			t.Fatal(err)
		}
		page := pageText(t, a)
		checkSays(t, page, "each stroke spans the least to the greatest of several steps", " of 200000 steps: a typical one and the slowest.")
		if strings.Contains(page, "too many for one file") {
			t.Error("some steps have no ledger")
		}
	})
	t.Run("very many names", func(t *testing.T) {
		a := whole(kernels(100_000, func(i int, s tt.Span) tt.Span { return s.Named(fmt.Sprint("kernel_", i)) }))
		checkSays(t, pageText(t, a), "of 100000 ops", "The shortest are left out")
	})
	t.Run("long names", func(t *testing.T) {
		a := whole(kernels(3000, longName))
		checkSays(t, pageText(t, a), "of 3000 ops", "are left out", "are merged")
	})
	t.Run("very many lanes", func(t *testing.T) {
		a := whole(kernels(5000, func(i int, s tt.Span) tt.Span { return s.On(i) }))
		checkSays(t, pageText(t, a), "4968 spans on the 4968 lanes with least work")
	})
	t.Run("very many runs, remarks and facts", func(t *testing.T) {
		c, huge := analyze.Compare(whole(kernels(10, longName)), whole(kernels(20, longName))), strings.Repeat(`"`, 1<<20)
		g := c.Diffs[0]
		g.B.Environment = map[string]string{}
		for i := range 1000 {
			c.Diffs, g.Warnings = append(c.Diffs, g), append(g.Warnings, huge[:100])
			g.B.Environment[fmt.Sprint("env.", i)] = huge
		}
		checkSays(t, pageText(t, c), "of the 1001 gaps", "more are left out here")
	})
}

package report_test

import (
	"bytes"
	"encoding/json"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

// hostileNames maps each name to how people should see it, if that differs.
var hostileNames = map[string]string{
	"</script><img src=x onerror=alert(1)>": "", `"double" 'single'`: "", "<!-- comment": "", "&amp; &#27;": "",
	"`": "", "`a` ``b`` c`": "", "a|b": "", `a\|b\`: "", "| x | y |": "",
	"[a](b) ![c](d) [^1]": "", "**bold** _it_ ~~gone~~ $x$": "", "# title": "", "- item": "", "1. item": "", "> quote": "", "---": "",
	"@someone #123 GH-45 a/b#6 :smile: 1a2b3c4d": "", "https://example.com www.example.com a@example.com": "",
	"$(touch x); echo": "",

	strings.Repeat("`", 9):   strings.Repeat(`\x60`, 9),
	"two\n\n# lines\r":       `two\n\n# lines\r`,
	"\x1b[2J\x1b]0;title\a":  `\x1b[2J\x1b]0;title\a`,
	"\u202eevil\u009b2J\x7f": `\u202eevil\u009b2J\x7f`,
	"tag\U000e0041":          `tag\U000e0041`,
	"bad\xff":                "bad\ufffd",
}

// hostileGap has name as its op, kernel and file, and in a finding, a warning and a command.
func hostileGap(t *testing.T, name string) *analyze.Gap {
	run := func(length float64) *trace.Trace {
		tr := tt.Trace(tt.GPU, tt.S(model.Kernel, 0, length).Op(name, "").Named(name))
		model.Unwrap(tr).Name = name
		return tr
	}
	g := diff(t, run(100), run(900))
	g.Findings = []analyze.Finding{{ID: "test", Saw: name, Cause: "Led by " + name + ".", Try: "(" + name + ")"}}
	g.Warnings, g.Narrow = []string{name + " and " + name}, new("tracegap compare '"+name+"'")
	return g
}

func checkPrintable(t *testing.T, what string, output []byte) {
	t.Helper()
	if !utf8.Valid(output) || bytes.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("%s is not plain text: %q", what, output)
	}
}

var (
	htmlTag  = regexp.MustCompile(`<[^>]*>`)
	codeSpan = regexp.MustCompile(`(?s)<code>.*?</code>`)
	codeTag  = regexp.MustCompile(`</?code>`)
	// githubLinks matches what GitHub looks for in rendered text, outside code.
	githubLinks = regexp.MustCompile(`@\w|#\d|GH-\d|:\w+:|://|www\.|\$|\b[0-9a-f]{7,}\b`)
)

func toHTML(t *testing.T, markdown []byte) string {
	t.Helper()
	var out strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Convert(markdown, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestHostileMarkdown(t *testing.T) {
	structure := func(page string) []string { return htmlTag.FindAllString(codeTag.ReplaceAllString(page, ""), -1) }
	tame := toHTML(t, render(t, report.Markdown, hostileGap(t, "tame")))
	for name, shown := range hostileNames {
		if shown == "" {
			shown = name
		}
		markdown := render(t, report.Markdown, hostileGap(t, name))
		checkPrintable(t, "Markdown", markdown)
		page := toHTML(t, markdown)
		tt.Equal(t, "the elements around "+shown, structure(page), structure(tame))
		if link := githubLinks.FindString(codeSpan.ReplaceAllString(page, " ")); link != "" {
			t.Errorf("%s: GitHub would act on %q", shown, link)
		}
		text := html.UnescapeString(htmlTag.ReplaceAllString(page, ""))
		for _, want := range []string{"Saw: " + shown + "\n", "Led by " + shown + ".\n", "(" + shown + ")\n", "\n" + shown + "\n"} {
			if !strings.Contains(text, want) {
				t.Errorf("%q does not show in:\n%s", want, text)
			}
		}
		// Alone, a run's name begins a paragraph.
		tt.Equal(t, "the elements of one run, "+shown, structure(toHTML(t, render(t, report.Markdown, hostileGap(t, name).B))),
			structure(toHTML(t, render(t, report.Markdown, hostileGap(t, "tame").B))))
	}
}

func TestHostileNamesElsewhere(t *testing.T) {
	for name, shown := range hostileNames {
		if shown == "" || name[0] == '`' {
			shown = name
		}
		g, valid := hostileGap(t, name), strings.ToValidUTF8(name, "\ufffd")
		for _, format := range []report.Format{report.Text, report.JSON, report.Perfetto} {
			checkPrintable(t, string(format), render(t, format, g))
		}
		tt.Equal(t, "coloured text, without its colours", ansi.Strip(string(render(t, report.ColorText, g))), text(t, g))

		var decoded analyze.Gap
		if data := render(t, report.JSON, g); json.Unmarshal(data, &decoded) != nil || bytes.Contains(data, []byte("</")) {
			t.Fatalf("bad JSON: %s", data)
		}
		tt.Equal(t, "the op in JSON", decoded.Ops[0].Name, valid)

		export := render(t, report.Perfetto, g.B)
		if !slices.ContainsFunc(slicesOf(t, export), func(e chromeEvent) bool { return e.Name == shown }) {
			t.Errorf("no slice is named %s", shown)
		}
		again, err := readBack(t, export)
		if err != nil {
			t.Fatal(err)
		}
		tt.Equal(t, "the op read back", tt.Analyze(t, again, analyze.Options{}).Ops[0].Name, valid)
	}
}

func TestHostileNamesInPprof(t *testing.T) {
	var spans []tt.Span
	for name := range hostileNames {
		spans = append(spans, tt.S(model.Kernel, float64(len(spans)), float64(len(spans)+1)).Named(name))
	}
	tr := tt.Trace(tt.GPU, spans...)
	model.Unwrap(tr).Name = "\x1b[2J"
	_, _, cum, output := top(t, tt.Analyze(t, tr, analyze.Options{Whole: true}))
	checkPrintable(t, "pprof's output", []byte(output))
	for name, shown := range hostileNames {
		if shown == "" || name[0] == '`' {
			shown = name
		}
		tt.Equal(t, shown, cum[shown], µs)
	}
}

func TestMarkdownSaysWhatTextSays(t *testing.T) {
	c := analyze.Compare(bundle(t, "resnet18-python"), bundle(t, "resnet18-go-nested"), bundle(t, "sync-small-numpy"))
	figure := regexp.MustCompile(`[-+ ]\d+\.\d+`)
	figures := func(s string) []string {
		return figure.FindAllString(strings.Join(strings.Fields(s), " "), -1)
	}
	page := toHTML(t, render(t, report.Markdown, c))
	// Text repeats each headline, and only Markdown has the versions.
	inMarkdown := figures(html.UnescapeString(htmlTag.ReplaceAllString(page, "")))
	_, inText, _ := strings.Cut(text(t, c), "────")
	for _, figure := range figures(inText) {
		i := slices.Index(inMarkdown, figure)
		if i < 0 {
			t.Fatalf("Markdown lacks the figure %s", figure)
		}
		inMarkdown = slices.Delete(inMarkdown, i, i+1)
	}
	if !strings.Contains(page, "<table>") || !strings.Contains(page, "<ol>") {
		t.Errorf("no table or findings in:\n%s", page)
	}
}

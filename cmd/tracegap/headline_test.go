package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"html"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

func bundlePath(name string) string { return filepath.Join("../../fixtures/bundles", name+".tgap") }

func outputOf(t *testing.T, args ...string) string {
	t.Helper()
	code, stdout, stderr := runCommand(t, "", args)
	if code != 0 {
		t.Fatalf("%v exited with %d: %s", args, code, stderr)
	}
	return string(stdout)
}

// rowName matches the name of a detail, and the ledger's words that a newcomer would not know.
var rowName = regexp.MustCompile(`\b(compute|memcpy|launch|host|idle)\.[a-z]|\b(memcpy|unresolved|overhead)\b`)

// checkHeadline returns the headline of a diff, once it has passed the checks that all must.
func checkHeadline(t *testing.T, a, b string, want ...string) string {
	t.Helper()
	var gap struct {
		Headline string
		Findings []struct{ ID string }
	}
	if err := json.Unmarshal([]byte(outputOf(t, "diff", a, b, "--format", "json")), &gap); err != nil {
		t.Fatal(err)
	}
	headline := gap.Headline
	hasID := slices.ContainsFunc(gap.Findings, func(f struct{ ID string }) bool { return strings.Contains(" "+headline, " "+f.ID+" ") })
	if hasID || rowName.MatchString(headline) || utf8.RuneCountInString(headline) >= 320 || !strings.HasSuffix(headline, ".") || !strings.Contains(headline, ". ") {
		t.Errorf("not a plain answer and a next step in under 320 characters: %s", headline)
	}
	for _, words := range want {
		if !strings.Contains(headline, words) {
			t.Errorf("no %q in: %s", words, headline)
		}
	}
	return headline
}

func TestHeadlinesOfStoredRuns(t *testing.T) {
	for _, c := range [][]string{
		{"python", "go-one-thread", "go:threads=1 is 60.6 ms slower a step than python", "the thread settings differ", "make it the same"},
		{"embedding-go", "embedding-go-fixed", `"embedd -n 100" is 3.05 ms slower`, "tokenize.go:18", "Do that work once"},
		{"program-go-fixed", "program-go-slow", "70.2 ms slower", "75.0 ms more in main.before", "other work got 4.7"},
		{"stamped-python", "stamped-go", "python spends 621 µs longer than go around each call", "larger batches"},
		{"eager-async", "java-as-written", "No clear difference", "timer stops before the result arrives", "Wait for the result"},
		{"program-go-callers", "program-go-mutex", "waiting for a lock", "main.go:67", "Hold the lock only"},
		{"resnet18-go", "resnet18-go-again", "No clear difference shows between resnet18-go-again and resnet18-go", "more rounds"},
	} {
		a, b := bundlePath(c[0]), bundlePath(c[1])
		headline := checkHeadline(t, a, b, c[2:]...)
		for _, format := range []string{"text", "markdown", "html"} {
			shown := html.UnescapeString(strings.ReplaceAll(outputOf(t, "diff", a, b, "--format", format), "`", ""))
			if !strings.Contains(strings.Join(strings.Fields(shown), " "), headline) {
				t.Errorf("the %s of %s against %s lacks its headline: %s", format, c[1], c[0], headline)
			}
		}
		if swapped := checkHeadline(t, b, a); !strings.HasPrefix(headline, "No clear") && swapped != headline {
			t.Errorf("swapping the sides changes the headline\nfrom %s\nto   %s", headline, swapped)
		}
	}
}

func TestHeadlineOfRealGPUTraces(t *testing.T) {
	checkHeadline(t, tt.Corpus(t, "kineto/kineto-resnet50-workers4.json.gz"), tt.Corpus(t, "kineto/kineto-resnet50-workers0.json.gz"),
		"workers0 is 36.5 ms slower a step than workers4", "waits 57.5 ms longer for data; other work got 21.0 ms shorter", "num_workers")
}

func TestHeadlineOfEveryPairOfCases(t *testing.T) {
	causes := map[string][]string{
		"blind-profile":     {"25.5 ms slower", "cannot say why", "Nsight Systems"},
		"concurrent":        {"21.0 ms slower", "not like for like", "throughput"},
		"denormals":         {"denormals.b is 60.9 ms slower", "denormal"},
		"hidden-collective": {"hidden-collective.a is 986 µs slower", "overlap less", "async_op=True"},
		"retracing":         {"build a graph again and again", "Make the tf.function once"},
		"slow-load":         {"slow-load.b takes 585 s longer to set up"},
		"slow-readback":     {"slow-readback.b is slower mainly between its steps", "17.7 ms"},
	}
	firsts, _ := filepath.Glob(tt.Case(t, "*.a.*"))
	for _, a := range firsts {
		name, _, _ := strings.Cut(filepath.Base(a), ".")
		checkHeadline(t, a, strings.Replace(a, ".a.", ".b.", 1), causes[name]...)
		delete(causes, name)
	}
	tt.Equal(t, "cases that are missing", len(causes), 0)
}

func TestMarkdownStandsAlone(t *testing.T) {
	report := outputOf(t, "diff", bundlePath("stamped-python"), bundlePath("stamped-go"), "--format", "markdown")
	shown, folded, _ := strings.Cut(report, "<details>")
	for _, want := range []string{"## go against python\n", "\n    tracegap diff ../../fixtures/bundles/stamped-python.tgap", "AMD EPYC", "tensorflow 2.18.0", "go 1.26", "around each call"} {
		if !strings.Contains(shown, want) {
			t.Errorf("no %q before the details:\n%s", want, shown)
		}
	}
	if strings.Contains(shown, "Typical step") || !strings.Contains(folded, "| Typical step") || !strings.HasSuffix(folded, "</details>\n") {
		t.Errorf("the ledger is not folded away:\n%s", report)
	}
}

func TestAnOutputsNameSuggestsAFormatButDoesNotChooseIt(t *testing.T) {
	input := bundlePath("python")
	text := outputOf(t, "analyze", input)
	for name, meant := range map[string]string{"r.html": "html", "r.MD": "markdown", "r.json": "json", "r.txt": ""} {
		path := filepath.Join(t.TempDir(), name)
		_, _, stderr := runCommand(t, "", []string{"analyze", input, "-o", path})
		tt.Equal(t, name, string(tt.ReadFile(t, path)), text)
		if meant == "" && len(stderr) > 0 || meant != "" && !strings.HasSuffix(string(stderr), "--format "+meant+"\n") {
			t.Errorf("for %s it says %q", name, stderr)
		}
		if _, _, stderr = runCommand(t, "", []string{"analyze", input, "-o", path, "--format", "text"}); len(stderr) > 0 {
			t.Errorf("with --format text, for %s it says %q", name, stderr)
		}
	}
}

func TestAPerfettoExportNamedGZIsCompressed(t *testing.T) {
	path, input := filepath.Join(t.TempDir(), "timeline.json.gz"), tt.Fixture(t, "kineto/cuda.json")
	outputOf(t, "export", "--to", "perfetto", input, "-o", path)
	compressed, err := gzip.NewReader(bytes.NewReader(tt.ReadFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(compressed)
	if err != nil {
		t.Fatal(err)
	}
	tt.Equal(t, "content", string(content), outputOf(t, "export", "--to", "perfetto", input))
}

func TestNoNameBecomesACommandToACIRunner(t *testing.T) {
	obeyed := regexp.MustCompile(`(?m)^\s*::|##(vso|teamcity)?\[`)
	events := `[`
	for i, name := range []string{"::error::x", " ::add-mask::y", "a ##[error]z", "##vso[task.complete]", strings.Repeat("word ", 15) + "::stop-commands::w"} {
		event, _ := json.Marshal(map[string]any{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 100 * i, "dur": 90})
		events += string(event) + ","
	}
	input := tt.TempFile(t, "::error::file.json", []byte(strings.TrimSuffix(events, ",")+"]"))
	t.Chdir(filepath.Dir(input))
	for _, format := range []string{"text", "markdown", "json"} {
		for _, command := range [][]string{{"analyze", filepath.Base(input)}, {"diff", input, filepath.Base(input)}} {
			if out := outputOf(t, append(command, "--format", format)...); obeyed.MatchString(out) || !strings.Contains(out, "error::") {
				t.Errorf("%s as %s has a command, or lacks the names:\n%s", command[0], format, out)
			}
		}
	}
}

// withManifest returns the path of a copy of a stored bundle whose manifest has been changed.
func withManifest(t *testing.T, name string, change func(*bundle.Capture)) string {
	t.Helper()
	c := model.Unwrap(tt.Open(t, bundlePath(name))).Capture
	change(c)
	traces, err := zip.OpenReader(bundlePath(name))
	if err != nil {
		t.Fatal(err)
	}
	defer traces.Close()
	var data bytes.Buffer
	if err := bundle.Write(&data, c, traces); err != nil {
		t.Fatal(err)
	}
	return tt.TempFile(t, name+".tgap", data.Bytes())
}

func TestASuggestedCommandTakesFromAManifestOnlyWhatIsChecked(t *testing.T) {
	const general = "run the same tracegap compare with --rounds"
	for _, c := range []struct {
		spec  string
		flags []string
		want  string
	}{
		{"go:threads=2", []string{"--model", "my models/net", "--require-gpu"}, "tracegap compare go:threads=2 go --rounds"},
		{"--cmd=touch x", nil, general},
		{"go:env.LD_PRELOAD=x.so", nil, general},
		{"java:jvm=-XX:OnError=x", nil, general},
		{"go", []string{"--cmd", "touch x"}, general},
		{"go", []string{"--python", "x"}, general},
		{"go", []string{"--model", "--host=x"}, general},
		{"go", []string{"--model"}, general},
	} {
		a := withManifest(t, "resnet18-go", func(capture *bundle.Capture) { capture.Runner.Spec, capture.Flags = c.spec, c.flags })
		var gap struct{ Narrow string }
		if err := json.Unmarshal([]byte(outputOf(t, "diff", a, bundlePath("resnet18-go-again"), "--format", "json")), &gap); err != nil {
			t.Fatal(err)
		}
		if !strings.HasPrefix(gap.Narrow, c.want) {
			t.Errorf("%s with %q gives: %s", c.spec, c.flags, gap.Narrow)
		}
	}
}

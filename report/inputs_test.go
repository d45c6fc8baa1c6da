package report_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

func render[R report.Result](t *testing.T, format report.Format, result R) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := report.Write(&out, format, result); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func bundle(t *testing.T, name string) *analyze.Analysis {
	t.Helper()
	return tt.Analyze(t, tt.Open(t, tt.Fixture(t, "bundles/"+name+".tgap")), analyze.Options{})
}

// traces lists the bare traces in the folders of dir.
func traces(t *testing.T, dir string) (paths []string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*.*"))
	deeper, _ := filepath.Glob(filepath.Join(dir, "*", "*", "*.*"))
	for _, path := range append(files, deeper...) {
		if strings.HasSuffix(path, ".tgap") {
			continue
		}
		if _, err := trace.Open(t.Context(), path); err == nil {
			paths = append(paths, path)
		}
	}
	if len(paths) < 30 {
		t.Fatalf("%s has only %d traces that open", dir, len(paths))
	}
	return paths
}

// eachTrace runs test on every bare trace among the fixtures and in the corpus.
func eachTrace(t *testing.T, test func(*testing.T, *trace.Trace)) {
	for name, dir := range map[string]func(testing.TB, string) string{"fixtures": tt.Fixture, "corpus": tt.Corpus} {
		t.Run(name, func(t *testing.T) {
			for _, path := range traces(t, dir(t, "")) {
				t.Run(filepath.Base(path), func(t *testing.T) { test(t, tt.Open(t, path)) })
			}
		})
	}
}

package trace_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/tracegap/tracegap/analyze"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
	"github.com/tracegap/tracegap/trace"
)

// Every target reads through trace.Read, as a user does. They differ in their
// seeds, which lead each to its own parsers.

// checkInput checks that data is either refused by name, or gives reports whose
// rows add up, alone and against a sound run.
func checkInput(t *testing.T, data []byte, sound *analyze.Analysis) {
	// Low limits keep each try short.
	tr, err := trace.Options{MaxSize: 4 << 20, MaxSpans: 20_000}.Read(t.Context(), bytes.NewReader(data), "input")
	if err != nil {
		if !strings.HasPrefix(err.Error(), "input: ") {
			t.Errorf("the error does not name the input: %v", err)
		}
		return
	}
	a, err := analyze.Analyze(tr, analyze.Options{})
	if err != nil {
		return
	}
	if tt.Check(t, a); a.Step.Wall < 0 || a.Latency.P99 < a.Latency.P50 {
		t.Errorf("the wall is %v, and the latency %v", a.Step.Wall, a.Latency)
	}
	gap := tt.Diff(t, sound, a)
	for _, format := range []report.Format{report.Text, report.JSON} {
		var out bytes.Buffer
		must(t, errors.Join(report.Write(&out, format, a), report.Write(&out, format, gap)))
		if bytes.IndexByte(out.Bytes(), 0x1b) >= 0 {
			t.Errorf("the %s report holds a terminal escape", format)
		}
	}
}

func soundRun(f *testing.F, data []byte) *analyze.Analysis {
	return tt.Analyze(f, tt.Open(f, tt.TempFile(f, "sound", data)), analyze.Options{})
}

// fuzzFiles fuzzes from seeds, the first of which is the sound run.
func fuzzFiles(f *testing.F, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	sound := soundRun(f, seeds[0])
	f.Fuzz(func(t *testing.T, data []byte) { checkInput(t, data, sound) })
}

// fixtures returns the fixtures that match any of the patterns.
func fixtures(f *testing.F, patterns ...string) (files [][]byte) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(tt.Fixture(f, pattern))
		if len(paths) == 0 {
			f.Fatalf("no fixture matches %s", pattern)
		}
		for _, path := range paths {
			files = append(files, fixture(f, filepath.Dir(pattern)+"/"+filepath.Base(path)))
		}
	}
	return files
}

func FuzzStepStats(f *testing.F) {
	var seeds [][]byte
	for _, dialect := range []string{"a", "b", "c", "d", "d-relative"} {
		seeds = append(seeds, loadDialect(f, dialect).encodings(f)...)
	}
	fuzzFiles(f, seeds...)
}

func FuzzXSpace(f *testing.F) {
	fuzzFiles(f, fixtures(f, "xspace/gpu.pbtxt", "xspace/eager-unmarked.xplane.pb", "xspace/function.xplane.pb", "synthetic/tftrt/lazy-build.xplane.pb")...)
}

func FuzzJSONProducers(f *testing.F) {
	fuzzFiles(f, append(fixtures(f, "kineto/cuda*.json", "onnxruntime/*.json", "xspace/*.json", "trtexec/*.json", "tvm/*.json", "chrome/*.json",
		"synthetic/dialect-[ad]*.json"), []byte(fourSteps()))...)
}

func FuzzLogsAndTables(f *testing.F) {
	fuzzFiles(f, fixtures(f, "trtexec/*.log", "tvm/report.txt", "tvm/report.csv")...)
}

func FuzzNsight(f *testing.F) {
	// Small pages leave fewer bytes that mean nothing.
	fuzzFiles(f, fixture(f, "nsight/export.sql", "CREATE TABLE StringIds", "PRAGMA page_size = 512; CREATE TABLE StringIds"))
}

func FuzzLayers(f *testing.F) {
	data := fixture(f, "trtexec/times.json")
	compressor, err := zstd.NewWriter(nil)
	must(f, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	must(f, err)
	folder := zipOf(f, fstest.MapFS{"run/step1.json": {Data: data}, "run/step2.json.gz": {Data: gzipped(f, data)}})
	fuzzFiles(f, gzipped(f, data), compressor.EncodeAll(data, nil), wide, gzipped(f, compressor.EncodeAll(wide, nil)),
		folder, zipOf(f, fstest.MapFS{"inner.zip": {Data: folder}}), bundled(f, data))
}

// FuzzBundle changes a bundle's entries, and zips them with sound checksums.
func FuzzBundle(f *testing.F) {
	raw := loadDialect(f, "d").encodings(f)[0]
	for _, seed := range [][]byte{bundled(f, raw), fixture(f, "bundles/resnet18-go.tgap"), fixture(f, "bundles/sync-small-tiny.tgap")} {
		z, err := zip.NewReader(bytes.NewReader(seed), int64(len(seed)))
		must(f, err)
		manifest, err1 := fs.ReadFile(z, "manifest.json")
		iterations, err2 := fs.ReadFile(z, "iterations.json")
		must(f, errors.Join(err1, err2))
		f.Add(manifest, iterations, raw)
	}
	sound := soundRun(f, bundled(f, raw))
	f.Fuzz(func(t *testing.T, manifest, iterations, raw []byte) {
		var buf bytes.Buffer
		z := zip.NewWriter(&buf)
		put := func(name string, data []byte) {
			w, err := z.CreateHeader(&zip.FileHeader{Name: name})
			must(t, err)
			_, err = io.Copy(w, bytes.NewReader(data))
			must(t, err)
		}
		put("manifest.json", manifest)
		put("iterations.json", traceName.ReplaceAll(iterations, []byte("t")))
		put("t", raw)
		must(t, z.Close())
		checkInput(t, buf.Bytes(), sound)
	})
}

var traceName = regexp.MustCompile(`traces/[\w.-]+`)

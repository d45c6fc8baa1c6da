package trace_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/tracegap/tracegap/internal/bundle"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/trace"
)

// samples returns one whole file of each kind.
func samples(t *testing.T) map[string][]byte {
	binary := loadDialect(t, "d").encodings(t)[0]
	text := tt.ReadFile(t, tt.Fixture(t, "synthetic/dialect-d.pbtxt"))
	return map[string][]byte{
		"text": text, "binary": binary, "gzip": gzipped(t, text), "bundle": bundled(t, binary),
		"json": tt.ReadFile(t, tt.Fixture(t, "synthetic/dialect-d.timeline.json")),
	}
}

func gzipped(t testing.TB, data []byte) []byte {
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	_, err := z.Write(data)
	if err := errors.Join(err, z.Close()); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func bundled(t testing.TB, rawTrace []byte) []byte {
	c := tt.NewCapture("go").Untraced(bundle.Timed, 0, 1, 30, 190, 7, 3).Traced(bundle.Traced, 0, nil)
	var buf bytes.Buffer
	if err := bundle.Write(&buf, &c.Capture, fstest.MapFS{c.Iterations[1].Trace: {Data: rawTrace}}); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func zipOf(t testing.TB, files fstest.MapFS) []byte {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	if err := errors.Join(z.AddFS(files), z.Close()); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func TestBundleFile(t *testing.T) {
	a := analyzePath(t, tt.TempFile(t, "go.tgap", samples(t)["bundle"]))
	// The trace lasts 200 µs, and the untraced run phase 190.
	tt.WantRows(t, a.Step, but(launchTimes, tt.Micros{"host.prepare": 30, "host.fetch": 7 + 3, "unresolved": -10}))
}

func TestWrappingChangesNothing(t *testing.T) {
	utf16 := func(order unicode.Endianness, data []byte) []byte {
		out, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(data)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	for kind, data := range samples(t) {
		forms := map[string][]byte{"wrong.txt": data, "wrong.gz": data, "wrong.tgap": data, "gzip.json": gzipped(t, data)}
		if kind == "text" || kind == "json" {
			forms["bom"] = append([]byte("\ufeff"), data...)
			forms["crlf"] = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
			forms["utf16le"], forms["utf16be"] = utf16(unicode.LittleEndian, data), utf16(unicode.BigEndian, data)
			forms["utf16-gzip"] = gzipped(t, forms["utf16le"])
		}
		want := tt.JSON(t, analyzePath(t, tt.TempFile(t, "plain", data)))
		for name, form := range forms {
			t.Run(kind+"/"+name, func(t *testing.T) {
				tt.Equal(t, "result", tt.JSON(t, analyzePath(t, tt.TempFile(t, name, form))), want)
			})
		}
	}
}

// wantRefusal checks that path gives one line that names it once, and holds cause.
func wantRefusal(t *testing.T, path, cause string) error {
	t.Helper()
	_, err := trace.Open(t.Context(), path)
	if err == nil {
		t.Errorf("%s was read without an error", path)
	} else if msg := err.Error(); strings.Count(msg, path) != 1 || strings.ContainsAny(msg, "\r\n") ||
		!strings.Contains(strings.TrimPrefix(msg, path), cause) {
		t.Errorf("error %q, want one line with the path and %q", msg, cause)
	}
	return err
}

func TestMissingFile(t *testing.T) {
	if err := wantRefusal(t, filepath.Join(t.TempDir(), "absent.pb"), ""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("error %v does not wrap fs.ErrNotExist", err)
	}
}

func TestUnusableFiles(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	for _, c := range []struct{ name, data, cause string }{
		{"empty", "", "empty"},
		{"empty gzip", string(gzipped(t, nil)), "empty"},
		{"a BOM alone", "\ufeff", "empty"},
		{"prose", "Dear reader,\nthis is no trace.\n", "not a trace"},
		{"PNG", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not a trace"},
		{"a GraphDef", "\n\x10\n\x01x\x12\x0bPlaceholder", "not a trace"},
		{"other JSON", `{"name": "package"}`, "not a"},
		{"no events", `{"traceEvents": []}`, "no timed events"},
		{"an untraced run", "partition_graphs { node { name: \"x\" } }", "FULL_TRACE"},
		{"a broken string", "step_stats { dev_stats { device: \"/cpu\n:0\" } }", "damaged"},
		{"other zip", string(zipOf(t, fstest.MapFS{"notes.txt": file("x")})), "holds no trace"},
		{"a later bundle", string(zipOf(t, fstest.MapFS{
			"manifest.json": file(`{"format_version": 99, "runner": []}`), "iterations.json": file("{}"),
		})), "version 99"},
		{"a bundle of a foreign trace", string(bundled(t, []byte("no trace"))), "traces/0.pb"},
	} {
		t.Run(c.name, func(t *testing.T) { _ = wantRefusal(t, tt.TempFile(t, "input", []byte(c.data)), c.cause) })
	}
}

func TestTruncatedFiles(t *testing.T) {
	for kind, data := range samples(t) {
		t.Run(kind, func(t *testing.T) {
			if kind == "text" || kind == "json" {
				data = bytes.TrimSpace(data)
			}
			if kind == "json" { // past its last event, nothing is missing
				data = data[:bytes.LastIndexByte(data, ']')+1]
			}
			path := tt.TempFile(t, "input", data)
			for size := len(data) - 1; size > 0 && !t.Failed(); size-- {
				if size > 30 && size < len(data)-30 && size%13 != 0 {
					continue
				}
				if err := os.Truncate(path, int64(size)); err != nil {
					t.Fatal(err)
				}
				cause := "cut short"
				if size < len(data)/10 { // the format may not be evident yet
					cause = ""
				}
				if err := wantRefusal(t, path, cause); t.Failed() {
					t.Errorf("at %d bytes of %d: %v", size, len(data), err)
				}
			}
		})
	}
}

func TestDamageToCompressedDataIsNotBlamedOnTheContent(t *testing.T) {
	event := `{"ph": "X", "name": "op", "pid": 1, "tid": 1, "ts": 1, "dur": 1}`
	sound := []byte("[" + event + ", " + strings.Replace(event, "op", "victim", 1) + strings.Repeat(", "+event, 20_000) + "]")
	spoil := func(data []byte) []byte { return bytes.Replace(data, []byte(`"victim"`), []byte(`{victim}`), 1) }

	// Neither form compresses, so that the text can be found in it.
	var asGzip, asZip bytes.Buffer
	g, _ := gzip.NewWriterLevel(&asGzip, gzip.NoCompression)
	z := zip.NewWriter(&asZip)
	entry, _ := z.CreateHeader(&zip.FileHeader{Name: "trace.json", Method: zip.Store})
	_, err := io.MultiWriter(g, entry).Write(sound)
	if err = errors.Join(err, g.Close(), z.Close()); err != nil {
		t.Fatal(err)
	}
	for cause, data := range map[string][]byte{
		"the gzip data is cut short or damaged": spoil(asGzip.Bytes()),
		"zip: checksum error":                   spoil(asZip.Bytes()),
		"invalid JSON":                          gzipped(t, spoil(sound)),
	} {
		_ = wantRefusal(t, tt.TempFile(t, "trace", data), cause)
	}
}

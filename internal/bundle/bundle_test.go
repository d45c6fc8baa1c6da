package bundle_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tracegap/tracegap/internal/bundle"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

const rawTrace = "\x00raw\xff"

func sample() *bundle.Capture {
	return &tt.NewCapture("go").Untraced(bundle.Timed, 0, 1, 1, 2, 3, 4).Traced(bundle.Traced, 0, nil).Capture
}

func write(t *testing.T, c *bundle.Capture) *zip.Reader {
	t.Helper()
	var buf bytes.Buffer
	if err := bundle.Write(&buf, c, fstest.MapFS{"traces/0.pb": {Data: []byte(rawTrace)}}); err != nil {
		t.Fatal(err)
	}
	z, err := zip.NewReader(bytes.NewReader(buf.Bytes()), int64(buf.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func TestRoundTrip(t *testing.T) {
	c := sample()
	c.Outputs = []bundle.Output{{Sample: bundle.Floats{0.1, math.Inf(-1), math.NaN()}}}
	z := write(t, c)
	got, err := bundle.Read(z, nil)
	if err != nil {
		t.Fatal(err)
	}
	if nan := got.Outputs[0].Sample[2]; !math.IsNaN(nan) {
		t.Errorf("NaN came back as %v", nan)
	}
	got.Outputs[0].Sample[2], c.Outputs[0].Sample[2] = 0, 0
	tt.Equal(t, "capture", got, c)
	if raw, err := fs.ReadFile(z, "traces/0.pb"); string(raw) != rawTrace {
		t.Errorf("the raw trace came back as %q, %v", raw, err)
	}
}

func TestWriteNeedsEveryTrace(t *testing.T) {
	if err := bundle.Write(io.Discard, sample(), fstest.MapFS{}); err == nil {
		t.Error("a bundle was written without its trace")
	}
}

func TestReadRefusesUnusableIterations(t *testing.T) {
	for cause, spoil := range map[string]func(timed, traced *bundle.Iteration){
		"negative":               func(timed, _ *bundle.Iteration) { timed.Fetch = -1 },
		"absurd":                 func(timed, _ *bundle.Iteration) { timed.Run = math.MaxInt64 },
		"unknown role":           func(timed, _ *bundle.Iteration) { timed.Role = "other" },
		"names no trace":         func(_, traced *bundle.Iteration) { traced.Trace = "" },
		"no iteration is timed":  func(timed, _ *bundle.Iteration) { timed.Role = bundle.Warmup },
		"no iteration is traced": func(_, traced *bundle.Iteration) { traced.Role = bundle.Settle },
	} {
		c := sample()
		spoil(&c.Iterations[0], &c.Iterations[1])
		if _, err := bundle.Read(write(t, c), nil); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want one with %q", err, cause)
		}
	}
}

func TestFloatsRefusePartOfAValue(t *testing.T) {
	if err := new(bundle.Floats).UnmarshalText([]byte("AAAA")); err == nil {
		t.Error("three bytes were read as float64s")
	}
}

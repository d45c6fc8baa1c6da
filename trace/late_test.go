package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/trace"
)

// Until an event names its profiler, a file is taken for a generic trace. If one then does, the
// events before it are read again: from the file, or from a copy if the input is a stream.
func TestAProfilerThatShowsLateGetsEveryEventAndNoOtherReadersLosses(t *testing.T) {
	const unnamed = 20_000 // These fill several of the scanner's blocks.
	var text strings.Builder
	text.WriteString(`[{"ph": "B", "name": "no time", "pid": 1, "tid": 1, "ts": "never"},`)
	for i := range unnamed {
		fmt.Fprintf(&text, `{"ph": "X", "cat": "Operator", "name": "aten::add", "pid": 1, "tid": 1, "ts": %d, "dur": 5},`, 10+10*i)
	}
	text.WriteString(`{"ph": "X", "cat": "cpu_op", "name": "aten::mul", "pid": 1, "tid": 1, "ts": 1, "dur": 5}]`)
	path := filepath.Join(t.TempDir(), "late.json")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, open := range map[string]func() (*trace.Trace, error){
		"file":   func() (*trace.Trace, error) { return trace.Open(t.Context(), path) },
		"stream": func() (*trace.Trace, error) { return trace.Read(t.Context(), strings.NewReader(text.String()), path) },
	} {
		opened, err := open()
		if err != nil {
			t.Fatal(err)
		}
		run, ops := model.Unwrap(opened), 0
		for _, s := range run.Timelines[0].Spans {
			if s.Kind == model.HostOp {
				ops++
			}
		}
		tt.Equal(t, name+": format, ops and losses", []any{run.Format, ops, len(run.Losses)}, []any{"kineto", unnamed + 1, 0})
	}
}

package trace_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
)

// An absurdity is the start and duration of one event, in microseconds. An empty
// one stands for a sound value.
type absurdity struct{ name, start, duration string }

var absurdities = []absurdity{
	{"stamped zero", "0", ""},
	{"a negative start", "-5000", ""},
	{"a very negative start", "-9000000000000000", ""},
	{"a start that overflows", "9223372036854775807", ""},
	{"a start that is no number", "NaN", ""},
	{"a negative duration", "", "-20"},
	{"a duration that wrapped", "", "4294967295"},
	{"a duration of weeks", "", "2000000000000"},
	{"a duration that overflows", "", "9223372036854775807"},
	{"a duration that is no number", "", "NaN"},
	{"an infinite duration", "", "Infinity"},
}

// The origins of clocks, in microseconds.
var clocks = map[string]int64{"relative": 0, "uptime": 5 * 3600e6, "unix": 1700000000e6}

// scaled multiplies an integer by a power of ten, and keeps it within 64 bits.
func scaled(micros, zeros string) string {
	n, _ := strconv.ParseInt(micros+zeros, 10, 64)
	return fmt.Sprint(n)
}

// A writer makes a small trace on a clock, with one more event if start is not empty.
type writer struct {
	format   string
	integers bool // it cannot hold NaN
	onHost   bool // the extra event is no kernel
	write    func(t *testing.T, origin int64, start, duration string) []byte
}

// expand writes "@100" as the instant 100 µs after the origin, followed by zeros.
func expand(text string, origin int64, zeros string) string {
	for _, at := range []int64{1000, 1100, 1200, 1300, 1400} {
		text = strings.ReplaceAll(text, fmt.Sprint("@", at), fmt.Sprint(origin+at, zeros))
	}
	return text
}

// filled is a writer's function for a text that takes the extra event where it says EXTRA.
func filled(text, extra string) func(*testing.T, int64, string, string) []byte {
	return func(_ *testing.T, origin int64, start, duration string) []byte {
		event := ""
		if start != "" {
			event = fmt.Sprintf(extra, start, duration)
		}
		return []byte(strings.Replace(expand(text, origin, ""), "EXTRA", event, 1))
	}
}

var writers = []writer{
	{format: "kineto", write: filled(`{"traceEvents": [EXTRA
		{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "ts": @1000, "dur": 150},
		{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": @1100, "dur": 10, "args": {"correlation": 1}},
		{"ph": "X", "cat": "kernel", "name": "gemm", "ts": @1200, "dur": 200, "args": {"correlation": 1}}]}`,
		`{"ph": "X", "cat": "kernel", "name": "odd", "ts": %s, "dur": %s, "args": {"correlation": 2}},`)},
	{format: "xspace-json", write: filled(`{"traceEvents": [
		{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}},
		{"ph": "M", "pid": 1, "tid": 1, "name": "thread_name", "args": {"name": "Stream #1"}},
		{"ph": "M", "pid": 2, "name": "process_name", "args": {"name": "/host:CPU"}}, EXTRA
		{"ph": "X", "pid": 2, "name": "dense:MatMul", "ts": @1000, "dur": 150},
		{"ph": "X", "pid": 1, "tid": 1, "name": "gemm", "ts": @1200, "dur": 200}]}`,
		`{"ph": "X", "pid": 1, "tid": 1, "name": "odd", "ts": %s, "dur": %s},`)},
	{format: "onnxruntime", write: filled(`[EXTRA
		{"ph": "X", "cat": "Node", "name": "dense_kernel_time", "ts": @1100, "dur": 50, "args": {"op_name": "MatMul", "provider": "CUDAExecutionProvider"}},
		{"ph": "X", "cat": "Kernel", "name": "gemm", "ts": @1200, "dur": 200},
		{"ph": "X", "cat": "Session", "name": "model_run", "ts": @1000, "dur": 500}]`,
		`{"ph": "X", "cat": "Kernel", "name": "odd", "ts": %s, "dur": %s},`)},
	{format: "chrome", onHost: true, write: filled(`[EXTRA
		{"ph": "X", "name": "decode", "ts": @1000, "dur": 150}, {"ph": "X", "name": "predict", "ts": @1200, "dur": 200}]`,
		`{"ph": "X", "name": "odd", "ts": %s, "dur": %s},`)},
	{format: "tensorflow-timeline", write: filled(`{"traceEvents": [
		{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/job:localhost/replica:0/task:0/device:GPU:0 Compute"}},
		{"ph": "M", "pid": 2, "name": "process_name", "args": {"name": "/device:GPU:0/stream:all Compute"}}, EXTRA
		{"ph": "X", "cat": "Op", "pid": 1, "name": "MatMul", "ts": @1000, "dur": 150, "args": {"name": "dense", "op": "MatMul"}},
		{"ph": "X", "cat": "Op", "pid": 2, "name": "MatMul", "ts": @1200, "dur": 200, "args": {"name": "dense", "op": "MatMul"}}]}`,
		`{"ph": "X", "cat": "Op", "pid": 2, "name": "Odd", "ts": %s, "dur": %s, "args": {"name": "odd", "op": "Odd"}},`)},
	{format: "tensorflow-stepstats", integers: true, write: filled(`
		dev_stats { device: "/job:localhost/replica:0/task:0/device:GPU:0"
			node_stats { node_name: "dense" all_start_micros: 1700000000001000 all_end_rel_micros: 150 timeline_label: "dense = MatMul(x)" } }
		dev_stats { device: "/device:GPU:0/stream:all" EXTRA
			node_stats { node_name: "dense:MatMul" all_start_micros: @1200 all_end_rel_micros: 200 scheduled_micros: @1100 } }`,
		`node_stats { node_name: "odd" all_start_micros: %s all_end_rel_micros: %s }`)},
	{format: "xspace", integers: true, write: func(t *testing.T, origin int64, start, duration string) []byte {
		extra := ""
		if start != "" {
			extra = fmt.Sprintf(`lines { name: "Stream #1" timestamp_ns: %s events { metadata_id: 1 duration_ps: %s } }`, scaled(start, "000"), scaled(duration, "000000"))
		}
		return encoded(t, ".pbtxt", expand(`
			planes { name: "/host:CPU" event_metadata { key: 1 value { name: "dense:MatMul" } }
				lines { timestamp_ns: @1000 events { metadata_id: 1 duration_ps: 150000000 } } }
			planes { name: "/device:GPU:0" event_metadata { key: 1 value { name: "gemm" } }
				lines { name: "Stream #1" timestamp_ns: @1200 events { metadata_id: 1 duration_ps: 200000000 } }`, origin, "000")+extra+"}")
	}},
	{format: "nsight", write: func(t *testing.T, origin int64, start, duration string) []byte {
		extra := ""
		if start != "" {
			number := strings.NewReplacer("NaN", "NULL", "Infinity", "1e999").Replace
			extra = fmt.Sprintf(", (%[1]s * 1000, (%[1]s + %[2]s) * 1000, 2, 1)", number(start), number(duration))
		}
		return encoded(t, ".sql", expand(`
			CREATE TABLE StringIds (id, value); INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaLaunchKernel');
			CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, correlationId, nameId);
			INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (@1000, @1100, 1, 2);
			CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, shortName);
			INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (@1200, @1400, 1, 1)`, origin, "000")+extra)
	}},
}

// wantOneLoss checks that a is the sound run, but for one counted loss.
func wantOneLoss(t *testing.T, a, sound *analyze.Analysis) {
	t.Helper()
	tt.Equal(t, "step", a.Step, sound.Step)
	lost := -a.Losses["repaired_json"] // a bare NaN is mended before it is dropped
	for _, n := range a.Losses {
		lost += n
	}
	if lost != 1 || len(sound.Losses) > 0 {
		t.Errorf("losses %v, against %v without the value; want one more", a.Losses, sound.Losses)
	}
}

func wholeOf(t *testing.T, data []byte) *analyze.Analysis {
	t.Helper()
	return tt.Analyze(t, traceOf(t, data), analyze.Options{Whole: true})
}

func TestAbsurdTimesAreLost(t *testing.T) {
	for _, w := range writers {
		for clock, origin := range clocks {
			sound := wholeOf(t, w.write(t, origin, "", ""))
			tt.Equal(t, "format", sound.Format, w.format)
			for _, c := range absurdities {
				// A host's event at the origin of a relative clock is no oddity.
				if w.integers && strings.ContainsAny(c.start+c.duration, "NI") || w.onHost && origin == 0 && c.start == "0" {
					continue
				}
				t.Run(w.format+"/"+clock+"/"+c.name, func(t *testing.T) {
					start, duration := c.start, c.duration
					if start == "" {
						start = fmt.Sprint(origin + 1300)
					} else {
						duration = "20"
					}
					wantOneLoss(t, wholeOf(t, w.write(t, origin, start, duration)), sound)
				})
			}
		}
	}
}

func TestAbsurdDurationsAreLostWhereThereAreNoStarts(t *testing.T) {
	// Each row adds an event before the anchor. A duration in microseconds is as absurd in milliseconds.
	for _, f := range []struct{ file, anchor, extra string }{
		{"trtexec/times.json", "\n]", `, {"computeMs": %s, "latencyMs": 1}`},
		{"trtexec/times.json", "\n]", `, {"computeMs": 1, "latencyMs": %s}`},
		{"trtexec/profile.json", "\n]", `, {"name": "odd", "averageMs": %s}`},
		{"trtexec/layers.log", "      30.00 ", "%s.00  1.0  1.0  1.0  odd\n"},
		{"tvm/report.json", `{"Name": {"string": "fused_nn_softmax"}`, `{"Name": {"string": "odd"}, "Duration (us)": {"microseconds": %s}},`},
		{"tvm/report.txt", "fused_nn_softmax", "odd  %s.00  0.00  cpu0\n"},
		{"tvm/report.csv", `"float32[1, 10]"`, ",1,cpu0,%s,odd,0\n"},
	} {
		sound := wholeOf(t, fixture(t, f.file))
		for _, c := range absurdities {
			if c.duration != "" {
				t.Run(f.file+"/"+c.name, func(t *testing.T) {
					wantOneLoss(t, wholeOf(t, fixture(t, f.file, f.anchor, fmt.Sprintf(f.extra, c.duration)+f.anchor)), sound)
				})
			}
		}
	}
}

func TestAbsurdSizesAreLost(t *testing.T) {
	var export bytes.Buffer
	must(t, report.Write(&export, report.Perfetto, analysisOf(t, fixture(t, "kineto/cuda.json"))))
	files := map[string]func(size string) []byte{
		"perfetto": func(size string) []byte { return bytes.ReplaceAll(export.Bytes(), []byte("4096"), []byte(size)) },
		"step stats": func(size string) []byte {
			return bytes.ReplaceAll(tt.ReadFile(t, tt.Fixture(t, "synthetic/dialect-d.pbtxt")), []byte("602112"), []byte(size))
		},
	}
	for _, file := range []string{"kineto/cuda.json", "xspace/gpu.pbtxt", "xspace/gpu.trace.json", "nsight/export.sql", "onnxruntime/tensorrt.json"} {
		files[file] = func(size string) []byte { return fixture(t, file, "4096", size) }
	}
	for name, with := range files {
		sound := analysisOf(t, with("1"))
		for _, size := range []string{"-4096", "9223372036854775807", "100000000000000"} {
			t.Run(name+"/"+size, func(t *testing.T) {
				a := analysisOf(t, with(size))
				if wantOneLoss(t, a, sound); a.Copies.Bytes != nil && *a.Copies.Bytes != *sound.Copies.Bytes-1 {
					t.Errorf("%d bytes are copied, and %d with a size of 1", *a.Copies.Bytes, *sound.Copies.Bytes)
				}
			})
		}
	}
}

func TestAbsurdArithmeticIsLost(t *testing.T) {
	with := func(size string) *analyze.Analysis {
		return analysisOf(t, fmt.Appendf(nil, `dev_stats { device: "/device:CPU:0"
			node_stats { node_name: "w" all_start_micros: 1000 all_end_rel_micros: 1 timeline_label: "w = Const()"
				output { tensor_description { shape { dim { size: %s } dim { size: 3 } } } } }
			node_stats { node_name: "y" all_start_micros: 1001 all_end_rel_micros: 9 timeline_label: "y = MatMul(x, w)"
				output { tensor_description { shape { dim { size: 2 } dim { size: 3 } } } } } }`, size))
	}
	sound := with("5")
	tt.Equal(t, "FLOPs", sound.FLOPs, new(2.0*2*3*5))
	for _, size := range []string{"-5", "1000000000000000", "9223372036854775807"} {
		a := with(size)
		wantOneLoss(t, a, sound)
		tt.Equal(t, "FLOPs with a size of "+size, a.FLOPs, nil)
	}
}

func TestUnusualTimesAreKept(t *testing.T) {
	for name, c := range map[string]struct {
		events [][2]int64 // start and duration
		wall   float64
	}{
		"a long load from zero":                {[][2]int64{{0, 70e6}, {70e6, 10}, {70e6 + 10, 10}}, 70e6 + 20},
		"a clock that crosses zero":            {[][2]int64{{-200, 100}, {-100, 100}, {5, 100}, {105, 100}, {205, 100}}, 505},
		"a load from zero, a wait, and a call": {[][2]int64{{0, 5e5}, {5e6, 1000}, {5001000, 1000}}, 5002000},
		"even pauses across zero":              {[][2]int64{{-1000, 100}, {0, 100}, {1000, 100}, {1100, 100}, {1200, 100}}, 2300},
		"a negative clock":                     {[][2]int64{{-9000, 100}, {-100, 50}}, 8950},
		"a pause of hours":                     {[][2]int64{{1000, 10}, {1010, 10}, {9e9, 10}}, 9e9 - 990},
		"hours of work":                        {[][2]int64{{1000, 9e9}, {1000, 10}, {8e9, 10}}, 9e9},
		"one span of hours":                    {[][2]int64{{1000, 9e9}}, 9e9},
	} {
		text := "["
		for _, e := range c.events {
			text += fmt.Sprintf(`{"ph": "X", "name": "work", "ts": %d, "dur": %d},`, e[0], e[1])
		}
		a := wholeOf(t, []byte(text))
		tt.Equal(t, name, []any{float64(a.Step.Wall) / 1000, len(a.Losses)}, []any{c.wall, 0})
	}
}

package trace_test

import (
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// A synthetic call of 1,000 µs: 100 to copy in, 10 to allocate, 700 in one function, and 50 to copy out.
const hookTrace = `{"traceEvents": [
	{"ph": "X", "cat": "CAT", "name": "tracegap.upload", "ts": 0, "dur": 100},
	{"ph": "X", "cat": "CAT", "name": "vm.builtin.check_tensor_info", "ts": 100, "dur": 5},
	{"ph": "X", "cat": "CAT", "name": "vm.builtin.alloc_storage", "ts": 120, "dur": 10},
	{"ph": "X", "cat": "CAT", "name": "fused_conv2d3_add1_relu", "ts": 150, "dur": 700},
	{"ph": "X", "cat": "CAT", "name": "tracegap.download", "ts": 920, "dur": 50},
	{"ph": "X", "cat": "CAT", "name": "tracegap.fetch", "ts": 900, "dur": 100},
	{"ph": "X", "cat": "CAT", "name": "tracegap.call", "ts": 0, "dur": 1000}]}`

func TestTVMCallsOnAGPU(t *testing.T) {
	path := tt.TempFile(t, "calls.json", []byte(strings.ReplaceAll(hookTrace, "CAT", "relax_vm_gpu")))
	a := tt.Analyze(t, tt.Open(t, path), analyze.Options{})
	tt.WantRows(t, a.Step, tt.Micros{"compute.kernel": 700, "memcpy.h2d": 100, "memcpy.d2h": 50, "host.alloc": 10, "host.binding": 140})
	tt.Equal(t, "what it is", a.Format+" "+a.Device+" "+a.Basis["compute"]+" "+a.Basis["launch"], "tvm-calls GPU estimated unrecorded")
	tt.Equal(t, "the op's type", a.Ops[0].Type, "fused_conv2d_add_relu")
}

package architecture

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers has every package, from the bottom up, in the direction that data flows.
// A package may import only from layers below its own. The packages under one
// "/..." pattern may also import each other.
var layers = [][]string{
	// What several parts share.
	{"internal/hosted", "internal/limit", "internal/lists", "internal/pages"},
	{"trace/internal/jsonscan", "trace/internal/logtext", "trace/internal/repeat"},
	{
		"internal/kernelname", "internal/plain", "internal/units", "internal/tfpb",
		"internal/runtimes", "internal/runnerspec", "internal/sampling", "internal/stopping",
	},
	{"internal/bundle", "internal/atomicfile", "internal/whatif"},
	{"internal/model"},
	{"internal/opclass", "internal/opmatch", "internal/perfetto", "internal/wording"},
	{"internal/drilldown", "internal/invocation"},

	// Reading and capturing.
	{"trace/internal/clock", "trace/internal/names", "trace/internal/source", "trace/internal/wire", "capture/internal/..."},
	{"trace/internal/stalls", "trace/internal/sqlitedb", "trace/internal/foreign"},
	{"trace/internal/activity", "trace/internal/chrome", "trace/internal/durations"},
	{"trace/internal/cupti", "trace/internal/gpuevent"},
	{ // The readers, which cannot see each other.
		"trace/internal/generic", "trace/internal/kineto", "trace/internal/nsight", "trace/internal/onnxruntime", "trace/internal/reimport",
		"trace/internal/stepstats", "trace/internal/trtexec", "trace/internal/tvm", "trace/internal/xspace/...",
		"trace/internal/nvprof", "trace/internal/rocprof", "trace/internal/triton",
	},
	{"trace"},
	{"capture"},
	{"internal/remote"},

	// The stages of the analysis.
	{"analyze/internal/stats", "analyze/internal/throughput"},
	{"analyze/internal/input"},
	{"analyze/internal/steps"},
	{"analyze/internal/ledger"},
	{"analyze/internal/sample"},
	{"analyze/internal/roofline"},
	{"analyze/internal/gap", "analyze/internal/replay"},
	{"analyze/internal/rules", "analyze/internal/caveats"},
	{"analyze"},
	{"internal/tuning"},
	{"internal/fleet"},
	{"internal/ranks", "internal/tables"},

	// The view, and then the renderers, which cannot see each other.
	{"report/internal/view", "report/internal/htmltimeline"},
	{"report/internal/textpage", "report/internal/htmlpage", "report/internal/flame", "report/internal/tracks"},
	{"report"},

	// The command, and what only tests and releases use.
	{"internal/gate", "internal/via", "internal/sweep", "internal/tune", "internal/tracetest", "internal/standin/...", "internal/synth"},
	{"cmd/tracegap", "examples/...", "internal/bench", "internal/dist", "internal/compat", "internal/architecture"},
}

// restrictions forbid some imports that the layers allow.
var restrictions = []struct {
	within, of string   // No package that matches within may import one that matches of,
	except     []string // apart from these.
	why        string
}{
	{"analyze/...", "internal/bundle", []string{"analyze/internal/input"}, "only the first stage tells a bare trace, a capture and a recording apart"},
	{"analyze/...", "internal/opclass", nil, "ops are classified as a trace is opened"},
	{"analyze/...", "capture/...", nil, "the analysis goes by what a bundle says"},
	{"analyze/internal/...", "trace", nil, "the stages work on the model"},
	{"report/...", "capture/...", nil, "a report goes by its result"},
	{"report/...", "trace", nil, "a report goes by its result"},
	{"report/...", "internal/bundle", nil, "a report goes by its result"},
	{"report/internal/...", "analyze", []string{"report/internal/view"}, "a renderer sees only the view"},
}

// place returns the index of a package's layer, and the pattern that puts it there.
func place(pkg string) (layer int, pattern string) {
	for i, patterns := range layers {
		for _, pattern := range patterns {
			if matches(pattern, pkg) {
				return i, pattern
			}
		}
	}
	return -1, ""
}

// badImports says what is wrong with a file's imports.
func badImports(f sourceFile) (faults []string) {
	layer, pattern := place(f.pkg())
	if layer < 0 {
		return []string{f.pkg() + " is in no layer; add it to the list in this test"}
	}
	for _, spec := range f.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		imported, ours := strings.CutPrefix(path, module)
		if !ours {
			continue
		}
		if itsLayer, itsPattern := place(imported); itsLayer >= layer && itsPattern != pattern {
			faults = append(faults, fmt.Sprintf("%s imports %s, which is not in a layer below it", f.path, imported))
		}
		for _, r := range restrictions {
			if matches(r.within, f.pkg()) && matches(r.of, imported) && !slices.Contains(r.except, f.pkg()) {
				faults = append(faults, fmt.Sprintf("%s imports %s, but %s", f.path, imported, r.why))
			}
		}
	}
	return faults
}

func TestImportsRunOneWay(t *testing.T) {
	used := map[string]bool{}
	for _, f := range projectSource(t) {
		for _, fault := range badImports(f) {
			t.Error(fault)
		}
		_, pattern := place(f.pkg())
		used[pattern] = true
	}
	for _, pattern := range slices.Concat(layers...) {
		if !used[pattern] {
			t.Errorf("the layers list %s, which has no source", pattern)
		}
	}
}

func TestBadImportsAreNoticed(t *testing.T) {
	for _, c := range []struct {
		file, imports string
		allowed       bool
	}{
		{"analyze/internal/ledger/x.go", "analyze/internal/steps", true},
		{"trace/internal/kineto/x.go", "trace/internal/chrome", true},
		{"analyze/internal/input/x.go", "internal/bundle", true},

		{"analyze/internal/throughput/x.go", "analyze/internal/steps", false},
		{"analyze/internal/caveats/x.go", "analyze/internal/rules", false},
		{"analyze/internal/rules/x.go", "internal/bundle", false},
		{"report/internal/htmlpage/x.go", "report/internal/textpage", false},
		{"report/internal/textpage/x.go", "analyze", false},
		{"trace/internal/jsonscan/x.go", "internal/model", false},
		{"trace/internal/jsonscan/x.go", "internal/tfpb", false},
		{"trace/internal/tvm/x.go", "trace/internal/kineto", false},
		{"capture/x.go", "report", false},
		{"internal/unheardof/x.go", "internal/lists", false},
	} {
		faults := badImports(parse(t, c.file, fmt.Sprintf("package x; import %q", module+c.imports)))
		if (len(faults) == 0) != c.allowed {
			t.Errorf("%s importing %s: got the faults %q, but allowed is %t", c.file, c.imports, faults, c.allowed)
		}
	}
}

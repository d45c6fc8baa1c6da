package view

import (
	"strings"
	"testing"
)

func TestSidesAreNamedByWhatTellsTheirPathsApart(t *testing.T) {
	long := strings.Repeat("resnet", 10)
	for _, c := range [][4]string{
		{"traces/resnet50-workers4.json.gz", "traces/resnet50-workers0.json.gz", "workers4", "workers0"},
		{"mlp-eager.json", "other/mlp-cuda-graph.pt.trace.json", "eager", "cuda-graph"},
		{"run.a.json", "run.b.json", "run.a", "run.b"},
		{"trace-1.json", "trace-2.json", "trace-1", "trace-2"},
		{"model.json", "model-fixed.json", "model", "model-fixed"},
		{"/runs/before/logs/trace.json", "/runs/after/logs/trace.json", "before/logs/trace.json", "after/logs/trace.json"},
		{"run.xplane.pb", "run.trace.json", "run.xplane.pb", "run.trace.json"},
		{"old run.json", "new run 2.json", `"old run"`, `"new run 2"`},
		{long + "1.json", long + "2.json", "…" + long[26:] + "1", "…" + long[26:] + "2"},
		{"same.json", "./same.json", "A", "B"},
	} {
		if a, b := asSideNames(namesOfPaths(c[0], c[1])); a != c[2] || b != c[3] {
			t.Errorf("%s and %s are called %s and %s, want %s and %s", c[0], c[1], a, b, c[2], c[3])
		}
	}
}

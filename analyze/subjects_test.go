package analyze

import (
	"maps"
	"slices"
	"testing"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
)

// A new way of losing time must say where in a step to look for it.
func TestEveryCostHasASubject(t *testing.T) {
	stray := maps.Clone(subjects)
	for _, c := range costs {
		if delete(stray, c.id); subjects[c.id] == nil {
			t.Errorf("%s has no subject", c.id)
		}
	}
	for _, c := range checks {
		delete(stray, c.id)
	}
	if len(stray) > 0 {
		t.Errorf("no finding is called %v", slices.Sorted(maps.Keys(stray)))
	}
}

func TestSubjects(t *testing.T) {
	pageable, conv := model.Label{Pageable: true}, model.Label{Op: "conv", Type: "Conv2D"}
	m := &measured{
		Run:     &model.Run{Capture: &bundle.Capture{}},
		typical: &profile{usages: []usage{{Label: &pageable}}},
	}
	for _, test := range []struct {
		id, row string
		label   model.Label
		want    bool
	}{
		{"launch-bound", "launch.latency", conv, true},
		{"launch-bound", "compute.kernel", conv, false},
		{"pageable-copy", "memcpy.h2d", pageable, true},
		{"pageable-copy", "memcpy.staging", model.Label{}, true},
		{"pageable-copy", "memcpy.h2d", model.Label{}, false},
		{"pageable-copy", "launch.latency", pageable, false},
		{"fragmented-graph", "compute.kernel", model.Label{Type: "TRTEngineOp"}, true},
		{"fragmented-graph", "compute.kernel", conv, false},
		{"slower-kernels", "compute.kernel", conv, true},
		{"slower-kernels", "compute.kernel", model.Label{Op: "pooled", Type: "Relu"}, true},
		{"slower-kernels", "compute.kernel", model.Label{Op: "other", Type: "Conv2D"}, false},
		{"slower-kernels", "launch.dispatch", conv, false},
		{"unsynced-timer", "", model.Label{Name: bundle.FetchSpan}, true},
		{"unsynced-timer", "compute.kernel", conv, false},
	} {
		f := &Finding{ID: test.id, ops: &[]OpGap{{Name: "conv", Type: "Conv2D"}, {Type: "Relu"}}}
		if got := m.subject(f)(test.row, test.label); got != test.want {
			t.Errorf("%s is about %s of %+v: %v", test.id, test.row, test.label, got)
		}
	}
	if m.subject(&Finding{ID: leakID}) != nil {
		t.Error("a leak has spans")
	}
}

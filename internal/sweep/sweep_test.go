package sweep

import (
	"strings"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
)

func planOf(spec string, sides ...string) (*Plan, error) {
	return NewPlan(spec, lists.Map(sides, func(side string) capture.Runner {
		r, _ := capture.ParseRunner(side)
		return r
	}))
}

// sweepOf returns a synthetic sweep whose runs take some microseconds of compute each. A run of 0 fails.
func sweepOf(t *testing.T, spec string, sides []string, micros ...float64) *analyze.Comparison {
	t.Helper()
	p, err := planOf(spec, sides...)
	if err != nil {
		t.Fatal(err)
	}
	runs := make([]*analyze.Analysis, len(micros))
	for i, compute := range micros {
		c := tt.NewCapture(p.Runners[i].String())
		for round := range 4 {
			c.Untraced(bundle.Timed, round, 10, 0, compute, 0, 0).Traced(bundle.Traced, round, tt.Timeline(tt.CPU, tt.S(model.HostOp, 0, compute)))
		}
		if compute > 0 {
			runs[i], _ = analyze.Analyze(c.Stamped(0).Trace(), analyze.Options{})
		}
	}
	c, _ := p.Compare(runs)
	return c
}

func TestKnee(t *testing.T) {
	// The first side does 1,000, 5,000 and 6,400 items a second, and the second keeps gaining.
	c := sweepOf(t, "batch=32,1,8", []string{"go", "java"}, 1000, 1600, 5000, 1000, 1000, 1250)
	tt.Equal(t, "items", lists.Map(c.Sweep[:3], func(p analyze.SweepPoint) float64 { return *p.Items }), []float64{1000, 5000, 6400})
	tt.Equal(t, "knees", c.Knees, []analyze.Knee{
		{Runner: "go", Settings: map[string]string{"batch": "8"}, Beyond: map[string]string{"batch": "32"}, Grows: "compute.kernel", Growth: 3400 * time.Microsecond, Clear: true},
		{Runner: "java"},
	})
	tt.Equal(t, "gaps", lists.Map(c.Diffs, func(g *analyze.Gap) time.Duration { return g.Step.Wall / time.Microsecond }), []time.Duration{0, -600, -3750})

	for _, format := range []report.Format{report.Text, report.Markdown, report.HTML} {
		var out strings.Builder
		if err := report.Write(&out, format, c); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"go gives the most throughput for its latency at batch=8, where it does 5000/s at", "java shows no point", "6400/s", "against items a second"} {
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestAFailedRunLeavesTheOthers(t *testing.T) {
	c := sweepOf(t, "threads=1,2,4", []string{"go"}, 0, 1000, 2000)
	if len(c.Sweep) != 2 || len(c.Diffs) != 1 || c.Knees[0].Settings["threads"] != "2" {
		t.Errorf("got %+v", c)
	}
}

func TestBadSweeps(t *testing.T) {
	for spec, want := range map[string]string{
		"batch": "such as", "batch=1": "such as", "batch=1,,2": "such as", "batch=2,2": "twice",
		"bach=1,2": `did you mean "batch"`, "batch=1,x": "whole number", "threads=1,2": "its own threads",
	} {
		if _, err := planOf(spec, "go:threads=1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}

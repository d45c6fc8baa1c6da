package view_test

import (
	"strings"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report/internal/view"
)

func TestHeadlineGivesTheFixOfTheCauseThatItNames(t *testing.T) {
	run := func(op, between float64) *analyze.Analysis {
		step := tt.Step{tt.Lasting(model.HostOp, op).Op("conv", "Conv2D"), tt.Lasting(model.Scope, between)}
		return tt.Analyze(t, tt.Sequence(tt.CPU, tt.Repeat(10, step)...), analyze.Options{})
	}
	// Of a gap of 1000 µs, the op has 450, which a finding explains. The other 550 have no finding.
	g := analyze.Diff(run(1000, 100), run(1450, 650))
	if len(g.Findings) != 1 || g.Findings[0].ID != "slower-kernels" {
		t.Fatalf("the findings are %+v", g.Findings)
	}
	if headline := view.Headline(g); !strings.Contains(headline, "550 µs longer") || strings.Contains(headline, g.Findings[0].Try[:20]) {
		t.Errorf("the headline does not name the larger part, or gives the smaller one's fix: %s", headline)
	}
}

func TestHeadlineOfARunSaysWhenItsCauseIsNotInTheTypicalStep(t *testing.T) {
	op := tt.Lasting(model.HostOp, 1000)
	steps := append(tt.Repeat(9, tt.Step{op}), tt.Step{tt.Lasting(model.InputWait, 2500), op})
	a := tt.Analyze(t, tt.Sequence(tt.CPU, tt.Repeat(4, steps...)...), analyze.Options{})
	if headline := view.Headline(a); !strings.Contains(headline, "the mean is 1.25 ms. Up to 250 µs of that is because") {
		t.Error(headline)
	}
}

func TestHeadlineClaimsNoMoreThanTheFigures(t *testing.T) {
	read := func(path string) *analyze.Analysis { return tt.Analyze(t, tt.Open(t, path), analyze.Options{}) }
	cases := func(a, b string) *analyze.Gap { return analyze.Diff(read(tt.Case(t, a)), read(tt.Case(t, b))) }
	layers := read(tt.Fixture(t, "trtexec/layers.log"))
	for name, c := range map[string]struct {
		result       any
		want, untrue string
	}{
		"unresolved time is not work": {cases("changing-shapes.a.json.gz", "changing-shapes.b.json.gz"), "unexplained time fell by 4.75 ms", "other work"},
		"the mean is past the bound":  {cases("slow-end.b.json.gz", "slow-end.a.json.gz"), "slow-end.b's mean 3.60 ms higher", "any gap is likely under"},
		"layers are not a latency":    {layers, "That is not the latency", "step takes"},
		"nor is their gap":            {cases("reformat.a.json", "reformat.b.json"), "900 µs slower than reformat.a in the sum of its op times", "a step"},
	} {
		if headline := view.Headline(c.result); !strings.Contains(headline, c.want) || strings.Contains(headline, c.untrue) {
			t.Errorf("%s: want %q and not %q in: %s", name, c.want, c.untrue, headline)
		}
	}
}

func TestHeadlineBlamesUnlikeRecordingsBeforeUnseenKernels(t *testing.T) {
	read := func(name string) *analyze.Analysis {
		return tt.Analyze(t, tt.Open(t, tt.Corpus(t, "tensorrt/trtexec-h100-mnist-"+name+".log")), analyze.Options{})
	}
	if headline := view.Headline(analyze.Diff(read("default"), read("dumpprofile"))); !strings.Contains(headline, "recorded too differently") {
		t.Error(headline)
	}
}

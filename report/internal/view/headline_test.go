package view_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/ranks"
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
		"the mean is past the bound":  {cases("slow-end.b.json.gz", "slow-end.a.json.gz"), "slow-end.b's mean is 3.60 ms higher", "any gap is likely under"},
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

func TestHeadlineOfTwoJobsGivesTheSlowerOnesCause(t *testing.T) {
	// A job's steps compute for 1000 µs, and then communicate. Its rank 1 may be late.
	job := func(name string, collective float64, late time.Duration) (*ranks.Job, *analyze.Analysis) {
		step := tt.Step{tt.Lasting(model.Kernel, 1000), tt.Lasting(model.Collective, collective)}
		a := tt.Analyze(t, tt.Sequence(tt.GPU, tt.Repeat(10, step)...), analyze.Options{})
		j := &ranks.Job{Name: name, Ranks: []ranks.Rank{{Step: a.Step}}, Judged: true}
		if late > 0 {
			j.Late, j.Straggler = []int{1}, new(1)
			j.Findings = []analyze.Finding{{Saves: &late, Cause: "It computes longer.", Try: "Check its GPU."}}
		}
		return j, a
	}
	const opening, ofLinks = "slow is 2.00 ms slower a step than fast (2.0 times as long)", " in rank 0, whose steps are the longest, " +
		"because it spends 2.00 ms longer communicating between GPUs. No late rank explains that"
	for _, c := range []struct {
		inFast, inSlow time.Duration
		want           string
	}{
		{0, 0, ofLinks},
		{time.Millisecond, 0, ofLinks},
		{time.Millisecond, time.Millisecond, ofLinks},
		{0, 2 * time.Millisecond, ". In slow, rank 1 is the straggler, by 2.00 ms a step. It computes longer. Check its GPU."},
	} {
		fast, ofFast := job("fast", 1000, c.inFast)
		slow, ofSlow := job("slow", 3000, c.inSlow)
		for _, g := range []*ranks.Gap{{A: fast, B: slow, OfRank: analyze.Diff(ofFast, ofSlow)}, {A: slow, B: fast, OfRank: analyze.Diff(ofSlow, ofFast)}} {
			g.Step, g.Verdict, g.Ranks = g.OfRank.Step, g.OfRank.Verdict, []ranks.RankGap{{}}
			if headline := view.Headline(g); !strings.HasPrefix(headline, opening+c.want) {
				t.Errorf("with stragglers of %v and %v: %s", c.inFast, c.inSlow, headline)
			}
		}
	}
}

func TestHeadlineOfANoisyGapGivesWhatWasMeasured(t *testing.T) {
	run := func(micros ...float64) *analyze.Analysis {
		c := tt.NewCapture("go")
		for round, length := range micros {
			c.Untraced(bundle.Timed, round, 10, 0, length, 0, 0).Traced(bundle.Traced, round, tt.Timeline(tt.CPU, tt.Lasting(model.HostOp, length)))
		}
		return tt.Analyze(t, c.Trace(), analyze.Options{})
	}
	g := analyze.Diff(run(400, 400), run(3000, 9000))
	if headline := view.Headline(g); g.Verdict != analyze.Unclear || !strings.Contains(headline, "measured 5.60 ms slower") {
		t.Errorf("the verdict is %s, and the headline: %s", g.Verdict, headline)
	}
}

func TestHeadlineDoesNotGuessWhatLiesBetweenTheOpsOfABareTrace(t *testing.T) {
	run := func(between float64) *analyze.Analysis {
		step := tt.Step{tt.Lasting(model.HostOp, 1000), tt.Lasting(model.Call, between)}
		return tt.Analyze(t, tt.Sequence(tt.CPU, tt.Repeat(10, step)...), analyze.Options{})
	}
	if headline := view.Headline(analyze.Diff(run(100), run(2100))); !strings.Contains(headline, "2.00 ms longer between its ops. To name the line") {
		t.Error(headline)
	}
}

func TestHeadlineKeepsWholeSentencesAndItsWarning(t *testing.T) {
	read := func(name, as string) *analyze.Analysis {
		a := tt.Analyze(t, tt.Open(t, tt.Case(t, name)), analyze.Options{})
		a.Name = as
		return a
	}
	for length := 1; length < 60; length++ {
		g := analyze.Diff(read("slow-end.b.json.gz", strings.Repeat("x", length)), read("slow-end.a.json.gz", strings.Repeat("y", length)))
		g.Findings = append(g.Findings, analyze.Finding{Unfair: true, Because: "the thread settings, the CPU affinity, the versions of the runtime and the values of opt differ"})
		if headline := view.Headline(g); !strings.HasSuffix(headline, ".") || !strings.Contains(headline, "not like for like") {
			t.Errorf("with names of %d letters: %s", length, headline)
		}
	}
}

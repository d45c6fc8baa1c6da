package rules

import (
	"fmt"
	"slices"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
)

var gcPause = Rule{
	ID:          "gc-pause",
	Doc:         "The garbage collector pauses the program during its steps.",
	Evidence:    gcPauseEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.OfRow(ledger.HostGC), MinShare: 0.05, ExplainsTail: true, InStep: findGCPauses},
	Subject:     allOf(ledger.OfRow(ledger.HostGC)),
	Refines:     []*Rule{&periodicStalls},
}

type gcPauseEvidence struct {
	PausedSteps int `json:"paused_steps"`
	Steps       int `json:"steps"`
	// Pause and PausedStep are means over the steps that were paused.
	Pause       model.Time `json:"pause_ns"`
	PausedStep  model.Time `json:"paused_step_ns"`
	TypicalStep model.Time `json:"typical_step_ns"`
}

func findGCPauses(run *sample.Summary, step *ledger.Ledger) *Observation {
	if step[ledger.HostGC] == 0 {
		return nil
	}
	paused := slices.DeleteFunc(slices.Clone(run.Steps), func(s *ledger.Step) bool { return s.Ledger[ledger.HostGC] == 0 })
	if len(paused) == 0 { // Only traced calls were paused, and those are not what is measured.
		return nil
	}
	mean := ledger.Mean(paused)
	return &Observation{Evidence: gcPauseEvidence{
		PausedSteps: len(paused), Steps: len(run.Steps), Pause: mean[ledger.HostGC], PausedStep: mean.Wall(),
		TypicalStep: run.Typical().Wall() - run.Outside,
	}}
}

func (e gcPauseEvidence) Explain(who runtimes.Audience) Explanation {
	return Explanation{
		Saw: fmt.Sprintf("The collector pauses %d of %d steps, for %s on average. Those steps take %s, and a typical one %s.",
			e.PausedSteps, e.Steps, units.Time(e.Pause), units.Time(e.PausedStep), units.Time(e.TypicalStep)),
		Cause:   "Each call leaves garbage, such as the arrays that inputs and results are copied through.",
		Try:     runtimes.MakeLessGarbage.For(who),
		Fixes:   runtimes.MakeLessGarbage.Fixes(who),
		Because: "garbage collector pauses it",
	}
}

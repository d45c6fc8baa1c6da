package rules

import (
	"fmt"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
)

var inputBound = Rule{
	ID:          "input-bound",
	Doc:         "A step waits for data, with nothing to run.",
	Evidence:    inputBoundEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.OfRow(ledger.IdleInput), MinShare: 0.10, InStep: findWaitForData},
	Subject:     allOf(ledger.OfRow(ledger.IdleInput)),
}

type inputBoundEvidence struct {
	Step model.Time `json:"step_ns"`
	Wait model.Time `json:"wait_ns"`
}

func findWaitForData(_ *sample.Summary, step *ledger.Ledger) *Observation {
	if step[ledger.IdleInput] == 0 {
		return nil
	}
	return &Observation{Evidence: inputBoundEvidence{Step: step.Wall(), Wait: step[ledger.IdleInput]}}
}

func (e inputBoundEvidence) Explain(who runtimes.Audience) Explanation {
	return Explanation{
		Saw:     fmt.Sprintf("A step of %s waits %s for data, with nothing to run.", units.Time(e.Step), units.Time(e.Wait)),
		Cause:   "The next batch is not ready when the step needs it.",
		Try:     runtimes.LoadAhead.For(who),
		Because: "steps wait for data",
	}
}

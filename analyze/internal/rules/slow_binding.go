package rules

import (
	"fmt"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
)

var slowBinding = Rule{
	ID: "slow-binding",
	Doc: "The calling language spends time in its own part of the call, before and after the runtime's C entry point. " +
		"That is known only for a runner whose calls were [stamped](capture.md#the-languages-own-time) there.",
	Evidence:    slowBindingEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.OfRow(ledger.HostBinding), MinShare: 0.10, InStep: findSlowBinding},
	Subject:     allOf(ledger.OfRow(ledger.HostBinding)),
}

type slowBindingEvidence struct {
	Step    model.Time `json:"step_ns"`
	Binding model.Time `json:"binding_ns"`
}

func findSlowBinding(run *sample.Summary, step *ledger.Ledger) *Observation {
	if !run.Calls.Stamped || step[ledger.HostBinding] == 0 {
		return nil
	}
	return &Observation{Evidence: slowBindingEvidence{Step: step.Wall(), Binding: step[ledger.HostBinding]}}
}

func (e slowBindingEvidence) Explain(who runtimes.Audience) Explanation {
	return Explanation{
		Saw:     fmt.Sprintf("In a step of %s, the call spends %s outside the runtime's C entry point.", units.Time(e.Step), units.Time(e.Binding)),
		Cause:   "On every call, the language's library checks the arguments, looks up their names and wraps the results.",
		Try:     runtimes.CallLessOften.For(who),
		Because: "binding adds time to each call",
	}
}

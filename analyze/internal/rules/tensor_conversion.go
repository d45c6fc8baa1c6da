package rules

import (
	"fmt"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
)

var tensorConversion = Rule{
	ID: "tensor-conversion",
	Doc: "The caller spends time building, reading and freeing tensors. In a [recording](record.md) that time is an estimate, " +
		"and the finding is suspected if the inputs are allocated before the previous call has ended.",
	Evidence:    tensorConversionEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.TensorHandling, MinShare: 0.10, InStep: findTensorConversion},
	Subject:     allOf(ledger.TensorHandling),
}

type tensorConversionEvidence struct {
	Step    model.Time `json:"step_ns"`
	Prepare model.Time `json:"prepare_ns"`
	// Fetch is nil if the program was watched from outside. Prepare is then an estimate.
	Fetch           *model.Time `json:"fetch_ns,omitzero"`
	InputsComeEarly bool        `json:"inputs_come_early,omitzero"`
}

func findTensorConversion(run *sample.Summary, step *ledger.Ledger) *Observation {
	// A tracer that cannot see the device may count copies to and from a GPU in this time.
	if ledger.TensorHandling.In(step) == 0 || run.DeviceUnknown {
		return nil
	}
	e := tensorConversionEvidence{Step: step.Wall(), Prepare: step[ledger.HostPrepare], InputsComeEarly: run.Calls.InputsComeEarly}
	if !run.Calls.PhasesInferred {
		e.Fetch = new(step[ledger.HostFetch])
	}
	return &Observation{Evidence: e, Suspected: e.InputsComeEarly}
}

func (e tensorConversionEvidence) Explain(who runtimes.Audience) Explanation {
	x := Explanation{
		Cause:   "Data is converted between the language's own types and tensors, piece by piece or in bulk.",
		Try:     runtimes.FillTensorsInBulk.For(who),
		Fixes:   runtimes.FillTensorsInBulk.Fixes(who),
		Because: "caller converts tensors",
	}
	step, prepare := units.Time(e.Step), units.Time(e.Prepare)
	switch {
	case e.Fetch != nil:
		x.Saw = fmt.Sprintf("In a step of %s, the caller spends %s building the input and %s reading and freeing tensors.", step, prepare, units.Time(*e.Fetch))
		return x
	case e.InputsComeEarly:
		x.Saw = fmt.Sprintf("In a step of %s, %s passes between the end of another call and this one, whose input is already allocated. "+
			"With several threads, filling it may take longer.", step, prepare)
	default:
		x.Saw = fmt.Sprintf("In a step of %s, an estimated %s passes between allocating the input and feeding it.", step, prepare)
	}
	x.Cause += " Any wait in that time, as for a file or a request, looks the same."
	return x
}

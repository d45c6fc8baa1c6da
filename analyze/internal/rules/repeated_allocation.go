package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

const (
	// minAllocatingSteps is the fewest traced steps that tell a habit from a first call's set-up.
	minAllocatingSteps = 3
	// minDriverAllocation is how long a call must take on average. A pool answers sooner.
	minDriverAllocation = 10 * model.Microsecond
)

var repeatedAllocation = Rule{
	ID: "repeated-allocation",
	Doc: fmt.Sprintf("Most steps, and at least %d, allocate or free the GPU's memory or pinned memory while the GPU waits. "+
		"Calls of under %s on average are taken to be served by a pool.", minAllocatingSteps, units.Time(minDriverAllocation)),
	Evidence:    repeatedAllocationEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.OfRow(ledger.HostAlloc), MinShare: 0.05, InStep: findAllocations},
	Subject:     allOf(ledger.OfRow(ledger.HostAlloc)),
}

type repeatedAllocationEvidence struct {
	AllocatingSteps int              `json:"allocating_steps"`
	Steps           int              `json:"steps" doc:"those that were traced"`
	Calls           []allocationCall `json:"calls"`
	Exposed         model.Time       `json:"exposed_ns" doc:"how long the calls hold a step up"`
}

type allocationCall struct {
	Name    string  `json:"name"`
	PerStep float64 `json:"per_step"`
}

func findAllocations(run *sample.Summary, step *ledger.Ledger) *Observation {
	if step[ledger.HostAlloc] == 0 || !run.UsesGPU() {
		return nil
	}
	traced := tracedSteps(run)
	e := repeatedAllocationEvidence{
		AllocatingSteps: lists.Count(traced, func(s *ledger.Step) bool { return s.Ledger[ledger.HostAlloc] > 0 }),
		Steps:           len(traced),
		// A mean step may also hold a share of one long first allocation, which is not repeated.
		Exposed: min(step[ledger.HostAlloc], run.Typical()[ledger.HostAlloc]),
	}
	if e.AllocatingSteps < minAllocatingSteps || 2*e.AllocatingSteps <= e.Steps {
		return nil
	}
	calls, times := map[string]int{}, map[string]model.Time{}
	for i := range run.Profile.Usages {
		if u := &run.Profile.Usages[i]; u.Kind == model.Alloc {
			calls[u.Name] += u.Calls
			times[u.Name] += u.Time
		}
	}
	for _, name := range largestFirst(times) {
		if stats.Divide(times[name], calls[name]) >= minDriverAllocation && len(e.Calls) < maxOpsNamed {
			e.Calls = append(e.Calls, allocationCall{name, float64(calls[name]) / float64(run.Profile.Steps)})
		}
	}
	if len(e.Calls) == 0 {
		return nil
	}
	slices.SortFunc(e.Calls, func(a, b allocationCall) int { return cmp.Compare(b.Name, a.Name) })
	return &Observation{Evidence: e, Saves: &e.Exposed}
}

func (e repeatedAllocationEvidence) Explain(who runtimes.Audience) Explanation {
	calls := lists.Map(e.Calls, func(c allocationCall) string { return perStep(c.PerStep) + " " + c.Name })
	return Explanation{
		Saw: fmt.Sprintf("%d of %d steps allocate or free memory, with %s calls a step. The GPU waits %s for them.",
			e.AllocatingSteps, e.Steps, wording.List(calls), units.Time(e.Exposed)),
		Cause:   "Memory goes back to the driver and is asked for again, where a pool would keep it. Freeing also waits for the GPU.",
		Try:     runtimes.ReuseMemory.For(who),
		Fixes:   runtimes.ReuseMemory.Fixes(who),
		Because: "steps allocate memory again and again",
	}
}

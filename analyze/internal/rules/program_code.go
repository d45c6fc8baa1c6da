package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/input"
	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/stats"
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

const (
	maxFunctionsNamed = 3
	// minFunctionShare is how much of the time in question a function must have to be named.
	minFunctionShare = 0.15
	// minFunctionSamples is the fewest samples that give a function's time to within about a half.
	minFunctionSamples = 10
	// minLineShare is how much of its function's time a line must have for the two to be named as one.
	minLineShare = 0.8
)

var programCode = Rule{
	ID: "program-code",
	Doc: fmt.Sprintf("A [recorded](record.md#the-lines-of-your-program) program spends time in its own code between its calls, or waits there for a lock. "+
		"The finding names up to %d functions that each have %s of that time and %d samples, with the longest line of each. "+
		"A diff names those that take longer than their namesakes on the other side, and does so even if the model's noise hides the gap. "+
		"It is only suspected if the runtime has more threads than cores, since the program's code may then be waiting for a core.",
		maxFunctionsNamed, percent(minFunctionShare), minFunctionSamples),
	Evidence:    programCodeEvidence{},
	RestatesRow: true,
	Slowdown: &Slowdown{
		Part: ledger.OwnCode, MinShare: 0.10, ExplainsTail: true, InStep: findProgramCode,
		Against: findSlowerProgramCode, NeverExcused: true, WithoutVerdict: true,
	},
	Subject: allOf(ledger.OwnCode),
}

type programCodeEvidence struct {
	Step      model.Time        `json:"step_ns"`
	Work      model.Time        `json:"work_ns"`
	Lock      model.Time        `json:"lock_ns"`
	OfTheMean bool              `json:"of_the_mean,omitzero" doc:"the times are of the mean step, and not of the typical one"`
	OfTheTail bool              `json:"of_the_tail,omitzero"`
	Other     *model.Time       `json:"other_side_ns,omitzero" doc:"in a diff, the other side's own work and waits for locks"`
	Crowded   *oversubscription `json:"oversubscribed,omitzero" doc:"the runtime's threads, and the cores, if those are fewer"`
	Functions []functionShare   `json:"functions" doc:"each has function, file, line, callee, lock, time_ns, and line_ns for that line alone; in a diff, the times are what it takes more"`
}

// A functionShare is a function's time, under the name of its longest line.
type functionShare struct {
	input.Source
	Time     model.Time `json:"time_ns"`
	LineTime model.Time `json:"line_ns"`

	samples int64
}

// functionTally adds lines up by function.
type functionTally map[string]*functionShare

func (t functionTally) add(function string, line input.Source, time model.Time, samples int64) {
	if t[function] == nil {
		t[function] = new(functionShare)
	}
	f := t[function]
	if f.Time += time; time > 0 {
		f.samples += samples
	}
	if time > f.LineTime {
		f.Source, f.LineTime = line, time
	}
}

// longest returns the functions that are worth naming, out of some time.
func (t functionTally) longest(of model.Time) []functionShare {
	named := []functionShare{}
	for _, f := range t {
		if stats.Share(f.Time, of) >= minFunctionShare && f.samples >= minFunctionSamples {
			f.LineTime = min(f.LineTime, f.Time)
			named = append(named, *f)
		}
	}
	slices.SortFunc(named, func(a, b functionShare) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), sample.CompareSources(a.Source, b.Source))
	})
	return named[:min(len(named), maxFunctionsNamed)]
}

func newProgramCodeEvidence(run *sample.Summary, which steps.Selection) programCodeEvidence {
	step := &run.Averages[which]
	e := programCodeEvidence{
		Step: step.Wall(), Work: ledger.Caller.In(step), Lock: step[ledger.IdleLock], OfTheMean: which == steps.All, OfTheTail: which == steps.Tail,
	}
	if env := run.Environment; env != nil && env.Threads > env.Cores && env.Cores > 0 {
		e.Crowded = &oversubscription{Threads: env.Threads, Cores: env.Cores}
	}
	return e
}

func findProgramCode(run *sample.Summary, step *ledger.Ledger) *Observation {
	if !run.Calls.WholeSteps {
		return nil
	}
	which := steps.All
	if step == run.Typical() {
		which = steps.Typical
	}
	e, tally := newProgramCodeEvidence(run, which), functionTally{}
	for _, s := range run.SourcesOf(which) {
		tally.add(fmt.Sprint(s.Function, s.File, s.Lock), s.Source, s.Time, s.Samples)
	}
	e.Functions = tally.longest(e.Work + e.Lock)
	return &Observation{Evidence: e, Suspected: e.Crowded != nil}
}

func findSlowerProgramCode(c *gap.Contrast, slower gap.Side) *Observation {
	if !slower.This.Calls.WholeSteps {
		return nil
	}
	e, tally := newProgramCodeEvidence(slower.This, c.Selection), functionTally{}
	e.Other = new(ledger.OwnCode.In(&slower.Other.Averages[c.Selection]))
	for _, s := range c.Sources() {
		tally.add(s.Like, s.Source, slower.Sign*(s.B-s.A), s.Samples)
	}
	e.Functions = tally.longest(e.Work + e.Lock - *e.Other)
	return &Observation{Evidence: e, Suspected: e.Crowded != nil}
}

// describe says what a function's time is spent on. More is " more" in a diff.
func (f functionShare) describe(more string) string {
	text := fmt.Sprintf("%s%s in %s", units.Time(f.Time), more, wording.FunctionName(f.Function))
	if f.Lock {
		text = fmt.Sprintf("%s%s waiting for a lock in %s", units.Time(f.Time), more, wording.FunctionName(f.Function))
	}
	line := wording.FileAndLine(f.File, f.Line)
	if stats.Share(f.LineTime, f.Time) < minLineShare {
		line = units.Time(f.LineTime) + " of it at " + line
	}
	if f.Callee != "" {
		line += ", calling " + f.Callee
	}
	return text + " (" + line + ")"
}

func (e programCodeEvidence) Explain(who runtimes.Audience) Explanation {
	step := "a step"
	if e.OfTheMean {
		step = "a mean step"
	} else if e.OfTheTail {
		step = "a slow step"
	}
	saw := wording.Sentences{fmt.Sprintf("In %s of %s, the program's own code works for %s.", step, units.Time(e.Step), units.Time(e.Work))}
	saw.Add(e.Lock > e.Step/100, fmt.Sprintf("It waits %s for locks.", units.Time(e.Lock)))
	more := ""
	if e.Other != nil {
		more = " more"
	}
	x := Explanation{
		Cause:   "The time is spent around the calls of the model, and not in them.",
		Try:     "Do that work once, in bulk or not at all. Comparing the program before and after proves the fix.",
		Because: "own code takes time between the calls",
	}
	waits := e.Lock > e.Work
	if len(e.Functions) == 0 {
		saw = append(saw, "The samples show no function that stands out.")
	} else {
		list := wording.List(lists.Map(e.Functions, func(f functionShare) string { return f.describe(more) }))
		saw, x.Where, waits = append(saw, "It spends "+list+"."), "own code spends "+list, e.Functions[0].Lock
		x.Brief, x.BriefTime = "own code spends "+e.Functions[0].describe(more), e.Functions[0].Time
		if e.OfTheMean || e.OfTheTail {
			x.Where, x.Brief = x.Where+", in "+step, x.Brief+", in "+step
			x.BriefTime = 0 // It says itself that the time is not of the typical step.
		}
	}
	if waits {
		x.Cause, x.Try = "Its threads take turns at a lock, so each step also waits for the others.", runtimes.ShareTheModel.For(who)
		x.Because = "threads wait for a lock"
	}
	if c := e.Crowded; c != nil {
		x.Cause = fmt.Sprintf("The runtime has %d threads on %s. They keep running for a while after a call, so that code may only be waiting for a core.",
			c.Threads, units.Count(c.Cores, "core"))
		x.Try, x.Fixes = "Give the runtime no more threads than there are cores, and measure again.", runtimes.Fixes{{"threads": strconv.Itoa(c.Cores)}}
		x.Because, x.Where, x.Brief = "runtime has more threads than cores", "", ""
	}
	if e.Other != nil {
		saw = append(saw, fmt.Sprintf("The other side's own code takes %s in all.", units.Time(*e.Other)))
	}
	x.Saw = saw.String()
	return x
}

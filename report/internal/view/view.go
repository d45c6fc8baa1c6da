// Package view decides what a report says. It turns a result of package analyze
// into sentences and tables, with every figure already written out.
//
// The renderers set a [Report] out as text, Markdown or HTML, and an [Export] as
// a profile or a trace. They see neither the result nor each other's output, so a
// sentence or a column that is added here appears in every format. Those that draw
// timelines also read a [Run.Drilldown], and caption their own drawings.
//
// Any string in a view may come from a trace. A renderer must keep it text.
package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/invocation"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/ranks"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// A Report is about one run, or about the gaps of one or more runs from the first.
type Report struct {
	Alone *Section // the report of a run by itself, or nil
	Gaps  []*Section
	// Illustrations go with the Experiment.
	Illustrations Illustrations
	// Experiment takes the place of both, in the report of a sweep or of a search for faster settings.
	Experiment *Experiment

	// Command is the one that made the report, and Version is that of tracegap. Both may be empty.
	Command, Version string
}

// New returns the view of an *analyze.Analysis, an *analyze.Gap, an *analyze.Comparison,
// a *tuning.Result, a *ranks.Job or a *ranks.Gap, or of an *invocation.Result that holds one.
func New(result any) *Report {
	var origin *invocation.Result
	if origin, _ = result.(*invocation.Result); origin != nil {
		result = origin.Of
	}
	report := reportOf(result)
	if e := report.Experiment; e != nil {
		e.Answer = withHeadline(e.Answer)
	}
	if origin != nil {
		report.Command, report.Version = origin.Command, origin.Version
	}
	return report
}

func reportOf(result any) *Report {
	var alone *analyze.Analysis
	var gaps []*analyze.Gap
	switch r := result.(type) {
	case *analyze.Analysis:
		alone = r
	case *analyze.Gap:
		gaps = []*analyze.Gap{r}
	case *analyze.Comparison:
		if alone, gaps = r.Alone, r.Diffs; len(r.Sweep) > 0 {
			return &Report{Experiment: sweepExperiment(r), Illustrations: illustrateSweep(r)}
		}
	case *tuning.Result:
		return &Report{Experiment: tuningExperiment(r), Illustrations: illustrateTuning(r)}
	case *ranks.Job:
		return &Report{Experiment: jobExperiment(r), Illustrations: illustrateJob(r)}
	case *ranks.Gap:
		return &Report{Experiment: jobGapExperiment(r), Illustrations: illustrateJobGap(r)}
	}

	runs := map[*analyze.Analysis]*Run{}
	runOf := func(a *analyze.Analysis) *Run {
		if runs[a] == nil {
			runs[a] = newRun(a)
		}
		return runs[a]
	}
	report := &Report{Gaps: lists.Map(gaps, func(g *analyze.Gap) *Section { return gapSection(g, runOf(g.A), runOf(g.B)) })}
	if alone != nil {
		report.Alone = runSection(runOf(alone))
	}
	return report
}

// Sections returns the section of the only run, or those of the gaps.
func (r *Report) Sections() []*Section {
	if r.Alone != nil {
		return append([]*Section{r.Alone}, r.Gaps...)
	}
	return r.Gaps
}

// A Section is the report of one run, or of one gap.
type Section struct {
	Title string
	// Answer is what it all comes to. Its first entry is the headline, and the others give details.
	Answer   []string
	Warnings []string
	// Runs has the only run, or A and B. Sections that are about the same run share it.
	Runs []*Run
	Gap  *Gap // nil for one run
	// SideNames has what the sentences of a gap call A and B.
	SideNames []string
	Findings  []Finding

	// Any of these blocks may be empty.
	WhatIf  Block // what a replay predicts for some changes
	Timers  Block // how the programs' own timers see the gap
	Ledger  Block // where the time of a step, or of the gap, goes
	Caller  Block // the time that each side spends in its own code, around a call
	Sources Block // the lines of a program that its own time is spent at
	Via     Block // the gap, split at a third run
	Latency Block // how the steps vary

	Kernels  Block // the longest kernels, or those that moved most
	Roofline Block // how near the ops come to what the device can do

	Notes []string
	// Narrow says how to get a narrower interval. It is empty if the verdict is clear.
	Narrow string

	ops opList
	gap *analyze.Gap // nil for one run
}

// NameOfSide returns the name of the side "A" or "B".
func (s *Section) NameOfSide(letter string) string { return s.SideNames[strings.Index("AB", letter)] }

// A Block is a table, or some paragraphs, or a table and the paragraphs that go under it.
type Block struct {
	Table      *Table
	Paragraphs []Paragraph
}

// A Paragraph is text that may be led by some words that stand out.
type Paragraph struct {
	Label   string // such as "Latency", which a colon sets off from the text
	Opening string // such as "In B,", which the text goes on from
	Text    string
	Code    []string // takes the place of the others: lines that are to be copied as they are
}

func (b *Block) say(text string) { b.Paragraphs = append(b.Paragraphs, Paragraph{Text: text}) }

func (b *Block) label(label, text string) {
	b.Paragraphs = append(b.Paragraphs, Paragraph{Label: label, Text: text})
}

// A Gap is the difference between two typical steps, and how sure it is.
type Gap struct {
	Verdict string // "slower", "faster" or "unclear"
	Unclear bool
	// Unfair is set when the two sides are known not to be like for like.
	Unfair bool

	Time     time.Duration
	Percent  string    // of A's time
	Interval *Interval // nil with too few steps
}

// An Interval is the lower and upper end of a 95% confidence interval.
type Interval = analyze.Interval

// A Finding is an observation, its likely cause and what to try.
type Finding struct {
	ID              string
	Side            string // "A" or "B", if it is about one side of a gap
	Saves           string // the most that a remedy could save, if that is known
	SavesAre        string // the words that lead Saves: "up to", or "about" if it is a replay's prediction
	Saw, Cause, Try string

	Unfair, Suspected bool

	result drilldown.Result // the analysis or gap that has the finding
}

// Subject returns what the finding is about in one of its section's Runs, by
// index. It is nil if that is no particular time, or is not known.
func (f *Finding) Subject(run int) drilldown.Subject {
	if subject := f.details().SubjectIn; subject != nil {
		return subject(run)
	}
	return nil
}

func (f *Finding) details() drilldown.Finding { return drilldown.FindingOf(f.result, f.ID, f.Side) }

func newFindings(result drilldown.Result, findings []analyze.Finding) []Finding {
	return lists.Map(findings, func(f analyze.Finding) Finding { return newFinding(result, f) })
}

func newFinding(result drilldown.Result, f analyze.Finding) Finding {
	out := Finding{ID: f.ID, Saw: f.Saw, Cause: f.Cause, Try: f.Try, Unfair: f.Unfair, Suspected: f.Suspected, result: result}
	if f.Side != nil {
		out.Side = strings.ToUpper(*f.Side)
	}
	if f.Fix != nil && takesSettings(result) {
		out.Try += fmt.Sprintf(" The setting to try is %s.", settingsText(*f.Fix))
	}
	if f.Saves != nil {
		out.Saves, out.SavesAre = units.Time(*f.Saves), "up to"
	}
	if f.Replayed {
		out.SavesAre = "about"
	}
	return out
}

// takesSettings reports whether tracegap made the runs of a result, and so could make them again with other settings.
func takesSettings(result drilldown.Result) bool {
	switch r := result.(type) {
	case *analyze.Analysis:
		return r.Rounds != nil
	case *analyze.Gap:
		return r.A.Rounds != nil && r.B.Rounds != nil
	}
	return false
}

func runSection(run *Run) *Section {
	a := run.source
	return &Section{
		Title: a.Name, Answer: runAnswer(a), Warnings: a.Warnings, Runs: []*Run{run},
		Findings: newFindings(a, a.Findings), WhatIf: runPredictions(a),
		Ledger: runLedger(a), Caller: runCaller(a), Sources: runSources(a), Latency: runLatency(a), Notes: a.Notes,
		Kernels: runKernels(a), Roofline: runRoofline(a), ops: runOps{a},
	}
}

func gapSection(g *analyze.Gap, a, b *Run) *Section {
	nameA, nameB := sideNames(g)
	s := &Section{
		Title: b.Name + " against " + a.Name, SideNames: []string{nameA, nameB}, Answer: gapAnswer(g), Runs: []*Run{a, b},
		Warnings: wording.OfGap(g.Warnings, g.A.Warnings, g.B.Warnings),
		Gap: &Gap{
			Verdict: string(g.Verdict), Unclear: g.Verdict == analyze.Unclear,
			Unfair: slices.ContainsFunc(g.Findings, func(f analyze.Finding) bool { return saysUnlike(f) && !f.Suspected }),
			Time:   g.Step.Wall, Percent: signedPercent(g.Step.Wall, g.A.Step.Wall), Interval: intervalOf(g, wall),
		},
		Findings: newFindings(g, g.Findings),
		Timers:   timerAudit(g), Ledger: gapLedger(g), Caller: gapCaller(g), Sources: gapSources(g), Via: via(g.Via), Latency: gapLatency(g), Notes: gapNotes(g),
		Kernels: gapKernels(g), ops: gapOps{g}, gap: g,
	}
	if g.Narrow != nil {
		s.Narrow = *g.Narrow
	}
	return s
}

func gapNotes(g *analyze.Gap) []string {
	a, b := sideNames(g)
	notes := wording.OfGap(g.Notes, g.A.Notes, g.B.Notes)
	if hasCopies(g.A) && hasCopies(g.B) {
		notes = append(notes, fmt.Sprintf("Counting those that overlap other work, a step's copies take %s in %s, and %s in %s.",
			describeCopies(g.A.Copies), a, describeCopies(g.B.Copies), b))
	}
	if g.A.Collectives != nil || g.B.Collectives != nil {
		notes = append(notes, fmt.Sprintf("In a step, %s's collectives take %s. %s's take %s.", a, describeCollectives(g.A.Collectives), b, describeCollectives(g.B.Collectives)))
	}
	if g.OutputsMatch != nil && *g.OutputsMatch {
		notes = append(notes, "Both ran the same model on the same input, and their outputs match.")
	}
	return notes
}

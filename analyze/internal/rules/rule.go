// Package rules is the last stage of the analysis. A ledger says where the time
// went; a rule says why, and what to try.
//
// Each [Rule] has a file of its own, with its documentation, thresholds, evidence,
// sentences and subject spans, and a line in list.go. engine.go applies them to a
// run or a gap, and knows no rule by name. docs/findings.md is generated from them.
package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/whatif"
)

// A Rule looks for one cause of slowness, or one fault in a measurement. It has
// exactly one of OfRun, OfGap and Slowdown.
type Rule struct {
	// ID names the rule in reports. Scripts rely on it, so it never changes.
	ID string
	// Doc is its section of the manual, in Markdown. It says when the rule fires.
	Doc string
	// Evidence is an empty value of the type that it returns, whose fields the manual lists.
	Evidence Evidence
	// Unfair is set when the rule is about the measurement, not about the program.
	Unfair bool

	// OfRun looks at one run. A gap repeats what it finds in either side.
	OfRun func(*sample.Summary) *Observation
	// OfGap looks at a comparison as a whole.
	OfGap func(*gap.Gap) *Observation
	// Slowdown looks for time that steps lose in one part of the ledger.
	Slowdown *Slowdown

	// Subject returns what a finding is about in one run, for a timeline to
	// highlight. It is nil, or returns nil, if that is no particular time.
	Subject func(run *sample.Summary, found Evidence) drilldown.Subject

	// BearsOnGap says whether a gap repeats what OfRun found in one of its sides.
	// twin is the same rule's finding in the other side, or nil. By default it does.
	BearsOnGap func(g *gap.Gap, own, twin *Finding) bool
	// InGap, if set, adds to what OfRun saw in one side what the other side shows. It
	// returns nil if the observation does not bear on the gap.
	InGap func(side gap.Side, own Observation) *Observation
	// InBoth, if set, joins what an Unfair rule's OfRun saw in A and in B into one observation about
	// the gap. It returns nil if the two are to be reported apart.
	InBoth func(a, b Observation) *Observation
	// AboutTimers is set when the rule explains what the programs' own timers
	// report, rather than the true latency. Its saving may therefore exceed the gap.
	AboutTimers bool
	// RestatesRow is set when the rule's Because says no more than which part of the ledger grew. A
	// headline then words that part with its time.
	RestatesRow bool
	// AboutStepCount is set for the rule that there are too few steps, which a headline says by itself.
	AboutStepCount bool
	// VoidsResult is set when a finding makes the whole figure meaningless, rather
	// than a part of it. Such findings come first.
	VoidsResult bool
	// ExcusesSlowdowns is set when a finding that is not merely suspected makes it
	// natural for one side to compute or copy more. No Slowdown.Against is then asked.
	ExcusesSlowdowns bool
	// Refines lists the more general rules that would claim the same time. What this
	// rule's finding saves is taken from theirs, which are dropped if little is left.
	Refines []*Rule
	// Remedy, if set, is the change that mends what the rule finds in one run. The finding's
	// saving is then that of a replay, where one is possible.
	Remedy whatif.Kind
}

// RestatedRows returns the names of the rows that a rule with RestatesRow is about, and otherwise nil.
func (r *Rule) RestatedRows() (names []string) {
	for row := range ledger.NumRows {
		if r.RestatesRow && r.Slowdown.Part.Includes(row) {
			names = append(names, row.Name())
		}
	}
	return names
}

// A Slowdown is a way of losing time. Its functions describe a slowdown however small it
// is, and the engine decides whether that is worth reporting. They leave
// Observation.Saves nil if all the time of Part is lost.
type Slowdown struct {
	// Part is the part of the ledger that the time is lost in. A gap reports the
	// slowdown only if this part moved.
	Part ledger.Quantity

	// InStep looks at one run's step, given the ledger of the steps in question.
	// It is nil for a slowdown that only shows against another run.
	InStep func(run *sample.Summary, step *ledger.Ledger) *Observation
	// MinShare is the share of a step from which one run's slowdown is reported. It
	// lies above what a healthy run spends in that way.
	MinShare float64
	// ExplainsTail is set for a slowdown that strikes only now and then. It is also
	// reported when it is most of what makes the slowest steps slow.
	ExplainsTail bool

	// Against, if set, takes the place of InStep in a gap. It looks at the slower side against the other.
	Against func(c *gap.Contrast, slower gap.Side) *Observation
	// NeverExcused is set when Against allows for a difference in the work itself, and
	// so is asked in spite of [Rule.ExcusesSlowdowns].
	NeverExcused bool
	// WithoutVerdict is set when Against is asked even if the gap has no verdict, since Part is measured
	// apart from the runtime's noise.
	WithoutVerdict bool
}

// An Observation is what a rule saw. A rule that saw nothing returns nil.
type Observation struct {
	Evidence Evidence
	// Saves is the most time that a remedy could save in a step, if that is known.
	Saves *model.Time
	// Suspected is set when the evidence fits the cause, but does not prove it.
	Suspected bool
}

// Evidence holds the values that a finding rests on. It is a struct whose JSON
// form is the finding's "evidence", so the names of its members never change.
// A field whose name does not say enough has a doc tag, which the manual shows.
type Evidence interface {
	// Explain puts the values into words, with a remedy in the audience's own terms.
	Explain(who runtimes.Audience) Explanation
}

// An Explanation is a finding in words.
type Explanation struct {
	Saw, Cause, Try string // whole sentences: the observation, its likely cause, and the remedy
	// Because is the cause in a few words, for a report's headline. If the finding is
	// about one run, they follow "its". It is empty if the finding explains no time.
	Because string
	// Lead is set if the finding matters more than the verdict, so that a report opens with it. It is
	// a whole sentence or, if the finding is about one run, the words that follow "its", with no full stop.
	Lead string
	// NamedLead is set beside a Lead that speaks of A and B, and is the same with other names for
	// them. NamedBrief is the same, short enough to leave room in a headline.
	NamedLead, NamedBrief func(a, b string) string
	// Where is set if the finding names lines of the program, which a report's answer then gives whatever
	// else it says. It is the words that follow "its", with no full stop.
	Where string
	// Brief is Where for the first of those lines alone, and BriefTime is their time in the typical step, or 0.
	Brief     string
	BriefTime model.Time
	// Fixes lists settings that may mend it, the likeliest first. In a gap, they are for the finding's side or else for the slower one.
	Fixes runtimes.Fixes
}

// A Finding is an observation that is worth reporting.
type Finding struct {
	Rule *Rule
	Observation
	Explanation
	// Side is "A" or "B" if the finding is about one side of a gap.
	Side string
	// Fix is the first of the Fixes that its run can take and does not have yet, or nil.
	Fix runnerspec.Settings
	// Replayed is set when Saves is a replay's prediction, and not an upper bound.
	Replayed bool

	// shared is set when a more specific finding has taken a part of its saving.
	shared bool
}

// SubjectIn returns what the finding is about in one run, or nil.
func (f *Finding) SubjectIn(run *sample.Summary) drilldown.Subject {
	if f.Rule.Subject == nil {
		return nil
	}
	return f.Rule.Subject(run, f.Evidence)
}

// allOf is the Subject of a rule that is about all the time in a part of the ledger.
func allOf(part ledger.Quantity) func(*sample.Summary, Evidence) drilldown.Subject {
	return func(*sample.Summary, Evidence) drilldown.Subject {
		return func(row string, _ *model.Label) bool { return part.IncludesName(row) }
	}
}

// maxOpsNamed is how many ops a finding names.
const maxOpsNamed = 3

// percent writes a share as the manual does, such as "5%".
func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// largestFirst returns the names that some amounts are kept under, that of the largest first.
func largestFirst[T cmp.Ordered](amounts map[string]T) []string {
	return slices.SortedFunc(maps.Keys(amounts), func(a, b string) int { return cmp.Or(cmp.Compare(amounts[b], amounts[a]), cmp.Compare(a, b)) })
}

// perStep writes how often something happens in a mean step, with a decimal only if it needs one.
func perStep(count float64) string { return strconv.FormatFloat(math.Round(10*count)/10, 'f', -1, 64) }

// tracedSteps returns the steps of a run that have spans.
func tracedSteps(run *sample.Summary) []*ledger.Step {
	if run.TimesCalls() {
		return run.Traced
	}
	return run.Steps
}

// onOneClock reports whether the starts of all of a run's steps can be compared.
func onOneClock(run *sample.Summary) bool {
	return !run.TimesCalls() && len(run.Timelines) == 1 && !run.DurationsOnly
}

// isSettingUp reports whether a run's typical step spends a quarter of its time on set-up. Its
// kernels and waits are then largely those of compiling and tuning, and not the model's.
func isSettingUp(run *sample.Summary) bool {
	return 4*run.Typical()[ledger.HostSetup] > run.Typical().Wall()
}

// anyLabel reports whether any of a run's labels matches.
func anyLabel(run *sample.Summary, match func(model.Label) bool) bool {
	return slices.ContainsFunc(run.Timelines, func(t *model.Timeline) bool { return slices.ContainsFunc(t.Labels, match) })
}

// hasLoss reports whether a run's reader counted the loss with a name.
func hasLoss(run *sample.Summary, name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(run.Losses)), func(l model.Loss) bool { return l.Name == name })
}

func usesROCm(run *sample.Summary) bool {
	return runtimes.IsROCm(run.GPUName) || anyLabel(run, func(l model.Label) bool { return runtimes.IsROCm(l.Name) })
}

package drilldown

import (
	"iter"

	"github.com/tracegap/tracegap/internal/model"
)

// An AccountedStep is one step of a run with its own ledger.
type AccountedStep struct {
	// Number is the step's place in its run, from 0. Steps of a trace that were set aside keep their numbers.
	Number int
	Kind   string
	// Used is set if the step is of the kind that reports show, and Typical if it is also averaged into the typical step.
	Used, Typical bool
	Start, End    model.Time
	// Rows holds the rows that have time. They add up to End less Start.
	Rows []RowTime

	// Timeline is the index of the step's timeline in Run.Timelines, and Work yields the
	// step's own spans. For a call that was timed with tracing off, they are -1 and nil.
	Timeline int
	Work     iter.Seq[*model.Span]
	// Labels and Issuers are those that the spans of Work refer to.
	Labels  []model.Label
	Issuers model.Issuers
}

// A RowTime is the time in one row of a ledger. Unresolved time has "unresolved" as both names.
type RowTime struct {
	Bucket, Row string
	Time        model.Time
}

// A StepSource is a RunSource that also gives the ledger of each step.
type StepSource interface {
	AccountedSteps() iter.Seq[AccountedStep]
}

// StepsOf yields the steps of an analysis that were not set aside, in the order they
// ran. It yields none for a result that the analysis did not make.
func StepsOf(analysis interface{ attachedRun() RunSource }) iter.Seq[AccountedStep] {
	if source, ok := analysis.attachedRun().(StepSource); ok {
		return source.AccountedSteps()
	}
	return func(func(AccountedStep) bool) {}
}

// A ListedStep is a step of a run with its own ledger, whether or not the run's figures count it.
type ListedStep struct {
	Step
	// Kind is empty if the step is SetAside, as warm-up is.
	Kind     string
	SetAside bool
	// Used is set if the step is of the kind that reports show. Typical and Tail are set
	// if it is also averaged into the typical step, or into the slowest tenth.
	Used, Typical, Tail bool
	// Rows holds the rows that have time. They add up to End less Start.
	Rows []RowTime
}

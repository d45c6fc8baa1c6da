package drilldown

import "github.com/tracegap/tracegap/internal/model"

// An attachment carries a source of details inside one of package analyze's public
// structs, without adding to their API. The struct embeds it under an unexported
// name, and so gains an unexported method that only this package can call.
//
// A source works its details out when asked, since only the HTML report and the
// exports need them. It must be plain data, with no function or cache in it, so that
// two results of the same input are equal under reflect.DeepEqual.

// A RunAttachment carries what lies behind one analysis.
type RunAttachment struct{ source RunSource }

// A RunSource describes the steps and spans of a run.
type RunSource interface{ Describe() *Run }

// AttachRun returns an attachment of source.
func AttachRun(source RunSource) RunAttachment { return RunAttachment{source} }

func (a RunAttachment) attachedRun() RunSource { return a.source }

// RunOf describes the run behind an analysis, afresh on each call. It returns nil for
// a result that the analysis did not make, such as one decoded from JSON.
func RunOf(analysis interface{ attachedRun() RunSource }) *Run {
	if source := analysis.attachedRun(); source != nil {
		return source.Describe()
	}
	return nil
}

// A FindingsAttachment carries what lies behind the findings of an analysis or a gap.
type FindingsAttachment struct{ source FindingSource }

// A FindingSource describes a finding, given its ID and its side, which is "A", "B" or empty.
type FindingSource interface {
	Describe(id, side string) Finding
}

// A Finding is what a report needs to know of a finding beyond its public fields.
type Finding struct {
	// SubjectIn returns its Subject in a run of the report, by index: the only run, or
	// A and then B. That is nil if the finding is about no particular time.
	SubjectIn func(run int) Subject
	// Lead is set if the report is to open with the finding. It is a whole sentence or,
	// if the finding is about one run, the words that follow "its".
	Lead string
	// Where is set if the finding names lines of the program. It is the words that follow "its".
	Where string
	// Brief is Where for the first of those lines alone, and BriefTime is their time in the typical step, or 0.
	Brief     string
	BriefTime model.Time
	// NamedLead, if set, is Lead with the given names for A and B. NamedBrief is the same, but shorter.
	NamedLead, NamedBrief func(a, b string) string
	// Restates is set if its cause only says that a part of the ledger grew. It lists that part's rows.
	Restates []string
	// AboutStepCount is set if it says that there are too few steps.
	AboutStepCount bool
}

// AttachFindings returns an attachment of source.
func AttachFindings(source FindingSource) FindingsAttachment { return FindingsAttachment{source} }

func (a FindingsAttachment) attachedFindings() FindingSource { return a.source }

// A Result is an analysis or a gap.
type Result interface{ attachedFindings() FindingSource }

// FindingOf describes one of a result's findings. It returns the zero Finding for a
// result that the analysis did not make.
func FindingOf(result Result, id, side string) Finding {
	if source := result.attachedFindings(); source != nil {
		return source.Describe(id, side)
	}
	return Finding{}
}

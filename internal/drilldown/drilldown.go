// Package drilldown describes the steps and spans behind an analysis's figures.
// Package analyze attaches them to its results, and package report draws
// timelines and exports from them. They are no part of the public API.
package drilldown

import (
	"cmp"
	"iter"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/opmatch"
)

// A Run is what lies behind one analysis.
type Run struct {
	Name          string // what reports call the run
	Path          string // the path that the trace was opened by
	Rank, GPUName string // as the trace itself gives them
	JobSize       int    // the number of ranks in its job, or 0 if the trace does not say
	Losses        model.Losses
	Ops           *opmatch.Catalog

	model.Coverage // of the timelines that were used

	// StepsAreCalls is set when the steps are calls that were timed with tracing
	// off. Each timeline is then one further call, traced to explain them.
	StepsAreCalls bool
	// WallIsGiven is set when the typical step's wall time is the user's own figure.
	WallIsGiven bool

	// Steps are those that were used, in the order they ran.
	Steps []Step
	// Timelines are in the order they ran.
	Timelines []*Timeline
	// Explaining are the steps whose spans lie behind the typical ledger, the shortest first.
	Explaining []Step
	// Traced are the calls that were traced, in the order they ran. It is empty unless StepsAreCalls.
	Traced []Step
	// EveryStep lists all the steps of a trace, or the timed calls, in the order they ran.
	EveryStep func() []ListedStep

	// RowOfKind names the row of the ledger that each kind of span goes to in this
	// run. The name is empty if the kind takes no time, or only unresolved time.
	RowOfKind [model.NumKinds]string
}

// A Timeline is a timeline as it was analysed, cut into steps.
type Timeline struct {
	*model.Timeline
	// AsRead is the same timeline before any option changed its spans.
	AsRead *model.Timeline
	// Steps has all of its steps, even those that were set aside. If they overlap,
	// each has another Timeline than this, with only its own spans, and this has no Pieces.
	Steps []Step

	// Pieces cuts [start, end) into the ledger's pieces, in order and without gaps.
	// Each call passes over the timeline from its start, so prefer PiecesOf to many calls.
	Pieces func(start, end model.Time) iter.Seq[Piece]
}

// A Step is the time [Start, End) of a timeline. An untraced call has no Timeline.
type Step struct {
	Timeline   *Timeline
	Start, End model.Time
	Round      int
}

// A Piece is a stretch of time that goes to one row of the ledger.
type Piece struct {
	Start, End model.Time
	Bucket     model.Bucket  // model.NumBuckets if the time is unresolved
	Row        string        // such as "memcpy.h2d"; empty if the time is unresolved
	Label      model.LabelID // of the span that has the time, or 0
}

// RowName returns the name that reports give a row, which is "unresolved" for the empty one.
func RowName(row string) string { return cmp.Or(row, "unresolved") }

// PiecesOf yields the pieces of some of t's steps, which must be in order of
// time, each with the index of its step. It passes over the timeline once.
func (t *Timeline) PiecesOf(steps []Step) iter.Seq2[int, Piece] {
	return func(yield func(int, Piece) bool) {
		if len(steps) == 0 {
			return
		}
		i := 0
		for p := range t.Pieces(steps[0].Start, steps[len(steps)-1].End) {
			for ; i < len(steps) && steps[i].Start < p.End; i++ {
				part := p
				part.Start, part.End = max(p.Start, steps[i].Start), min(p.End, steps[i].End)
				if part.Start < part.End && !yield(i, part) {
					return
				}
				if steps[i].End > p.End {
					break
				}
			}
		}
	}
}

// A Subject picks out the spans and pieces that a finding is about, by their
// row of the ledger and their label.
type Subject func(row string, label *model.Label) bool

package rules

import (
	"fmt"

	"github.com/tracegap/tracegap/analyze/internal/gap"
	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/internal/units"
)

// minCopyRatio is how many times as much one side must copy. Two steps of one run differ by less.
const minCopyRatio = 1.2

var extraCopies = Rule{
	ID:          "extra-copies",
	Doc:         fmt.Sprintf("The slower side makes over %s more copies than the other, or moves that many more bytes.", percent(minCopyRatio-1)),
	Evidence:    extraCopiesEvidence{},
	RestatesRow: true,
	Slowdown:    &Slowdown{Part: ledger.OfBucket(model.Memcpy), Against: findExtraCopies},
	Subject:     allOf(ledger.OfBucket(model.Memcpy)),
	Refines:     []*Rule{&transferBound},
}

type extraCopiesEvidence struct {
	Copies      float64 `json:"copies"`
	OtherCopies float64 `json:"other_side_copies"`
	// The bytes are nil unless both tracers give the sizes of copies.
	Bytes      *int64 `json:"bytes,omitzero"`
	OtherBytes *int64 `json:"other_side_bytes,omitzero"`
}

func findExtraCopies(_ *gap.Contrast, slower gap.Side) *Observation {
	if !ownsAllOps(slower.Other) { // Its copies may be among the work that has no owner.
		return nil
	}
	if slower.Other.Basis[model.Memcpy] == model.Unrecorded { // Its copies were not counted, which is not to say that it needs none.
		return nil
	}
	own, other := slower.This.Profile.Tally(sample.IsCopy), slower.Other.Profile.Tally(sample.IsCopy)
	sized := own.Bytes > 0 && (other.Bytes > 0 || other.Calls == 0)
	if own.Calls <= minCopyRatio*other.Calls && (!sized || own.Bytes <= minCopyRatio*other.Bytes) {
		return nil
	}
	e := extraCopiesEvidence{Copies: own.Calls, OtherCopies: other.Calls}
	if sized {
		e.Bytes, e.OtherBytes = new(int64(own.Bytes)), new(int64(other.Bytes))
	}
	return &Observation{Evidence: e}
}

func (e extraCopiesEvidence) Explain(runtimes.Audience) Explanation {
	saw := fmt.Sprintf("A step's copies number %.0f, against the other side's %.0f.", e.Copies, e.OtherCopies)
	if e.Bytes != nil {
		saw += fmt.Sprintf(" They move %s, against %s.", units.Bytes(*e.Bytes), units.Bytes(*e.OtherBytes))
	}
	return Explanation{
		Saw:     saw,
		Cause:   "It feeds or fetches tensors that the other side keeps on the GPU, or moves them in a wider type.",
		Try:     "Keep constants and intermediate results on the GPU, and fetch only the outputs that you need.",
		Because: "steps copy more",
	}
}

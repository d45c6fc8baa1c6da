package tracks

import (
	"slices"

	"github.com/tracegap/tracegap/internal/detail"
	"github.com/tracegap/tracegap/internal/model"
)

// A sheet is one timeline, and its place on the export's clock.
type sheet struct {
	*detail.Sheet
	anchor, end model.Time // on its own clock: where its first step in use starts, and where it ends
	offset      model.Time
}

// pauseShare is the part of a timeline's length that is left empty after it.
const pauseShare = 10

// align lays each run's timelines one after another. The runs' first timelines
// in use go together, as do the next and so on, with their first steps in use
// starting at one instant.
func align(runs []*run) {
	firsts, before, after := make([]int, len(runs)), 0, 0
	for i, r := range runs {
		firsts[i] = r.measure()
		before, after = max(before, firsts[i]), max(after, len(r.sheets)-firsts[i])
	}
	var now model.Time
	for slot := -before; slot < after; slot++ {
		var together []*sheet
		var lead, rest model.Time
		for i, r := range runs {
			if k := firsts[i] + slot; k >= 0 && k < len(r.sheets) {
				sh := r.sheets[k]
				together, lead, rest = append(together, sh), max(lead, sh.anchor), max(rest, sh.end-sh.anchor)
			}
		}
		for _, sh := range together {
			sh.offset = now + lead - sh.anchor
		}
		now += lead + rest + (lead+rest)/pauseShare + 1
	}
}

// measure fills in r.sheets, and returns the index of the first with a step in use.
func (r *run) measure() (first int) {
	for i, s := range r.Sheets {
		sh := &sheet{Sheet: s}
		// A bundle's steps are its iterations, so only a bare trace's spans are
		// written as they were read, to be cut up again under other options.
		if r.Capture == nil {
			asRead := *s
			asRead.Timeline = r.Timelines[i]
			sh.Sheet = &asRead
		}
		for i := range sh.Spans {
			sh.end = max(sh.end, sh.Spans[i].End)
		}
		if k := slices.IndexFunc(s.Steps, r.uses); k >= 0 {
			sh.anchor = s.Steps[k].Start
		} else if first == i {
			first++
		}
		r.sheets = append(r.sheets, sh)
	}
	return first
}

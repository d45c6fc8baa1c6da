package detail

import (
	"cmp"
	"iter"
)

// Row names the row of the ledger that p goes to.
func (p Piece) Row() string { return cmp.Or(p.Detail, "unresolved") }

// PiecesOf yields the pieces of steps, each with its step's index, in one pass
// over the sheet. The steps are some of the sheet's, in order of time.
func (sh *Sheet) PiecesOf(steps []Step) iter.Seq2[int, Piece] {
	return func(yield func(int, Piece) bool) {
		if len(steps) == 0 {
			return
		}
		i := 0
		for p := range sh.Pieces(steps[0].Start, steps[len(steps)-1].End) {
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

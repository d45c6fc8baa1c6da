package htmltimeline

import (
	"encoding/binary"
	"encoding/json"

	"github.com/tracegap/tracegap/internal/model"
)

// A Track is a list of blocks in order of start. Merged blocks of different rows overlap.
type Track []Block

// A Block is a span or a piece of the ledger, as far as it lies in the step, or several that were merged.
type Block struct {
	Start, Length model.Time
	Class         int // an index into Set.Classes
	// Count is 0 unless the block is merged. It then stands for so many spans, which take Busy in all.
	Count int
	Busy  model.Time
	// Before and After are how far a span reaches beyond the start and the end of the step.
	Before, After model.Time
}

// These flags share a number with a block's class, and say which of its other fields follow.
const (
	isMerged = 1
	isCut    = 2
	numFlags = 4
)

// MarshalJSON writes the blocks as varints in base64, which takes a third of the room of
// a list of numbers. Each start counts from the last, to keep it small.
func (t Track) MarshalJSON() ([]byte, error) {
	data, last := []byte{}, model.Time(0)
	for _, b := range t {
		flags, more := 0, []model.Time(nil)
		if b.Count > 0 {
			flags, more = isMerged, []model.Time{model.Time(b.Count), b.Busy}
		} else if b.Before > 0 || b.After > 0 {
			flags, more = isCut, []model.Time{b.Before, b.After}
		}
		data = appendVarints(data, b.Start-last, b.Length, model.Time(b.Class*numFlags+flags))
		data, last = appendVarints(data, more...), b.Start
	}
	return json.Marshal(data)
}

// appendVarints adds numbers, none of which may be negative.
func appendVarints(data []byte, numbers ...model.Time) []byte {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, uint64(n))
	}
	return data
}

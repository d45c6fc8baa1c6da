package htmltimeline

import (
	"encoding/json"

	"github.com/tracegap/tracegap/internal/drilldown"
)

// A Set is the steps of one run that a page can draw, with the classes that they share.
type Set struct {
	Timelines []*Timeline `json:"timelines"`
	Classes   []Class     `json:"classes"`

	indexes map[Class]int
	size    int // about how many bytes it takes in a page
}

const (
	// captionBytes is the room that is kept for what a page says of each step.
	captionBytes = 250
	// Packing a step passes over all that came before it. So a long trace gets fewer steps: as
	// many as maxSpansPassed allows, which takes about half a second, but at least minSteps.
	maxSpansPassed = 100_000_000
	minSteps       = 12
)

// Pack lays out the first of the wanted steps, and as many of the next as fit. The first
// may take half of the room and each other a quarter, unless there is only one.
func Pack(run *drilldown.Run, wanted []drilldown.Step, limits Limits) *Set {
	set := &Set{Classes: []Class{}, indexes: map[Class]int{}}
	passed, largest := 0, 0
	for i, step := range wanted {
		own := limits
		if i > 0 {
			own.Bytes /= 4
		} else if len(wanted) > 1 {
			own.Bytes /= 2
		}
		if passed += len(step.Timeline.Spans); i > 0 && set.size+min(largest, own.Bytes) > limits.Bytes || i >= minSteps && passed > maxSpansPassed {
			break
		}
		t := set.pack(run, step, own)
		size := sizeOf(t) + captionBytes
		set.Timelines, set.size, largest = append(set.Timelines, t), set.size+size, max(largest, size)
	}
	return set
}

func sizeOf(value any) int {
	data, _ := json.Marshal(value) // Numbers and strings cannot fail.
	return len(data)
}

// indexOf returns the index of a class, which it adds if it is new.
func (set *Set) indexOf(c Class) int {
	index, ok := set.indexes[c]
	if !ok {
		index, set.Classes = len(set.Classes), append(set.Classes, c)
		set.indexes[c], set.size = index, set.size+sizeOf(c)
	}
	return index
}

// Find returns the indexes of the classes that subject picks.
func (set *Set) Find(subject drilldown.Subject) (found []int) {
	for i, c := range set.Classes {
		if subject(c.Row, &c.Label) {
			found = append(found, i)
		}
	}
	return found
}

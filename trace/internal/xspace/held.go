package xspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
)

// hostEvents holds events without pointers, so that the collector skips them.
type hostEvents struct {
	likenesses []likeness
	numbers    map[likeness]int
	blocks     [][]hostEvent // which grow without being copied
}

type hostEvent struct {
	start, end  model.Time
	correlation int64
	like        int // an index into likenesses
}

const blockEvents = 1 << 15

func (h *hostEvents) add(e *event) {
	n, ok := h.numbers[e.likeness()]
	if !ok {
		n, h.likenesses = len(h.likenesses), append(h.likenesses, e.likeness())
		h.numbers = put(h.numbers, e.likeness(), n)
	}
	if len(h.blocks) == 0 || len(h.blocks[len(h.blocks)-1]) == blockEvents {
		h.blocks = append(h.blocks, make([]hostEvent, 0, min(len(h.blocks), 1)*blockEvents))
	}
	last := &h.blocks[len(h.blocks)-1]
	*last = append(*last, hostEvent{e.start, e.end, e.correlation, n})
}

// sorted gives up the events, each before those inside it.
func (h *hostEvents) sorted() []hostEvent {
	events := slices.Concat(h.blocks...)
	h.blocks = nil
	slices.SortFunc(events, func(a, b hostEvent) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), strings.Compare(h.likenesses[b.like].name, h.likenesses[a.like].name))
	})
	return events
}

func (h *hostEvents) event(e hostEvent) event {
	l := h.likenesses[e.like]
	return event{l.traits, l.line, e.start, e.end, e.correlation}
}

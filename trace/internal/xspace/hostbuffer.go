package xspace

import (
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
	"github.com/tracegap/tracegap/trace/internal/names"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// A hostBuffer stores the host's events until all have been read. It stores each in the form
// of a span, because those pack small and sort fast.
type hostBuffer struct {
	keys    []eventKey
	indexes repeat.Map[eventKey, int32] // the index of each entry in keys
	added   model.SpanBuffer
	sorted  []model.Span // what was added, once sort has been called
	wideIDs []int64      // the correlation IDs that do not fit in a span's Link
}

// A hostEvent is an event with indexes in place of its pointers. It has at most four fields, so
// that the compiler keeps it in registers.
type hostEvent struct {
	start, end  model.Time
	correlation int64
	eventIndexes
}

type eventIndexes struct {
	handoff int32
	key     int32 // an index into hostBuffer.keys
}

func (h *hostBuffer) add(e *event) {
	key, ok := h.indexes.Get(e.eventKey())
	if !ok {
		key, h.keys = int32(len(h.keys)), append(h.keys, e.eventKey())
		h.indexes.Put(e.eventKey(), key)
	}
	// The key, handoff and correlation ID go in a span's Label, Lane and Link.
	link, role := model.LinkID(e.correlation), uint8(0)
	if int64(link) != e.correlation {
		link, role, h.wideIDs = model.LinkID(len(h.wideIDs)), wideID, append(h.wideIDs, e.correlation)
	}
	h.added.Add(model.Span{Start: e.start, End: e.end, Label: model.LabelID(key), Lane: model.LaneID(e.handoff), Link: link, Role: role})
}

// wideID is the Role of a stored event whose Link is an index into wideIDs.
const wideID = 1

func (h *hostBuffer) unpack(s *model.Span) hostEvent {
	e := hostEvent{s.Start, s.End, int64(s.Link), eventIndexes{handoff: int32(s.Lane), key: int32(s.Label)}}
	if s.Role == wideID {
		e.correlation = h.wideIDs[s.Link]
	}
	return e
}

// sort puts the events in order of start, each before those inside it. None may be added afterwards.
func (h *hostBuffer) sort() {
	h.sorted = h.added.Sorted(func(a, b model.Span) int {
		nameA, nameB := h.keys[a.Label].name, h.keys[b.Label].name
		// A stretch of the executor comes before an op that fills it.
		if (nameA == executorSpan) != (nameB == executorSpan) {
			if nameA == executorSpan {
				return -1
			}
			return 1
		}
		return strings.Compare(nameB, nameA)
	})
}

// events yields the sorted events with their indexes.
func (h *hostBuffer) events(yield func(int, hostEvent) bool) {
	for i := range h.sorted {
		if !yield(i, h.unpack(&h.sorted[i])) {
			return
		}
	}
}

// clear empties the buffer, and gives up its memory at once.
func (h *hostBuffer) clear() {
	pages.Release(h.sorted)
	*h = hostBuffer{}
}

// restore sets e to the full form of a stored event.
func (h *hostBuffer) restore(e *event, stored hostEvent) {
	k := &h.keys[stored.key]
	e.attributes, e.line, e.start, e.end, e.correlation, e.handoff = k.attributes, k.line, stored.start, stored.end, stored.correlation, stored.handoff
}

// has reports whether any event has one of the names.
func (h *hostBuffer) has(set names.Set) bool {
	return slices.ContainsFunc(h.keys, func(k eventKey) bool { return set.Has(k.name) })
}

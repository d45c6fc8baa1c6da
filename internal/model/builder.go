package model

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/lists"
)

// ErrNoSpans is returned for a well-formed trace that records no work.
var ErrNoSpans = errors.New("the trace holds no timed events")

// A Builder collects the spans of one Timeline, in any order.
type Builder struct {
	// Timeline is the result so far. A reader sets its Coverage. A reader whose spans are
	// sorted already may put them in Spans, in place of calling Add.
	Timeline
	Losses Losses
	// TimesChecked tells Finish not to look for implausible times, because the reader has
	// called Losses.DropImplausible itself or has made up the start times.
	TimesChecked bool

	added SpanBuffer
	// labels has each label's ID under its hash or, if that is taken, the next free number.
	// The hash is the key so that a growing map need not hash the strings again.
	labels map[uint64]LabelID
	lanes  map[Lane]LaneID
	recent [2]LaneID // the last lanes that were looked up, which save most uses of the map
	links  LinkID    // the last link that was handed out
}

// NewBuilder returns an empty Builder that counts what it drops in losses.
func NewBuilder(losses Losses) *Builder {
	return &Builder{
		Timeline: Timeline{Labels: []Label{{}}},
		Losses:   losses,
		labels:   map[uint64]LabelID{maphash.Comparable(labelSeed, Label{}): 0},
		lanes:    map[Lane]LaneID{},
	}
}

// Label returns the ID of l, and adds l to the timeline if it is new. It copies the
// strings, so they may point into a buffer that is reused. An implausible count of bytes
// or FLOPs is cleared, and counted as lost on each call.
func (b *Builder) Label(l Label) LabelID {
	b.Losses.dropImplausibleAmounts(&l)
	id, isNew := b.intern(l)
	if own := &b.Labels[id]; isNew {
		own.Name, own.Inputs, own.Group = strings.Clone(l.Name), strings.Clone(l.Inputs), strings.Clone(l.Group)
		own.Op = cloneOr(l.Op, own.Name)
		own.Type = cloneOr(l.Type, own.Op)
	}
	return id
}

// cloneOr returns a copy of text, which is existing if the two are equal.
func cloneOr(text, existing string) string {
	if text == existing {
		return existing
	}
	return strings.Clone(text)
}

// WithOp returns the ID of the label that is like one, but has the op and op type of another.
func (b *Builder) WithOp(like, opOf LabelID) LabelID {
	l := b.Labels[like]
	l.Op, l.Type = b.Labels[opOf].Op, b.Labels[opOf].Type
	id, _ := b.intern(l)
	return id
}

var labelSeed = maphash.MakeSeed()

// intern returns the ID of l, and adds l as it is if it is new.
func (b *Builder) intern(l Label) (_ LabelID, isNew bool) {
	key := maphash.Comparable(labelSeed, l)
	for id, taken := b.labels[key]; taken; id, taken = b.labels[key] {
		if b.Labels[id] == l {
			return id, false
		}
		key++
	}
	id := LabelID(len(b.Labels))
	if len(b.Labels) == cap(b.Labels) { // Labels are large, so append's small steps would copy too much.
		b.Labels = slices.Grow(b.Labels, len(b.Labels))
	}
	b.Labels, b.labels[key] = append(b.Labels, l), id
	return id, true
}

// Lane returns the ID of l, and adds l to the timeline if it is new. It copies the name.
func (b *Builder) Lane(l Lane) LaneID {
	for _, id := range b.recent {
		if int(id) < len(b.Lanes) && b.Lanes[id] == l {
			return id
		}
	}
	id, ok := b.lanes[l]
	if !ok {
		l.Name = strings.Clone(l.Name)
		id = LaneID(len(b.Lanes))
		b.Lanes = append(b.Lanes, l)
		b.lanes[l] = id
	}
	b.recent = [2]LaneID{id, b.recent[0]}
	return id
}

// NewLink returns a LinkID that it has not returned before.
func (b *Builder) NewLink() LinkID {
	b.links++
	return b.links
}

// Add adds s, or counts it as lost if [Losses.Admit] refuses its times.
func (b *Builder) Add(s Span) {
	if b.Losses.Admit(s.Start, s.End) {
		b.added.Add(s)
	}
}

// Finish sorts the spans, drops those with implausible times, and shifts the rest so
// that the first starts at zero. It returns ErrNoSpans if none is left. The Builder must
// not be used afterwards.
func (b *Builder) Finish() (*Timeline, error) {
	t := b.Timeline
	if t.Spans = merge(t.Spans, b.added.Sorted(t.compare)); len(t.Spans) == 0 {
		return nil, ErrNoSpans
	}
	if len(b.Spans) > 0 {
		sortTies(t.Spans, t.compare)
	}

	if !b.TimesChecked {
		if t.Spans = b.Losses.DropImplausible(t.Spans, nil); len(t.Spans) == 0 {
			return nil, ErrNoSpans
		}
	}

	origin := t.Spans[0].Start
	t.Origin = cmp.Or(t.Origin, origin)
	lists.ForParts(t.Spans, MinSpansPerWorker, func(part []Span) {
		for i := range part {
			s := &part[i]
			s.Start, s.End, s.Role = s.Start-origin, s.End-origin, 0
		}
	})
	return &t, nil
}

// merge merges two lists that are in order of Start. It reuses the memory of the first.
func merge(spans, more []Span) []Span {
	if len(spans) == 0 {
		return more
	}
	i := len(spans) - 1
	spans = append(spans, more...)
	for j, s := range slices.Backward(more) {
		for ; i >= 0 && spans[i].Start > s.Start; i-- {
			spans[i+j+1] = spans[i]
		}
		spans[i+j+1] = s
	}
	return spans
}

// FinishInto finishes the timeline, and appends it to run.
func (b *Builder) FinishInto(run *Run) error {
	t, err := b.Finish()
	if err == nil {
		run.Timelines = append(run.Timelines, t)
	}
	return err
}

// compare orders spans that have equal times. It compares their labels and lanes by
// content, because the IDs depend on the order of the file.
func (t *Timeline) compare(a, b Span) int {
	if a.Kind != b.Kind {
		return cmp.Compare(a.Kind, b.Kind)
	}
	x, y := &t.Labels[a.Label], &t.Labels[b.Label]
	return cmp.Or(
		strings.Compare(x.Op, y.Op), strings.Compare(x.Name, y.Name), strings.Compare(x.Type, y.Type),
		cmp.Compare(x.Bytes, y.Bytes), strings.Compare(t.Lanes[a.Lane].Name, t.Lanes[b.Lane].Name))
}

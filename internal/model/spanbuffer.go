package model

import (
	"math"

	"github.com/tracegap/tracegap/internal/pages"
)

// chunkSize is the most spans in one chunk of a SpanBuffer. The first chunks are
// smaller, so that a small trace takes little memory.
const chunkSize = 16 << 10

// A SpanBuffer collects spans while their final number is unknown, and then sorts them.
//
// It stores them packed in a list of chunks, so they are never copied as a growing slice
// would be. The zero SpanBuffer is empty.
type SpanBuffer struct {
	chunks  []chunk
	count   int
	samples []Time // the start of every binSize-th span, which Sorted uses to bound its bins
}

// A chunk holds packed spans, and can be unpacked without the other chunks. It is never empty.
type chunk struct {
	packed []packedSpan
	large  []Span // the spans that do not fit in a packedSpan
}

// A packedSpan holds in 24 bytes a span that lasts under 4.29 s, and whose label and lane are at most maxPackedID.
type packedSpan struct {
	start     Time
	length    uint32 // or isLarge
	link      LinkID
	labelKind uint32 // the label, with the kind in the lowest byte
	laneRole  uint32 // the lane, with the role in the lowest byte
}

const (
	// isLarge is the length of a packedSpan that stands for one of its chunk's large spans. Its link is the index.
	isLarge = math.MaxUint32
	// maxPackedID is the largest label or lane that leaves a byte free.
	maxPackedID = 1<<24 - 1
)

// Len returns the number of spans.
func (buf *SpanBuffer) Len() int { return buf.count }

// Add appends s.
func (buf *SpanBuffer) Add(s Span) {
	n := len(buf.chunks) - 1
	if n < 0 || len(buf.chunks[n].packed) == cap(buf.chunks[n].packed) {
		buf.chunks, n = append(buf.chunks, chunk{packed: make([]packedSpan, 0, min(chunkSize, 256+buf.count))}), n+1
	}
	c, length := &buf.chunks[n], uint64(s.End-s.Start)
	c.packed = c.packed[:len(c.packed)+1]
	p := &c.packed[len(c.packed)-1]
	if p.start = s.Start; length < isLarge && uint32(s.Label)|uint32(s.Lane) <= maxPackedID {
		p.length, p.link = uint32(length), s.Link
		p.labelKind, p.laneRole = uint32(s.Label)<<8|uint32(s.Kind), uint32(s.Lane)<<8|uint32(s.Role)
	} else {
		p.length, p.link, c.large = isLarge, LinkID(len(c.large)), append(c.large, s)
	}
	if buf.count++; buf.count%binSize == 0 {
		buf.samples = append(buf.samples, s.Start)
	}
}

// All yields the spans in the order in which they were added. It reuses the Span.
func (buf *SpanBuffer) All(yield func(*Span) bool) {
	var s Span
	for _, c := range buf.chunks {
		for i := range c.packed {
			if c.unpack(&c.packed[i], &s); !yield(&s) {
				return
			}
		}
	}
}

// Clear empties the buffer, and gives up its memory at once.
func (buf *SpanBuffer) Clear() {
	for _, c := range buf.chunks {
		c.release()
	}
	*buf = SpanBuffer{}
}

func (c *chunk) release() {
	pages.Release(c.packed[:cap(c.packed)])
	pages.Release(c.large)
}

// unpack sets s to the span that p stands for.
func (c *chunk) unpack(p *packedSpan, s *Span) {
	if p.length == isLarge {
		*s = c.large[p.link]
		return
	}
	s.Start, s.End, s.Link = p.start, p.start+Time(p.length), p.link
	s.Label, s.Kind, s.Lane, s.Role = LabelID(p.labelKind>>8), Kind(p.labelKind), LaneID(p.laneRole>>8), uint8(p.laneRole)
}

package model

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/tracegap/tracegap/internal/pages"
)

const (
	// chunkSize is the most bytes in one chunk of a SpanBuffer. The first chunks are
	// smaller, so that a small trace takes little memory.
	chunkSize = 256 << 10
	// A packed span is a header and five numbers, which take at most 44 bytes. Masking an
	// offset into those changes nothing, but shows the compiler that eight bytes follow
	// within maxPacked, which saves its checks.
	offsetMask = 63
	maxPacked  = offsetMask + 8
)

// A SpanBuffer collects spans while their final number is unknown, and then sorts them.
//
// It stores them delta-encoded in a list of chunks. They take about a third of the
// memory of a []Span, and are never copied as a growing slice would be. The zero
// SpanBuffer is empty.
type SpanBuffer struct {
	chunks  []chunk
	count   int
	last    Span   // the span that the next one is encoded against
	samples []Time // the start of every binSize-th span, which Sorted uses to bound its bins
}

// A chunk holds packed spans, and can be unpacked without the other chunks.
type chunk struct {
	packed []byte
	first  Time // the start of its first span
}

// Len returns the number of spans.
func (buf *SpanBuffer) Len() int { return buf.count }

// Add appends s.
func (buf *SpanBuffer) Add(s Span) {
	n := len(buf.chunks) - 1
	if n < 0 || cap(buf.chunks[n].packed)-len(buf.chunks[n].packed) < maxPacked {
		buf.chunks, n = append(buf.chunks, chunk{make([]byte, 0, min(chunkSize, 4096+buf.count*8)), s.Start}), n+1
		buf.last = Span{}
	}
	// A 32-bit header holds the kind, the role, and the length in bytes of each of the
	// five numbers that follow it.
	packed := &buf.chunks[n].packed
	used := len(*packed)
	b := (*[maxPacked]byte)((*packed)[used : used+maxPacked])
	header, at := uint32(s.Kind)|uint32(s.Role)<<8, uint32(4)
	put := func(i int, v uint64) {
		extra := uint32(bits.Len64(v|1)-1) >> 3
		binary.LittleEndian.PutUint64(b[at&offsetMask:], v)
		header, at = header|extra<<(16+3*i), at+1+extra
	}
	put(0, zigzag(int64(s.Start-buf.last.Start)))
	put(1, uint64(s.End-s.Start))
	put(2, uint64(s.Label))
	put(3, uint64(s.Lane))
	put(4, zigzag(int64(s.Link-buf.last.Link)))
	binary.LittleEndian.PutUint32(b[:], header)
	*packed, buf.last.Start, buf.last.Link = (*packed)[:used+int(at)], s.Start, s.Link
	if buf.count++; buf.count%binSize == 0 {
		buf.samples = append(buf.samples, s.Start)
	}
}

// zigzag maps integers of either sign that are near zero to small unsigned ones.
func zigzag(v int64) uint64   { return uint64(v<<1 ^ v>>63) }
func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

// All yields the spans in the order in which they were added. It reuses the Span.
func (buf *SpanBuffer) All(yield func(*Span) bool) {
	var batch spanBatch
	for _, c := range buf.chunks {
		for spans := range batch.of(c) {
			for i := range spans {
				if !yield(&spans[i]) {
					return
				}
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

func (c chunk) release() { pages.Release(c.packed[:cap(c.packed)]) }

// A spanBatch is room for the spans that are unpacked at a time.
type spanBatch [256]Span

// of yields the spans of c, a batch at a time.
func (batch *spanBatch) of(c chunk) iter.Seq[[]Span] {
	return func(yield func([]Span) bool) {
		var last Span
		for packed := c.packed; len(packed) > 0; {
			var n int
			n, packed = batch.unpack(packed, last.Start, last.Link)
			if last = batch[n-1]; !yield(batch[:n]) {
				return
			}
		}
	}
}

// unpack fills the batch from packed, given the start and link of the span before. It returns
// the number of spans, and the bytes that are left.
func (batch *spanBatch) unpack(packed []byte, start Time, link LinkID) (n int, rest []byte) {
	for ; n < len(batch) && len(packed) > 0; n++ {
		b := (*[maxPacked]byte)(packed[:maxPacked])
		header, at := binary.LittleEndian.Uint32(b[:]), uint32(4)
		number := func(i int) uint64 {
			extra := header >> (16 + 3*i) & 7
			v := binary.LittleEndian.Uint64(b[at&offsetMask:]) & (^uint64(0) >> ((56 - 8*extra) & 63))
			at += 1 + extra
			return v
		}
		s := &batch[n]
		s.Kind, s.Role = Kind(header), uint8(header>>8)
		start += Time(unzigzag(number(0)))
		s.Start, s.End = start, start+Time(number(1))
		s.Label, s.Lane = LabelID(number(2)), LaneID(number(3))
		link += LinkID(unzigzag(number(4)))
		s.Link, packed = link, packed[at:]
	}
	return n, packed
}

package model

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// chunkSize is the most bytes in one chunk of a Pile; the first ones are smaller.
	chunkSize = 256 << 10
	// maxPacked is the most bytes that one span takes.
	maxPacked = 2*binary.MaxVarintLen64 + 3*binary.MaxVarintLen32 + 2

	// bucketSize is about how many spans are sorted together.
	bucketSize = 256
)

// A Pile holds spans until their number is known. Packed as differences, they
// take a third of the room, and are never copied as a slice would be in growing.
// The zero Pile is empty.
type Pile struct {
	chunks  [][]byte
	count   int
	last    Span
	samples []Time // the start of one span in every bucketSize
}

// Len returns the number of spans.
func (p *Pile) Len() int { return p.count }

// Add keeps s.
func (p *Pile) Add(s Span) {
	n := len(p.chunks) - 1
	if n < 0 || cap(p.chunks[n])-len(p.chunks[n]) < maxPacked {
		p.chunks, n = append(p.chunks, make([]byte, 0, min(chunkSize, 4096+p.count*8))), n+1
	}
	b := append(p.chunks[n], byte(s.Kind), s.Role)
	b = binary.AppendVarint(b, int64(s.Start-p.last.Start))
	b = binary.AppendUvarint(b, uint64(s.End-s.Start))
	b = binary.AppendUvarint(b, uint64(uint32(s.Label)))
	b = binary.AppendUvarint(b, uint64(uint32(s.Lane)))
	p.chunks[n], p.last = binary.AppendVarint(b, int64(s.Link-p.last.Link)), s
	if p.count++; p.count%bucketSize == 0 {
		p.samples = append(p.samples, s.Start)
	}
}

func (p *Pile) all(yield func(*Span) bool) {
	var s Span
	for _, b := range p.chunks {
		unsigned := func() uint64 {
			v, n := binary.Uvarint(b)
			b = b[n:]
			return v
		}
		signed := func() int64 { v := unsigned(); return int64(v>>1) ^ -int64(v&1) }
		for len(b) > 0 {
			s.Kind, s.Role, b = Kind(b[0]), b[1], b[2:]
			s.Start += Time(signed())
			s.End = s.Start + Time(unsigned())
			s.Label, s.Lane = LabelID(unsigned()), LaneID(unsigned())
			if s.Link += LinkID(signed()); !yield(&s) {
				return
			}
		}
	}
}

// Sorted empties p, and returns its spans by start, the longer first, and
// then as tie orders them.
//
// The spans are dealt into buckets of time as they are unpacked, so the cost
// grows almost linearly. The result has spare room, which costs nothing until used.
func (p *Pile) Sorted(tie func(a, b Span) int) []Span {
	slices.Sort(p.samples)
	find := bucketFinder(slices.Compact(p.samples))
	ends := make([]int, len(p.samples)+2) // ends[k+1] counts bucket k, and then becomes its start
	for s := range p.all {
		ends[find(s.Start)+1]++
	}
	for k := range len(ends) - 1 {
		ends[k+1] += ends[k]
	}
	spans := make([]Span, p.count, p.count+p.count/8)
	for s := range p.all {
		k := find(s.Start)
		spans[ends[k]] = *s
		ends[k]++
	}
	*p = Pile{}

	var taken atomic.Int64
	var sorters sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(ends)) {
		sorters.Go(func() {
			for k := int(taken.Add(1)) - 1; k < len(ends); k = int(taken.Add(1)) - 1 {
				from := 0
				if k > 0 {
					from = ends[k-1]
				}
				slices.SortFunc(spans[from:ends[k]], byTime)
			}
		})
	}
	sorters.Wait()
	sortTies(spans, tie)
	return spans
}

// bucketFinder returns a function that counts the ordered bounds up to an instant.
func bucketFinder(bounds []Time) func(Time) int {
	var recent [2]int // a file tends to follow one thread, or a thread and its stream
	return func(t Time) int {
		for _, k := range recent {
			if (k == 0 || bounds[k-1] <= t) && (k == len(bounds) || t < bounds[k]) {
				return k
			}
		}
		k, found := slices.BinarySearch(bounds, t)
		if found {
			k++
		}
		recent = [2]int{k, recent[0]}
		return k
	}
}

func byTime(a, b Span) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Compare(b.End, a.End)
}

// sortTies orders each run of spans with the same times.
func sortTies(spans []Span, tie func(a, b Span) int) {
	for i := 0; i < len(spans); {
		n := i + 1
		for n < len(spans) && spans[n].Start == spans[i].Start && spans[n].End == spans[i].End {
			n++
		}
		if n-i > 1 {
			slices.SortFunc(spans[i:n], tie)
		}
		i = n
	}
}

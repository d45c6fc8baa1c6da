package model

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"sync"
)

const (
	// chunkSize is the most bytes in one chunk of a Pile; the first ones are smaller.
	chunkSize = 256 << 10
	// maxPacked is the most bytes that packing one span touches.
	maxPacked = 4 + 5*8

	// bucketSize is about how many spans are sorted together.
	bucketSize = 256
	// minShare is the fewest spans that are worth a goroutine.
	minShare = 10_000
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

// Add keeps s.
func (p *Pile) Add(s Span) {
	n := len(p.chunks) - 1
	if n < 0 || cap(p.chunks[n])-len(p.chunks[n]) < maxPacked {
		p.chunks, n = append(p.chunks, make([]byte, 0, min(chunkSize, 4096+p.count*8))), n+1
		p.last = Span{} // so that each chunk can be unpacked alone
	}
	// A header has the kind, the role, and the size in bytes of each of five numbers.
	chunk := p.chunks[n]
	b := chunk[len(chunk) : len(chunk)+maxPacked]
	header, at := uint32(s.Kind)|uint32(s.Role)<<8, 4
	for i, v := range [...]uint64{
		zigzag(int64(s.Start - p.last.Start)), uint64(s.End - s.Start), uint64(s.Label), uint64(s.Lane), zigzag(int64(s.Link - p.last.Link)),
	} {
		extra := (bits.Len64(v|1) - 1) >> 3
		binary.LittleEndian.PutUint64(b[at:], v)
		header, at = header|uint32(extra)<<(16+3*i), at+1+extra
	}
	binary.LittleEndian.PutUint32(b, header)
	p.chunks[n], p.last.Start, p.last.Link = chunk[:len(chunk)+at], s.Start, s.Link
	if p.count++; p.count%bucketSize == 0 {
		p.samples = append(p.samples, s.Start)
	}
}

func zigzag(v int64) uint64   { return uint64(v<<1 ^ v>>63) }
func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

func unpack(chunks [][]byte, visit func(*Span)) {
	s := new(Span)
	for _, chunk := range chunks {
		*s = Span{}
		for from := 0; from < len(chunk); {
			b := chunk[from : from+maxPacked]
			header, at := binary.LittleEndian.Uint32(b), uint32(4)
			number := func(i int) uint64 {
				extra := header >> (16 + 3*i) & 7
				v := binary.LittleEndian.Uint64(b[at:]) & (^uint64(0) >> (56 - 8*extra))
				at += 1 + extra
				return v
			}
			s.Kind, s.Role = Kind(header), uint8(header>>8)
			s.Start += Time(unzigzag(number(0)))
			s.End = s.Start + Time(number(1))
			s.Label, s.Lane = LabelID(number(2)), LaneID(number(3))
			s.Link += LinkID(unzigzag(number(4)))
			from += int(at)
			visit(s)
		}
	}
}

// Sorted empties p, and returns its spans by start, the longer first, and
// then as tie orders them, which may be called from several goroutines.
//
// The spans are dealt into buckets of time as they are unpacked, so the cost
// grows almost linearly. The result has spare room, which costs nothing until used.
func (p *Pile) Sorted(tie func(a, b Span) int) []Span {
	slices.Sort(p.samples)
	bounds := slices.Compact(p.samples)
	workers := max(1, min(runtime.GOMAXPROCS(0), p.count/minShare))
	share := func(n, worker int) (from, to int) { return n * worker / workers, n * (worker + 1) / workers }
	inParallel := func(work func(worker int)) {
		var wg sync.WaitGroup
		for w := range workers {
			wg.Go(func() { work(w) })
		}
		wg.Wait()
	}

	places := make([][]int, workers) // by worker and bucket: a count, and then where the next span goes
	inParallel(func(w int) {
		counts, find := make([]int, len(bounds)+1), bucketFinder(bounds)
		from, to := share(len(p.chunks), w)
		unpack(p.chunks[from:to], func(s *Span) { counts[find(s.Start)]++ })
		places[w] = counts
	})
	starts := make([]int, len(bounds)+2)
	for k := range len(bounds) + 1 {
		at := starts[k]
		for _, place := range places {
			place[k], at = at, at+place[k]
		}
		starts[k+1] = at
	}
	spans := make([]Span, p.count, p.count+p.count/8)
	inParallel(func(w int) {
		place, find := places[w], bucketFinder(bounds)
		from, to := share(len(p.chunks), w)
		unpack(p.chunks[from:to], func(s *Span) {
			k := find(s.Start)
			spans[place[k]] = *s
			place[k]++
		})
	})
	*p = Pile{}
	inParallel(func(w int) {
		var s sorter
		for k, to := share(len(bounds)+1, w); k < to; k++ {
			s.sort(spans[starts[k]:starts[k+1]])
			sortTies(spans[starts[k]:starts[k+1]], tie)
		}
	})
	return spans
}

// A sorter sorts buckets by start. Sorting integers that hold a start and an
// index is faster than moving the spans about.
type sorter struct {
	keys  []uint64
	spans []Span
}

func (s *sorter) sort(bucket []Span) {
	const indexBits = 14
	if len(bucket) < 2 {
		return
	}
	first, last := bucket[0].Start, bucket[0].Start
	for i := range bucket {
		first, last = min(first, bucket[i].Start), max(last, bucket[i].Start)
	}
	if len(bucket) > 1<<indexBits || uint64(last-first) >= 1<<(64-indexBits) {
		slices.SortFunc(bucket, byStart)
		return
	}
	s.keys, s.spans = s.keys[:0], append(s.spans[:0], bucket...)
	for i := range bucket {
		s.keys = append(s.keys, uint64(bucket[i].Start-first)<<indexBits|uint64(i))
	}
	slices.Sort(s.keys)
	for i, key := range s.keys {
		bucket[i] = s.spans[key&(1<<indexBits-1)]
	}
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

func byStart(a, b Span) int { return cmp.Compare(a.Start, b.Start) }

// sortTies orders each run of spans with the same start.
func sortTies(spans []Span, tie func(a, b Span) int) {
	for i := 0; i < len(spans); {
		n := i + 1
		for n < len(spans) && spans[n].Start == spans[i].Start {
			n++
		}
		if n-i > 1 {
			slices.SortFunc(spans[i:n], func(a, b Span) int {
				if a.End != b.End {
					return cmp.Compare(b.End, a.End)
				}
				return tie(a, b)
			})
		}
		i = n
	}
}

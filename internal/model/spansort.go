package model

import (
	"cmp"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"
)

const (
	// binSize is the approximate number of spans in a bin, which is a stretch of time
	// whose spans are sorted together.
	binSize = 256
	// MinSpansPerWorker is the fewest spans that are worth a goroutine.
	MinSpansPerWorker = 10_000
)

// Sorted empties the buffer and returns its spans in order of Start, the longer first.
// Spans with equal times are ordered by tie, which may be called from several
// goroutines.
//
// It is a sample sort. It distributes the spans into bins as it unpacks them, and sorts
// each bin alone, so the cost grows almost linearly. The result has spare capacity for
// spans that a reader adds later, which takes no physical memory until it is used.
func (buf *SpanBuffer) Sorted(tie func(a, b Span) int) []Span {
	slices.Sort(buf.samples)
	bounds := slices.Compact(buf.samples)
	workers := max(1, min(runtime.GOMAXPROCS(0), buf.count/MinSpansPerWorker))
	share := func(n, worker int) (from, to int) { return n * worker / workers, n * (worker + 1) / workers }
	inParallel := func(work func(worker int)) {
		var wg sync.WaitGroup
		for w := range workers {
			wg.Go(func() { work(w) })
		}
		wg.Wait()
	}

	// A file often lists one thread after another. Taking its chunks in order of time fills the
	// result from the front, so the chunks' memory is given up as fast as the result's is taken.
	slices.SortStableFunc(buf.chunks, func(a, b chunk) int { return cmp.Compare(a.packed[0].start, b.packed[0].start) })

	// For each worker and bin, places first counts the spans, and then gives the index
	// at which the next one goes.
	places := make([][]int, workers)
	inParallel(func(w int) {
		counts, bins := make([]int, len(bounds)+1), binFinder{bounds: bounds}
		from, to := share(len(buf.chunks), w)
		for _, c := range buf.chunks[from:to] {
			for i := range c.packed {
				counts[bins.find(c.packed[i].start)]++
			}
		}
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
	spans := make([]Span, buf.count, buf.count+buf.count/8)
	inParallel(func(w int) {
		place, bins := places[w], binFinder{bounds: bounds}
		from, to := share(len(buf.chunks), w)
		for _, c := range buf.chunks[from:to] {
			for i := range c.packed {
				k := bins.find(c.packed[i].start)
				c.unpack(&c.packed[i], &spans[place[k]])
				place[k]++
			}
			c.release()
		}
	})
	*buf = SpanBuffer{}
	inParallel(func(w int) {
		var s sorter
		for k, to := share(len(bounds)+1, w); k < to; k++ {
			s.sort(spans[starts[k]:starts[k+1]])
			sortTies(spans[starts[k]:starts[k+1]], tie)
		}
	})
	return spans
}

// A sorter sorts one bin after another by Start, and reuses its memory.
type sorter struct {
	spans  []Span
	places []int32
}

// sort deals the spans into slots of equal length, and then puts right the few that share a
// slot. Starts are spread evenly enough for that, unless the bin holds a long pause.
func (s *sorter) sort(bin []Span) {
	if len(bin) < 2 {
		return
	}
	first, last, sorted := bin[0].Start, bin[0].Start, true
	for i := range bin {
		sorted = sorted && bin[i].Start >= last
		first, last = min(first, bin[i].Start), max(last, bin[i].Start)
	}
	if sorted {
		return
	}
	shift := max(0, bits.Len64(uint64(last-first))-bits.Len(uint(len(bin)))-1) & 63
	slots := int(uint64(last-first)>>shift) + 1
	s.spans, s.places = append(s.spans[:0], bin...), append(s.places[:0], make([]int32, slots+1)...)
	places := s.places
	for i := range bin {
		places[uint64(bin[i].Start-first)>>shift+1]++
	}
	var fullest int32
	for k := range slots {
		fullest = max(fullest, places[k+1])
		places[k+1] += places[k]
	}
	for i := range s.spans {
		place := &places[uint64(s.spans[i].Start-first)>>shift]
		bin[*place] = s.spans[i]
		*place++
	}
	if fullest <= maxInserted || shift == 0 {
		insertionSort(bin)
		return
	}
	// Each slot is far shorter than the bin, so this recursion is shallow.
	from := int32(0)
	for _, to := range slices.Clone(places[:slots]) {
		if to-from > maxInserted {
			s.sort(bin[from:to])
		}
		from = to
	}
	insertionSort(bin)
}

// maxInserted is the most spans in a slot that are left to insertionSort.
const maxInserted = 16

// insertionSort sorts by Start spans that are each close to their place.
func insertionSort(spans []Span) {
	for i := 1; i < len(spans); i++ {
		if spans[i].Start < spans[i-1].Start {
			s, k := spans[i], i
			for ; k > 0 && spans[k-1].Start > s.Start; k-- {
				spans[k] = spans[k-1]
			}
			spans[k] = s
		}
	}
}

// A binFinder gives the bin of an instant, which is the number of bounds at or before it.
// A file tends to follow one thread, or a thread and its stream, so it tries the last two
// bins before it searches.
type binFinder struct {
	bounds          []Time // in order
	latest, earlier binRange
}

// A binRange is a bin with its instants, which are [from, to).
type binRange struct {
	bin      int
	from, to Time
}

func (f *binFinder) find(t Time) int {
	if t < f.latest.from || t >= f.latest.to {
		f.moveTo(t)
	}
	return f.latest.bin
}

func (f *binFinder) moveTo(t Time) {
	if f.latest, f.earlier = f.earlier, f.latest; f.latest.from <= t && t < f.latest.to {
		return
	}
	k, found := slices.BinarySearch(f.bounds, t)
	if found {
		k++
	}
	f.latest = binRange{k, math.MinInt64, math.MaxInt64}
	if k > 0 {
		f.latest.from = f.bounds[k-1]
	}
	if k < len(f.bounds) {
		f.latest.to = f.bounds[k]
	}
}

// sortTies takes spans in order of Start. It orders those with equal starts by length,
// the longer first, and then by tie.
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

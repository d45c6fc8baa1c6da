package model

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpanBufferSortsAsThePlainSortDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	byLabel := func(a, b Span) int { return cmp.Compare(a.Label, b.Label) }
	for name, start := range map[string]func(i int) Time{
		"in order":   func(i int) Time { return Time(i) },
		"many ties":  func(int) Time { return Time(random.IntN(40)) },
		"one start":  func(int) Time { return -5 },
		"any number": func(int) Time { return Time(random.Uint64()) / 2 },
		"in bursts": func(i int) Time {
			return Time(i/100)*Second + Time(random.IntN(10))*Millisecond + Time(random.IntN(500))
		},
		"with outliers": func(i int) Time {
			return [...]Time{math.MinInt64, 0, math.MaxInt64 - 9, 1e18 + Time(random.IntN(1e6))}[min(i%1000, 3)]
		},
	} {
		for _, n := range []int{0, 1, binSize, 3 * MinSpansPerWorker} {
			var buffer SpanBuffer
			var want []Span
			for i, label := range random.Perm(n) {
				s := Span{Start: start(i), Label: LabelID(label), Lane: LaneID(random.Int32()), Link: LinkID(random.Int32()), Kind: Kind(i), Role: uint8(label)}
				s.End = s.Start + Time(random.IntN(3))
				buffer.Add(s)
				want = append(want, s)
			}
			var added []Span
			for s := range buffer.All {
				added = append(added, *s)
			}
			if !slices.Equal(added, want) {
				t.Errorf("%s, %d spans: All does not give those that were added", name, n)
			}
			slices.SortFunc(want, func(a, b Span) int {
				return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), byLabel(a, b))
			})
			if !slices.Equal(buffer.Sorted(byLabel), want) {
				t.Errorf("%s, %d spans: they differ", name, n)
			}
		}
	}
}

func TestSpanBufferKeepsSpansOnEitherSideOfWhatItPacks(t *testing.T) {
	var buffer SpanBuffer
	var want []Span
	for _, start := range []Time{0, -1e18, 1e18} {
		for _, length := range []Time{-1, 0, math.MaxUint32 - 1, math.MaxUint32, math.MaxUint32 + 1} {
			for _, ids := range [][2]int32{{0, 0}, {1<<24 - 1, 1<<24 - 1}, {1 << 24, 1}, {1, 1 << 24}, {1, -1}} {
				s := Span{Start: start, End: start + length, Label: LabelID(ids[0]), Lane: LaneID(ids[1]), Link: -7, Kind: 254, Role: 255}
				buffer.Add(s)
				want = append(want, s)
			}
		}
	}
	for s := range buffer.All {
		if *s != want[0] {
			t.Errorf("got %v, want %v", *s, want[0])
		}
		want = want[1:]
	}
	if len(want) > 0 {
		t.Errorf("%d spans are missing", len(want))
	}
}

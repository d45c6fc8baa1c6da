package model

import "testing"

func TestAKernelAtZeroIsAStrayOnlyIfItStandsApart(t *testing.T) {
	for name, c := range map[string]struct {
		starts []Time
		last   Kind
		lost   int
	}{
		"a short pause":          {[]Time{0, 50 * Microsecond}, Sync, 0},
		"one of regular steps":   {[]Time{0, 10 * Millisecond, 20 * Millisecond, 30 * Millisecond}, Sync, 0},
		"long before those":      {[]Time{0, 500 * Millisecond, 510 * Millisecond, 520 * Millisecond}, Sync, 1},
		"kernels alone":          {[]Time{0, 500 * Millisecond}, Kernel, 0},
		"before a clock of days": {[]Time{0, 200_000 * Second}, Kernel, 1},
	} {
		var spans []Span
		for _, start := range c.starts {
			spans = append(spans, Span{Start: start, End: start + Microsecond, Kind: Kernel})
		}
		spans[len(spans)-1].Kind = c.last
		losses := Losses{}
		if kept := losses.DropStrays(spans); losses[BadTime] != c.lost || len(kept) != len(c.starts)-c.lost {
			t.Errorf("%s: %d kept and %d lost, want %d lost", name, len(kept), losses[BadTime], c.lost)
		}
	}
}

package main

import (
	"math"
	"testing"
	"time"

	"github.com/tracegap/tracegap/internal/model"
)

// FuzzFlagValues gives one text to each kind of flag value that is parsed here.
func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"12.6s", "4.76ms", "30000/s", "7.7G", "7.7e9", "size=64GB", "event=2GiB", "spans=200M", "depth=5000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d time.Duration
		if (latency{&d}).Set(text) == nil && (d <= 0 || d > time.Duration(model.MaxDuration)) {
			t.Errorf("%q is the latency %v", text, d)
		}
		var n float64
		if (amount{into: &n, unit: "/s"}).Set(text) == nil && (!(n > 0) || math.IsInf(n, 0)) {
			t.Errorf("%q is the amount %v", text, n)
		}
		var l limits
		err, set := l.Set(text), 0
		for _, value := range l.fields() {
			if *value != 0 {
				set++
			}
			if *value < 0 || *value > maxLimit {
				t.Errorf("%q is the limit %d", text, *value)
			}
		}
		if (err == nil) != (set == 1) {
			t.Errorf("%q set %d limits, with the error %v", text, set, err)
		}
	})
}

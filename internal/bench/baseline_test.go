//go:build linux

package main

import (
	"strings"
	"testing"
	"time"

	"github.com/tracegap/tracegap/internal/synth"
)

func TestRatiosAreCurrentOverBaseline(t *testing.T) {
	var out strings.Builder
	baseline := cost{wall: time.Second, cpu: 4 * time.Second, megabytes: 100}
	in := input{Shape: synth.Shape{Steps: 100_000, Ops: 2, Depth: 1}} // This has a million events.
	table := newRatioTable(&out)
	table.addRow(namedInput{"first", in}, 1, baseline, cost{wall: 2 * time.Second, cpu: time.Second, megabytes: 121})
	table.addRow(namedInput{"second", in}, 2, baseline, cost{wall: 8 * time.Second, cpu: 4 * time.Second, megabytes: 100})
	table.finish()
	const want = `
| first | 1.0 | 1.000 → 2.000 | 2.000 | 4.000 → 1.000 | 0.250 | 100 → 121 | 1.210 | 121 |
| second | 2.0 | 1.000 → 8.000 | 8.000 | 4.000 → 4.000 | 1.000 | 100 → 100 | 1.000 | 100 |
| Geometric mean | | | 4.000 | | 0.500 | | 1.100 | |

`
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got:\n%s\nwant it to end with:%s", &out, want)
	}
}

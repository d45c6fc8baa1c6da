package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

// A fallback is what a typical step loses to ops that run on the CPU, between
// a copy to the host and a copy back.
type fallback struct {
	lost, inOps model.Time
	byOp        map[string]model.Time
}

func (m *measured) fallback() fallback {
	steps, f := m.explaining(), fallback{byOp: map[string]model.Time{}}
	for _, s := range slices.Concat(bySheet(steps)...) { // in order of time, which is also that of memory
		trips := s.roundTrips()
		if len(trips) == 0 {
			continue
		}
		ops, whole := make([]model.Time, len(trips)), make([]model.Time, len(trips))
		sweep(s.sheet.claims.during(s.window), trips, m.Basis, func(i int, r row, label model.LabelID, d model.Time) {
			// A coarse recording has every node as compute, wherever it ran.
			if whole[i] += d; r == hostOps || r == computeKernel && m.Coarse {
				ops[i] += d
				f.byOp[s.sheet.Labels[label].Op] += d
			}
		})
		for i := range trips {
			if 3*ops[i] >= whole[i] { // else the ops are incidental to something else, such as reading a result
				f.lost, f.inOps = f.lost+whole[i], f.inOps+ops[i]
			}
		}
	}
	f.lost, f.inOps = divide(f.lost, len(steps)), divide(f.inOps, len(steps))
	return f
}

// roundTrips returns the times from a copy to the host until the end of a copy
// back, where kernels come before and after but not between.
func (s *step) roundTrips() (trips []window) {
	var trip window
	var computed, out bool
	for _, span := range s.spans() {
		switch {
		case span.Kind.IsKernel() && s.sheet.Lanes[span.Lane].Device != model.Host:
			if trip.end > trip.start && (len(trips) == 0 || trip.start >= trips[len(trips)-1].end) {
				trips = append(trips, trip)
			}
			trip, computed, out = window{}, true, false
		case span.Kind == model.CopyD2H && computed && !out:
			trip, out = window{span.Start, span.Start}, true
		case span.Kind == model.CopyH2D && out:
			trip.end = span.End
		}
	}
	return trips
}

func cpuFallback(m *measured, _ *ledger) *Finding {
	f := m.fallback()
	if f.inOps == 0 {
		return nil
	}
	names := slices.SortedFunc(maps.Keys(f.byOp), func(a, b string) int { return cmp.Or(cmp.Compare(f.byOp[b], f.byOp[a]), cmp.Compare(a, b)) })
	return &Finding{
		Saw: fmt.Sprintf("Between kernels, data goes to the host and back, for %s a step. CPU ops take %s of that, led by %s.",
			units.Time(f.lost), units.Time(f.inOps), listed(names[:min(len(names), namedOps)])),
		Cause:   "Those ops have no GPU kernel for their types, or were placed on the CPU.",
		Try:     "Replace them with ops that the GPU has, or move them to the start or end of the model.",
		Because: "ops fall back to the CPU",
		Saves:   saving(f.lost),
	}
}

// moreFallback counts only what the other side does not lose likewise.
func moreFallback(e evidence, s side) *Finding {
	f := cpuFallback(s.this.run, s.ledger)
	if f == nil || !e.contrast.computeRecorded() {
		return nil
	}
	f.Saves = saving(model.Time(*f.Saves) - s.other.run.fallback().lost)
	return f
}

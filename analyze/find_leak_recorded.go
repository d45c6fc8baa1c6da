package analyze

import (
	"fmt"
	"slices"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/units"
)

// minPile is more tensors than a program holds on purpose, in a batch of
// results or in the calls of its threads.
const minPile = 100

// recordedLeak looks at the count of live tensors after each call. It is the
// whole process's, and wobbles as calls overlap.
func recordedLeak(m *measured) *Finding {
	calls := m.Capture.Iterations
	n := len(calls)
	if n < minForLeak {
		return nil
	}
	live := each(calls, func(it bundle.Iteration) int64 { return it.Live })
	first, last, peak := live[0], live[n-1], slices.Max(live)
	made := units.Count(int(m.group().Calls), "call")
	f := &Finding{Try: m.advice(leakAdvice)}

	// A collector frees unclosed tensors now and then, so that their count saw-tooths.
	collected := calls[n-1].Collected - calls[0].Collected
	if unclosed := collected + last - first; collected > 0 && 2*unclosed >= int64(n) {
		f.Saw = fmt.Sprintf("Over %s, %d tensors were never closed and left to the garbage collector. Up to %d were live at once.", made, unclosed, peak)
		f.Cause = "Unclosed tensors hold native memory until a collection. The collector does not see that memory, and so may seldom run."
		return f
	}

	var floors []int64 // of each quarter of the run
	for i := range 4 {
		floors = append(floors, slices.Min(live[i*n/4:(i+1)*n/4]))
	}
	grown := floors[3] - floors[0]
	climbs := slices.IsSorted(floors) && len(slices.Compact(slices.Clone(floors))) == len(floors)
	// Each new thread adds its own tensors, which is no leak.
	overlaps := slices.ContainsFunc(calls, func(it bundle.Iteration) bool { return it.Overlapped })
	if climbs && (grown >= minPile || !overlaps && 2*grown >= int64(3*n/4)) {
		f.Saw = fmt.Sprintf("Live tensors grow from %d to %d over %s.", first, last, made)
		f.Cause = "Tensors are not freed. They hold native memory, which no garbage collector sees."
		return f
	}

	var rises, pile, tallest int64
	for i, count := range live[1:] {
		if count > live[i] {
			rises++
		}
		pile = max(0, pile+count-live[i])
		tallest = max(tallest, pile)
	}
	if tallest >= minPile && 2*rises >= int64(n) {
		f.Saw = fmt.Sprintf("Over %s, live tensors pile up to %d before they are freed in bulk.", made, peak)
		f.Cause = "Freeing tensors is left to a garbage collector. It does not see their native memory, and so may seldom run."
		f.Suspected = true // or the program keeps them on purpose
		return f
	}
	return nil
}

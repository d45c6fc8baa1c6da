package steps

import (
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
)

// Steps of several kinds, in any order, repeat as a whole badly or not at all. But they
// may all end in one kernel, such as that which picks a token, and the host then waits
// for it. This file cuts a trace there.

// minKnownShare is the share of the steps whose work must recur. A single prefill need not.
const minKnownShare = 0.8

// loopAtWaits returns the steps that end where the host waits, if they are of several kinds.
func loopAtWaits(kernels sequence, waits []*model.Span) loop {
	ends := awaitedKernels(kernels, waits)
	if len(ends) < minAfterSetup || len(kernels.spans) < 2*len(ends) {
		return loop{}
	}
	parts, counts := make([][]symbolID, len(ends)-1), map[uint64]int{}
	var commonest []symbolID
	most := 0
	for k := range parts {
		parts[k] = kernels.symbols[ends[k]+1 : ends[k+1]+1]
		d := digest(parts[k])
		if counts[d]++; counts[d] > most {
			commonest, most = parts[k], counts[d]
		}
	}
	// A host that waits after each layer also gives such parts. The first layer's then
	// has all that the others have, and the model's head and input besides.
	known := 0
	for _, part := range parts {
		n := counts[digest(part)]
		if n > 1 {
			known++
		}
		if n > 1 && len(part) > len(commonest) && holdsAll(part, commonest) {
			return loop{}
		}
	}
	if float64(known) < minKnownShare*float64(len(parts)) || len(counts) == 1 && holdsAll(kernels.symbols[:ends[0]+1], commonest) {
		return loop{}
	}
	return loop{spans: kernels.spans, ends: append([]int{-1}, ends...)}
}

// awaitedKernels returns the indexes of the last kernel before each wait, where that is
// the kernel that most waits follow.
func awaitedKernels(kernels sequence, waits []*model.Span) (ends []int) {
	counts, commonest := map[symbolID]int{}, symbolID(-1)
	for _, wait := range waits {
		if wait.Kind != model.Sync && wait.Kind != model.CopyD2H {
			continue
		}
		if i := sort.Search(len(kernels.spans), func(i int) bool { return kernels.spans[i].Start >= wait.End }) - 1; i >= 0 {
			ends = append(ends, i)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	for _, i := range ends {
		symbol := kernels.symbols[i]
		if counts[symbol]++; counts[symbol] > counts[commonest] {
			commonest = symbol
		}
	}
	return slices.DeleteFunc(ends, func(i int) bool { return kernels.symbols[i] != commonest })
}

// holdsAll reports whether a part has every one of some symbols.
func holdsAll(part, symbols []symbolID) bool {
	has := map[symbolID]bool{}
	for _, symbol := range part {
		has[symbol] = true
	}
	return !slices.ContainsFunc(symbols, func(symbol symbolID) bool { return !has[symbol] })
}

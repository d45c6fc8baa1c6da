package steps

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

const (
	// maxAnchors and maxStride keep the search linear in the size of the trace. An
	// anchor is a symbol at which the sequence is cut, and the stride is how often
	// that symbol occurs in one repetition.
	maxAnchors = 16
	maxStride  = 64

	// minRegular is the share of repetitions that must hold the very same work.
	// Warm-up steps, and those that log or tune, hold more.
	minRegular = 0.6
	// minCovered is the share of all work that the repetitions must hold.
	minCovered = 0.5
	// minAfterSetup is the fewest repetitions that make a loop when other work comes
	// first. A model's first layers and a few identical ones after them give fewer.
	minAfterSetup = 5
	// minLayerLength is the fewest symbols in a repetition that is taken for a layer.
	// Shorter ones, such as a convolution with its normalisation, recur inside layers too.
	minLayerLength = 8
	// minWholeShare is the share of a regular repetition that the first must hold, not to be one that the trace cut off.
	minWholeShare = 0.8
)

// A cycle is a repetition in a sequence of symbols.
type cycle struct {
	seq     []symbolID
	marks   []int             // the index of the same place in each repetition
	length  int               // the number of symbols in a regular repetition
	member  map[symbolID]bool // the symbols that a regular repetition holds
	regular int               // the index at which one such repetition starts
}

// isForeign reports whether a symbol is no part of a regular repetition.
func (c cycle) isForeign(symbol symbolID) bool { return !c.member[symbol] }

// runsToEnd reports whether the sequence holds nothing but the cycle, or is other
// work and then exactly whole repetitions, as is a loop after its set-up.
func (c cycle) runsToEnd() bool {
	for i, symbol := range slices.Backward(c.seq) {
		if c.isForeign(symbol) {
			rest := len(c.seq) - 1 - i
			return rest%c.length == 0 && rest/c.length >= max(minAfterSetup, len(c.marks)-1)
		}
	}
	return true
}

// inner returns the cycles that a regular repetition itself consists of, if those have at
// least so many symbols. Each has that repetition as its sequence, renumbered.
func (c cycle) inner(minLength int) (cycles []cycle) {
	seq := renumbered(c.seq[c.regular : c.regular+c.length])
	for _, anchor := range anchors(seq) {
		if inner, ok := findCycle(seq, anchor); ok && inner.length >= minLength {
			cycles = append(cycles, inner)
		}
	}
	return cycles
}

// hasLayers reports whether a repetition itself consists mostly of identical layers.
func (c cycle) hasLayers() bool { return len(c.inner(minLayerLength)) > 0 }

// finest returns the cycle of a whole model's runs inside c's repetitions, or else c. Several
// calls that each generate many tokens are then cut into tokens, as a single such call is.
// A run has layers. If those are short, the host must also wait for each run.
func (c cycle) finest(hostWaitsInEach func(cycle) bool) cycle {
	best := c
	for _, inner := range c.inner(minLayerLength) {
		anchor := c.seq[c.regular+inner.regular]
		once := lists.Count(c.seq[c.regular+inner.regular:][:inner.length], func(symbol symbolID) bool { return symbol == anchor }) == 1
		// Of several anchors, the commonest is one that every kind of run has.
		finer, ok := cycleAt(c.seq, occurrences(c.seq, anchor))
		if once && ok && len(finer.marks) > len(best.marks) && (inner.hasLayers() || len(inner.inner(2)) > 0 && hostWaitsInEach(finer)) {
			best = finer
		}
	}
	if len(best.marks) == len(c.marks) {
		return c
	}
	return best.finest(hostWaitsInEach)
}

// renumbered returns a part of a sequence with its symbols numbered from 0 again, as they first appear.
func renumbered(seq []symbolID) []symbolID {
	numbers := map[symbolID]symbolID{}
	return lists.Map(seq, func(symbol symbolID) symbolID {
		if _, ok := numbers[symbol]; !ok {
			numbers[symbol] = symbolID(len(numbers))
		}
		return numbers[symbol]
	})
}

// anchors returns the symbols to try cutting seq at. The rarest come first, since
// what runs once a step is rarer than what runs once a layer. Of symbols that
// occur equally often, only one is tried.
func anchors(seq []symbolID) []symbolID {
	var counts []int
	for _, symbol := range seq {
		if int(symbol) == len(counts) { // Symbols are numbered as they appear.
			counts = append(counts, 0)
		}
		counts[symbol]++
	}
	var found []symbolID
	for symbol, n := range slices.Backward(counts) { // Late ones are less likely to be set-up.
		if n >= minRepetitions {
			found = append(found, symbolID(symbol))
		}
	}
	slices.SortStableFunc(found, func(a, b symbolID) int { return cmp.Compare(counts[a], counts[b]) })
	found = slices.CompactFunc(found, func(a, b symbolID) bool { return counts[a] == counts[b] })
	return found[:min(len(found), maxAnchors)]
}

// findCycle cuts seq at every occurrence of the anchor, or at every few, and
// reports whether the parts repeat.
func findCycle(seq []symbolID, anchor symbolID) (cycle, bool) {
	at := occurrences(seq, anchor)
	var marks []int
	for i, stride := 0, findStride(digests(seq, at)); i < len(at); i += stride {
		marks = append(marks, at[i])
	}
	return cycleAt(seq, marks)
}

func occurrences(seq []symbolID, anchor symbolID) (at []int) {
	for i, symbol := range seq {
		if symbol == anchor {
			at = append(at, i)
		}
	}
	return at
}

// cycleAt cuts seq at the marks, of which there are several, and reports whether the parts repeat.
func cycleAt(seq []symbolID, marks []int) (cycle, bool) {
	c := cycle{seq: seq, marks: marks, member: map[symbolID]bool{}}
	parts := digests(seq, c.marks)
	counts, commonest := map[uint64]int{}, 0
	for i, d := range parts {
		if counts[d]++; counts[d] > counts[parts[commonest]] {
			commonest = i
		}
	}
	regular := counts[parts[commonest]]
	c.regular, c.length = c.marks[commonest], c.marks[commonest+1]-c.marks[commonest]
	for _, symbol := range seq[c.marks[commonest]:c.marks[commonest+1]] {
		c.member[symbol] = true
	}
	return c, regular >= minRepetitions-1 && float64(regular) >= minRegular*float64(len(parts)) &&
		float64((regular+1)*c.length) >= minCovered*float64(len(seq))
}

// digests returns the digest of the symbols between each mark and the next.
func digests(seq []symbolID, marks []int) []uint64 {
	sums := make([]uint64, len(marks)-1)
	for k := range sums {
		sums[k] = digest(seq[marks[k]:marks[k+1]])
	}
	return sums
}

// digest returns a hash of some symbols. It ignores their order, since threads and
// streams interleave differently in each step.
func digest(symbols []symbolID) (sum uint64) {
	for _, symbol := range symbols {
		sum += mix(uint64(symbol + 1))
	}
	return sum
}

// mix scatters the bits of x, so that sums of different numbers rarely agree.
func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	return x ^ x>>29
}

// findStride returns the shortest period with which the parts recur about as well
// as with any. It need not be the very best: one odd part spoils two comparisons
// at a short period, and may spoil only one at a longer period.
func findStride(parts []uint64) int {
	var misses []int
	for stride := 1; stride <= maxStride && stride*minRepetitions <= len(parts)+1; stride++ {
		n := 0
		for i, d := range parts[stride:] {
			if d != parts[i] {
				n++
			}
		}
		misses = append(misses, n)
	}
	limit := 2*slices.Min(misses) + 2
	return 1 + slices.IndexFunc(misses, func(n int) bool { return n <= limit })
}

// ends returns the index of the last span of each whole repetition. Before those
// comes the index of the span that precedes the first, which is -1 if none does.
func (c cycle) ends(work []*model.Span) (ends []int) {
	offset := c.endOffset(work)
	if before, ok := c.beforeFirst(c.marks[0] + offset); ok {
		ends = append(ends, before)
	}
	for k, mark := range c.marks {
		end := mark + offset
		if k+1 < len(c.marks) {
			end = min(end, c.marks[k+1]-1)
		}
		if end < len(work) {
			ends = append(ends, end)
		}
	}
	return ends
}

// beforeFirst returns the index that precedes the repetition which ends at the given one.
// It reports false if the trace began in the middle of that repetition.
//
// A first step often does a little more or less than the rest, as a language model's
// prefill does. If it has no regular start, it takes in what little comes before it.
func (c cycle) beforeFirst(end int) (before int, ok bool) {
	before = end - c.length
	switch {
	case before < -1:
		return -1, float64(end+1) >= minWholeShare*float64(c.length) && slices.ContainsFunc(c.seq[:end+1], c.isForeign)
	case end < len(c.seq) && before < c.length && digest(c.seq[before+1:end+1]) != digest(c.seq[c.regular:c.regular+c.length]):
		return -1, true
	}
	return before, true
}

// endOffset returns how many spans after its mark a repetition ends. The trace is
// taken to stop at the end of a repetition, unless it also starts in the middle of
// one or has other work at its end. In that case a repetition ends at its longest pause.
func (c cycle) endOffset(work []*model.Span) int {
	head, tail := c.seq[:c.marks[0]], c.seq[c.marks[len(c.marks)-1]:]
	if len(tail) <= c.length && !slices.ContainsFunc(tail, c.isForeign) &&
		(len(head)+len(tail) == c.length || slices.ContainsFunc(head, c.isForeign)) {
		return len(tail) - 1
	}
	pauses := make([]model.Time, c.length)
	for k, mark := range c.marks[:len(c.marks)-1] {
		if c.marks[k+1]-mark == c.length {
			for i := range pauses {
				pauses[i] += work[mark+i+1].Start - work[mark+i].End
			}
		}
	}
	return slices.Index(pauses, slices.Max(pauses))
}

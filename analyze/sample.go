package analyze

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
)

const (
	// minToTrim is the fewest steps whose middle half is still a fair sample.
	minToTrim = 8
	// minForTail is the fewest steps whose slowest tenth is more than one step.
	minForTail = 20
	// maxBlocks keeps blocks long, as neighbouring steps are not independent.
	maxBlocks = 10
)

// A sample is steps in the order they ran. For a capture they are untraced,
// and traced holds the calls that explain them.
type sample struct {
	steps, traced []*step
	outside       model.Time // the wall time that the user measured, less the typical step's
}

// A selection picks the steps to average.
type selection func([]*step) []*step

func all(steps []*step) []*step { return steps }

// typical picks the middle half by wall time.
func typical(steps []*step) []*step {
	n := len(steps)
	if n < minToTrim {
		return steps
	}
	return byLength(steps)[n/4 : n-n/4]
}

// tail picks the slowest tenth.
func tail(steps []*step) []*step {
	return byLength(steps)[len(steps)-max(1, len(steps)/10):]
}

func byLength(steps []*step) []*step { return sortedBy(steps, (*step).length) }

// sortedBy returns a copy of steps, by a time of theirs, with equals in their order.
func sortedBy(steps []*step, time func(*step) model.Time) []*step {
	// Sorting times with an index in their low bits is much faster, where they fit.
	indexBits, keys := bits.Len(uint(len(steps))), make([]uint64, len(steps))
	for i, s := range steps {
		if bits.LeadingZeros64(uint64(time(s))) < indexBits {
			return slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int { return cmp.Compare(time(a), time(b)) })
		}
		keys[i] = uint64(time(s))<<indexBits | uint64(i)
	}
	slices.Sort(keys)
	return each(keys, func(key uint64) *step { return steps[key&(1<<indexBits-1)] })
}

func meanLedger(steps []*step) ledger {
	var sum ledger
	for _, s := range steps {
		sum.add(&s.ledger)
	}
	return sum.over(len(steps))
}

// ledger averages the picked steps. A capture's wall time stays that of its
// untraced steps: the typical trace is taken out of their unresolved time.
func (s sample) ledger(pick selection) ledger {
	l := meanLedger(pick(s.steps))
	l[unresolved] += s.outside
	if len(s.traced) > 0 {
		trace := meanLedger(typical(s.traced))
		l.add(&trace)
		l[unresolved] -= trace.wall()
	}
	return l
}

// explaining returns the steps whose spans lie behind the typical ledger.
func (s sample) explaining() []*step {
	if s.steps[0].sheet == nil {
		return typical(s.traced)
	}
	return typical(s.steps)
}

// rounds lists the rounds that have steps, in order.
func (s sample) rounds() []int {
	seen := map[int]bool{}
	for _, st := range s.steps {
		seen[st.round] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// blocks cuts s into parts that are taken as independent: its rounds, or
// failing those, runs of consecutive steps.
func (s sample) blocks(pick selection) []sample {
	if rounds := s.rounds(); len(rounds) > 1 {
		blocks := make([]sample, len(rounds))
		for _, st := range s.steps {
			i, _ := slices.BinarySearch(rounds, st.round)
			blocks[i].steps = append(blocks[i].steps, st)
		}
		for _, st := range s.traced {
			if i, ok := slices.BinarySearch(rounds, st.round); ok {
				blocks[i].traced = append(blocks[i].traced, st)
			}
		}
		return blocks
	}
	s.steps = withoutStrays(s.steps, pick)
	n := min(maxBlocks, len(s.steps))
	if len(s.traced) > 0 {
		n = min(n, len(s.traced))
	}
	blocks := make([]sample, n)
	for i := range blocks {
		part := func(steps []*step) []*step { return steps[i*len(steps)/n : (i+1)*len(steps)/n] }
		blocks[i] = sample{steps: part(s.steps), traced: part(s.traced)}
	}
	return blocks
}

// strayFence is how many interquartile ranges beyond a quartile make a step a
// stray: Tukey's outer fence, which ordinary noise does not reach.
const strayFence = 3

// withoutStrays drops the strays that pick leaves out anyway. A block can be too
// short to be trimmed itself, and one stall in it would hide any gap.
func withoutStrays(steps []*step, pick selection) []*step {
	picked := byLength(pick(steps))
	lengths := each(byLength(steps), (*step).length)
	q1, q3 := percentile(lengths, 0.25), percentile(lengths, 0.75)
	if picked[len(picked)-1].length() == lengths[len(lengths)-1] {
		return steps // the slowest steps are what is measured
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s *step) bool {
		return s.length() > q3+strayFence*(q3-q1) || s.length() < q1-strayFence*(q3-q1)
	})
}

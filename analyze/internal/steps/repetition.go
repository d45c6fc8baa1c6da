package steps

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

const (
	// minRepetitions is the fewest that count as a loop, since anything may happen twice.
	minRepetitions = 3
	// maxLayers is more identical layers than all but the largest models have.
	// Work that repeats more often than this is taken for steps.
	maxLayers = 100
)

// cutAtRepetitions finds the steps of a timeline that marks none, by where its work
// repeats. It reports false if in doubt.
//
// The kernels say most exactly where a step ends. But one op may run other kernels
// for other shapes, as in a language model's prefill and decode. So the ops decide if
// they show clearly more steps.
func (t *Timeline) cutAtRepetitions() bool {
	if t.DurationsOnly {
		return false
	}
	// The ops of a long trace take much memory, so they are held first by thread, and then in order.
	ops := newSequence(lists.Count(t.Spans, func(s model.Span) bool { return isOp(&s) }))
	if markers := t.repeatedOnThreads(ops); len(markers) > 0 {
		t.cutAtMarkers(markers)
		return true
	}
	for s, name := range outermostOps(t.Timeline) {
		ops.add(s, name)
	}
	start, waits := extent(t.Timeline).Start, hostWaits(t.Timeline)
	kernels := kernelsOfBusiestDevice(t.Timeline)
	byKernels := findLoop(kernels, waits).windows(start)
	// The trace's first and last steps may be counted either way.
	if atWaits := loopAtWaits(kernels, waits).windows(start); len(atWaits) > len(byKernels)+2 {
		byKernels = atWaits
	}
	byOps := findLoop(ops, waits).windows(start)
	switch {
	case 2*len(byOps) > 3*len(byKernels) && t.GPU == model.GPUSeen:
		t.cutAtMarkers(lists.Map(byOps, func(w Window) marker { return marker{Window: w, lane: ops.spans[0].Lane} }))
	case len(byKernels) > 0:
		t.cutAtWindows(byKernels)
	case len(byOps) > 0:
		t.cutAtWindows(byOps)
	}
	return len(t.Steps) > 0
}

// A sequence is the spans in which to look for repetition, with a number for each one's name.
type sequence struct {
	spans   []*model.Span
	symbols []symbolID
}

// A symbolID stands for a name. It is small because a sequence may have millions.
type symbolID int32

// A symbolTable numbers the names of a timeline's labels from 0, in the order they are first asked for.
type symbolTable struct {
	labels  []model.Label
	byName  map[string]symbolID
	byLabel []symbolID // a symbol plus 1, or 0
}

func newSymbolTable(t *model.Timeline) *symbolTable {
	return &symbolTable{t.Labels, map[string]symbolID{}, make([]symbolID, len(t.Labels))}
}

func (table *symbolTable) of(s *model.Span) symbolID {
	if table.byLabel[s.Label] == 0 {
		name := table.labels[s.Label].Op
		if s.Kind.IsKernel() { // A kernel's op is unknown if it was launched before the trace began.
			name = cmp.Or(table.labels[s.Label].Name, name)
		}
		if _, ok := table.byName[name]; !ok {
			table.byName[name] = symbolID(len(table.byName))
		}
		table.byLabel[s.Label] = table.byName[name] + 1
	}
	return table.byLabel[s.Label] - 1
}

func newSequence(capacity int) sequence {
	return sequence{make([]*model.Span, 0, capacity), make([]symbolID, 0, capacity)}
}

func (q *sequence) add(s *model.Span, name symbolID) {
	q.spans, q.symbols = append(q.spans, s), append(q.symbols, name)
}

func kernelsOfBusiestDevice(t *model.Timeline) (kernels sequence) {
	count := 0
	ofLane := make([]model.Time, len(t.Lanes)) // Each kernel adds 1, so that even empty ones count.
	for i := range t.Spans {
		if s := &t.Spans[i]; s.Kind.IsKernel() {
			ofLane[s.Lane] += s.End - s.Start + 1
			count++
		}
	}
	busy := map[int]model.Time{}
	for lane, time := range ofLane {
		if time > 0 {
			busy[t.Lanes[lane].Device] += time
		}
	}
	if len(busy) == 0 {
		return kernels
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(busy)), func(a, b int) int { return cmp.Compare(busy[a], busy[b]) })
	table, kernels := newSymbolTable(t), newSequence(count)
	for i := range t.Spans {
		if s := &t.Spans[i]; s.Kind.IsKernel() && t.Lanes[s.Lane].Device == busiest {
			kernels.add(s, table.of(s))
		}
	}
	return kernels
}

func isOp(s *model.Span) bool { return s.Kind == model.HostOp || s.Kind == model.Dispatch }

// outermostOps yields the ops of every thread that are not inside others, each with its symbol.
func outermostOps(t *model.Timeline) iter.Seq2[*model.Span, symbolID] {
	return func(yield func(*model.Span, symbolID) bool) {
		table, openUntil := newSymbolTable(t), make([]model.Time, len(t.Lanes))
		for i := range t.Spans {
			if s := &t.Spans[i]; isOp(s) && t.Labels[s.Label].Op != "" && s.End > openUntil[s.Lane] {
				if openUntil[s.Lane] = s.End; !yield(s, table.of(s)) {
					return
				}
			}
		}
	}
}

// hostWaits returns the spans that show the host feeding the work, or waiting for it.
func hostWaits(t *model.Timeline) (waits []*model.Span) {
	for i := range t.Spans {
		if s := &t.Spans[i]; s.Kind == model.Sync || s.Kind == model.InputWait || s.Kind == model.CopyH2D || s.Kind == model.CopyD2H {
			waits = append(waits, s)
		}
	}
	return waits
}

// A loop is a sequence's repetitions, if those are steps. The zero loop has none.
type loop struct {
	cycle
	spans []*model.Span
	ends  []int // as cycle.ends returns them
}

// findLoop looks for steps in a sequence. The waits are those of [hostWaits] that bear on it.
func findLoop(q sequence, waits []*model.Span) loop {
	for _, anchor := range anchors(q.symbols) {
		c, ok := findCycle(q.symbols, anchor)
		if !ok {
			continue
		}
		c = c.finest(func(finer cycle) bool {
			return waitsInEach(waits, loop{finer, q.spans, finer.ends(q.spans)}.windows(0))
		})
		l := loop{c, q.spans, c.ends(q.spans)}
		if len(l.ends) <= minRepetitions {
			continue
		}
		// The search stops at the first cycle, as any finer one would only be a layer of it.
		if l.isOfSteps(waits) {
			return l
		}
		break
	}
	return loop{}
}

// windows returns the time from the end of each repetition to the end of the next.
// The first begins at start if nothing comes before it.
func (l loop) windows(start model.Time) (steps []Window) {
	at := start
	for k, i := range l.ends {
		from := at
		if i >= 0 {
			at = max(at, l.spans[i].End)
		}
		if k > 0 {
			steps = append(steps, Window{from, at})
		}
	}
	return steps
}

// isOfSteps tells steps from the identical layers of a single inference. Layers have
// other work after them and no layers inside them, and the host does not wait between them.
func (l loop) isOfSteps(waits []*model.Span) bool {
	for _, i := range l.ends {
		if i >= 0 && i+1 < len(l.spans) && l.spans[i].Link != 0 && l.spans[i].Link == l.spans[i+1].Link {
			return false // One launch, such as a CUDA graph's, holds several repetitions.
		}
	}
	steps := l.windows(0)
	return waitsInEach(waits, steps) || l.length > 1 && (len(steps) > maxLayers || l.runsToEnd() || l.hasLayers())
}

// waitsInEach reports whether a wait starts in nearly every window. One may lack it
// because the trace begins or ends there.
func waitsInEach(waits []*model.Span, steps []Window) bool {
	found, k := 0, 0
	for _, s := range waits {
		for k < len(steps) && steps[k].End <= s.Start {
			k++
		}
		if k < len(steps) && steps[k].Start <= s.Start {
			found, k = found+1, k+1
		}
	}
	return found >= len(steps)-1-len(steps)/10
}

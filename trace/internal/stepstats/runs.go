package stepstats

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// A sessionRun is one call of Session.Run, and becomes a step.
type sessionRun struct {
	start, end model.Time
	last       *row       // the op that starts last
	deviceEnd  model.Time // when its last kernel or copy ends
	link       model.LinkID
	overlaps   bool   // whether it is from a file whose runs overlap
	hidesOps   bool   // whether one of its ops may run others that get no rows
	lane       string // the lane of its marker and host rows; empty unless runs overlap
}

// take makes the op r a part of s. Ops must be taken in order.
func (s *sessionRun) take(r *row) {
	if s.last == nil {
		s.start = r.start
	}
	// Of the ops that start in one microsecond, _Retval is taken to be the last.
	if s.last == nil || r.start > s.last.start || s.last.op != "_Retval" {
		s.last = r
	}
	s.hidesOps = s.hidesOps || r.op == "TRTEngineOp" || r.kind != model.Scope && r.isCall
	r.run, s.end = s, max(s.end, r.end)
}

// fetched returns when s had received its results from the device. It reports false if
// s does not end by returning a result, so that the device may have worked on after it.
func (s *sessionRun) fetched() (model.Time, bool) {
	if s == nil || s.last.op != "_Retval" {
		return 0, false
	}
	return s.last.start, true
}

// laneOr returns the lane for a host span of s, which may be nil. That is the lane of
// the given name, unless s has one of its own.
func (s *sessionRun) laneOr(name string) model.Lane {
	if s != nil {
		name = cmp.Or(s.lane, name)
	}
	return model.Lane{Name: name, Device: model.Host}
}

// A runList holds the runs of one file, in order of start.
type runList struct {
	all     []*sessionRun
	overlap bool // whether any two are in flight at once
}

// lastStarted returns the last run to start by t, or nil.
func (l runList) lastStarted(t model.Time) *sessionRun {
	if i := sort.Search(len(l.all), func(i int) bool { return l.all[i].start > t }); i > 0 {
		return l.all[i-1]
	}
	return nil
}

// findRuns finds the runs among the executor's rows, which are in order, and gives each
// row to its run.
func findRuns(ops []*row, losses model.Losses) runList {
	// A _SOURCE goes before the ops that start in the same microsecond, since they follow it.
	rank := func(r *row) int {
		if r.node == sourceNode {
			return 0
		}
		return 1
	}
	sortStably(ops, func(a, b *row) int { return cmp.Or(cmp.Compare(a.start, b.start), rank(a)-rank(b)) })
	markRunSources(ops)
	runs, interrupted := cutAtSources(ops)
	if interrupted || nodesSpillOver(ops, runs) {
		return runList{all: untangle(ops, losses), overlap: true}
	}
	return runList{all: runs}
}

// cutAtSources cuts the rows into runs, as if those came one after another. Each device
// runs one _SOURCE in each run, so a new run begins when a device runs its second. It
// reports whether any began while an op of another was running.
func cutAtSources(ops []*row) (runs []*sessionRun, interrupted bool) {
	opened := map[string]bool{}
	for _, r := range ops {
		if len(runs) == 0 || r.opensRun && opened[r.lane.name] {
			interrupted = interrupted || len(runs) > 0 && r.start < runs[len(runs)-1].end
			runs = append(runs, new(sessionRun))
			clear(opened)
		}
		if r.opensRun {
			opened[r.lane.name] = true
		}
		runs[len(runs)-1].take(r)
	}
	return runs, interrupted
}

// A nodeKey identifies a node of the graph, or one device's _SOURCE.
type nodeKey struct {
	device, node, op string
	opensRun         bool
}

func (r *row) nodeKey() nodeKey { return nodeKey{r.lane.name, r.node, r.op, r.opensRun} }

// nodesSpillOver reports whether cutAtSources put some run's rows into a later run. That
// happens when a run begins while another runs no op, as when it waits for the GPU. A
// node that runs at most once a run then appears twice between two cuts.
func nodesSpillOver(ops []*row, runs []*sessionRun) bool {
	if len(runs) < 2 {
		return false
	}
	// In a loop or a function, any node may run twice, apart from the session's own results.
	repeats := slices.ContainsFunc(ops, func(r *row) bool {
		return r.op == "NextIteration" || r.op == "LoopCond" || r.node == sourceNode && !r.opensRun
	})
	for _, rows := range groupBy(ops, (*row).nodeKey) {
		if len(rows) > len(runs) || repeats && !strings.HasPrefix(rows[0].node, "_retval_") {
			continue
		}
		// Two nodes can share a name. Those appear twice in every run that has them, while
		// a node that spilled over appears exactly as often as there are runs, or else once
		// somewhere.
		cuts := 1
		for i := 1; i < len(rows); i++ {
			if rows[i].run != rows[i-1].run {
				cuts++
			}
		}
		if cuts < len(rows) && (len(rows) == len(runs) || 2*cuts > len(rows)) {
			return true
		}
	}
	return false
}

// loopOps may run their function any number of times.
var loopOps = names.Set{"While", "StatelessWhile", "For", "BatchFunction"}

// markRunSources tells the _SOURCE rows that open a run from those that open the body of
// a function. The latter start inside an op that calls the function.
//
// Another run may start inside such an op too. So a call claims only one _SOURCE on each
// device, and only on the devices where it encloses one every time that it runs.
func markRunSources(ops []*row) {
	all := where(ops, func(r *row) bool { return r.node == sourceNode })
	devices := groupBy(all, func(r *row) string { return r.lane.name })
	for _, r := range all {
		r.opensRun = true
	}
	if len(all) == len(devices) {
		return
	}
	byDevice := map[string][]*row{}
	for _, sources := range devices {
		byDevice[sources[0].lane.name] = sources
	}
	calls := map[string][]*row{} // by the device of their bodies
	for _, rows := range groupBy(ops, (*row).nodeKey) {
		first := rows[0]
		// A function that the user defined is an op of any name, and runs on that op's device.
		candidates := [][]*row{byDevice[first.lane.name]}
		if first.isCall {
			candidates = devices[:min(len(devices), maxDevices)]
		} else if first.node == sourceNode || heavyOps.Has(first.op) {
			continue
		}
		for _, sources := range candidates {
			if !slices.ContainsFunc(rows, func(r *row) bool { return !r.enclosesAny(sources) }) {
				calls[sources[0].lane.name] = append(calls[sources[0].lane.name], rows...)
			}
		}
	}
	for device, rows := range calls {
		slices.SortFunc(rows, compareRows)
		claimSources(rows, byDevice[device])
	}
}

// maxDevices is how many devices are searched for the body of a call. One process has far
// fewer, and the limit keeps the search linear.
const maxDevices = 256

// enclosesAny reports whether one of the ordered _SOURCE rows starts while r runs. One
// that starts in the same microsecond counts only if r is known to be a call.
func (r *row) enclosesAny(sources []*row) bool {
	i := countStarted(sources, r.start)
	return i < len(sources) && sources[i].start < r.end || i > 1 && sources[i-1].start == r.start && r.isCall
}

// claimSources gives each of one device's _SOURCE rows to the innermost call that is still
// without a body, if there is one. Both lists are in order.
func claimSources(calls, sources []*row) {
	var open []*row
	for i, source := range sources {
		// A call and a _SOURCE may share a microsecond. The _SOURCE is then the body's,
		// unless a later one inside the call can be.
		for len(calls) > 0 && (calls[0].start < source.start ||
			calls[0].start == source.start && (i+1 == len(sources) || sources[i+1].start >= calls[0].end)) {
			open, calls = append(open, calls[0]), calls[1:]
		}
		for len(open) > 0 && open[len(open)-1].end <= source.start {
			open = open[:len(open)-1]
		}
		if len(open) == 0 {
			continue
		}
		source.opensRun = false
		if op := open[len(open)-1].op; names.TFCalls.Has(op) && !loopOps.Has(op) {
			open = open[:len(open)-1]
		}
	}
}

// stretch extends each run over its launches and, if their times are known, its waits for
// the device. If runs overlap, it then gives each a lane on which no other is in flight.
func (l runList) stretch(device []*row, aligned bool) {
	for _, r := range device {
		if s := r.run; s != nil {
			if s.deviceEnd = max(s.deviceEnd, r.end); r.launched {
				s.end = max(s.end, r.issued())
			}
		} else if s := l.lastStarted(r.start); s != nil && r.kind == model.Sync && aligned && !l.overlap {
			s.end = max(s.end, r.end)
		}
	}
	if !l.overlap {
		return
	}
	var latest byEnd // the latest run on each lane
	for _, s := range l.all {
		if len(latest) > 0 && latest[0].finish() < s.start {
			s.lane, latest[0] = latest[0].lane, s
			heap.Fix(&latest, 0)
		} else {
			s.lane = fmt.Sprintf("runs in flight %d", len(latest)+1)
			heap.Push(&latest, s)
		}
	}
}

// finish returns when s has ended on both the host and the device.
func (s *sessionRun) finish() model.Time { return max(s.end, s.deviceEnd) }

// byEnd is a heap of runs, with the first to finish on top.
type byEnd []*sessionRun

func (h byEnd) Len() int           { return len(h) }
func (h byEnd) Less(i, j int) bool { return h[i].finish() < h[j].finish() }
func (h byEnd) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byEnd) Push(s any)        { *h = append(*h, s.(*sessionRun)) }

func (h *byEnd) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

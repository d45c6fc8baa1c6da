package onnxruntime

import (
	"slices"

	"github.com/tracegap/tracegap/internal/model"
)

// This file works out which execution of its node launched each kernel or copy. A device
// event names its node, but nothing in it tells one execution from another.

// minCover is the share of the time between a node's first and last execution that its
// kernels must span, for their number to show that every execution has some. Trial
// kernels from the first run may add up to such a number by chance.
const minCover = 0.75

// A series is device work that one node launched.
type series struct {
	work       []*event // in order of start
	executions []int    // the node's, as indexes into the launchers, in order of start
	// complete is set when the work is one kernel or copy, which every execution seems
	// to have launched equally often.
	complete bool
}

// perExecution returns how many of the series' events an execution usually launches.
func (s *series) perExecution() int { return max(1, len(s.work)/len(s.executions)) }

// seriesOf sorts the device events into series, and leaves out those whose launcher is
// not there. The launchers are the nodes or the runs, and key names an event's launcher.
// Each launcher has its complete series, and one more for the rest of its work.
func (p *profile) seriesOf(launchers []event, key func(*event) string) (all []series) {
	if len(p.device) == 0 {
		return nil
	}
	executions := map[string][]int{}
	for i := range launchers {
		name := key(&launchers[i])
		executions[name] = append(executions[name], i)
	}
	type workKey struct{ launcher, work string }
	byName := map[workKey][]*event{}
	for i := range p.device {
		e := &p.device[i]
		if k := (workKey{key(e), e.label.Name}); executions[k.launcher] != nil {
			byName[k] = append(byName[k], e)
		}
	}
	rest := map[string]int{} // the index in all of each launcher's incomplete series
	for i := range p.device {
		e := &p.device[i]
		name := key(e)
		s := series{work: byName[workKey{name, e.label.Name}], executions: executions[name]}
		if s.work == nil {
			continue
		}
		first, last := &launchers[s.executions[0]], &launchers[s.executions[len(s.executions)-1]]
		s.complete = len(s.work)%len(s.executions) == 0 &&
			float64(s.work[len(s.work)-1].start-s.work[0].start) >= minCover*float64(last.start-first.end)
		at, found := rest[name]
		switch {
		case s.complete && s.work[0] == e:
			all = append(all, s)
		case s.complete:
		case found:
			all[at].work = append(all[at].work, e)
		default:
			rest[name], all = len(all), append(all, series{work: []*event{e}, executions: s.executions})
		}
	}
	return all
}

func nodeOf(e *event) string { return e.node }

// link sets the launcher of each event of a series of the nodes. The clocks must be aligned.
// If inOrder is set, the order of a complete series is known to match that of its executions.
//
// A stream runs its work in the order of launch. Across streams no order is known, and
// the work goes to the run that ends first, since a run waits for its work.
func (p *profile) link(s *series, inOrder bool) {
	quota := s.perExecution()
	oneStream := !slices.ContainsFunc(s.work, func(e *event) bool { return e.lane != s.work[0].lane })
	if s.complete && inOrder && oneStream {
		for i, e := range s.work {
			e.launcher = s.executions[i/quota]
		}
		return
	}
	node := func(k int) *event { return &p.nodes[s.executions[k]] }
	waiting := queue{key: func(k int) model.Time { // the executions that have started, and still lack work
		if oneStream {
			return node(k).start
		}
		return p.runEnd(node(k))
	}}
	launched, started, last := make([]int, len(s.executions)), 0, 0
	for _, e := range s.work {
		for ; started < len(s.executions) && node(started).start <= e.start+rounding; started++ {
			waiting.add(started)
		}
		for waiting.Len() > 0 && (launched[waiting.first()] >= quota || p.runEnd(node(waiting.first())) < e.start) {
			waiting.removeFirst()
		}
		switch {
		case started == 0:
			continue
		case waiting.Len() > 0:
			last = waiting.first()
		case p.runEnd(node(last)) < e.start:
			last = started - 1
		}
		launched[last]++
		e.launcher = s.executions[last]
	}
}

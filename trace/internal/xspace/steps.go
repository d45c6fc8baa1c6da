package xspace

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
	"github.com/tracegap/tracegap/trace/internal/activity"
)

// deviceSteps collects the events of the devices' "Steps" lines. They give the steps of a
// profile whose host has no markers.
type deviceSteps struct {
	steps  []*deviceStep
	byName map[stepName]*deviceStep
	seen   map[stepOnLine]int // how often a line has had a name
	parts  map[*plane][]stepPart
	work   map[*plane][][]launchedWork // in blocks, so that growing does not copy it all

	caveat string // what mark has to say of the steps that it added
}

// A deviceStep covers one step on all the devices that have it.
type deviceStep struct {
	name       string
	start, end model.Time
}

type (
	// A stepName identifies a step across devices: the nth event of its name on any line.
	stepName struct {
		name string
		nth  int
	}
	stepOnLine struct {
		name string
		line *line
	}
	// A stepPart is the time that one device spends on a step.
	stepPart struct {
		start, end model.Time
		step       *deviceStep
	}
	// launchedWork is a kernel or copy whose launch may be in the trace.
	launchedWork struct {
		start       model.Time
		correlation int64
	}
)

// blockWork is the number of launchedWork values in a full block.
const blockWork = 1 << 15

// clear forgets everything, and gives up the memory at once.
func (d *deviceSteps) clear() {
	for _, blocks := range d.work {
		for _, block := range blocks {
			pages.Release(block)
		}
	}
	*d = deviceSteps{}
}

func (d *deviceSteps) addWork(e *event) {
	if e.correlation == 0 {
		return
	}
	blocks := d.work[e.line.plane]
	if n := len(blocks); n == 0 || len(blocks[n-1]) == blockWork {
		blocks = append(blocks, make([]launchedWork, 0, min(n, 1)*blockWork))
		d.work = put(d.work, e.line.plane, blocks)
	}
	last := &blocks[len(blocks)-1]
	*last = append(*last, launchedWork{e.start, e.correlation})
}

func (d *deviceSteps) addStep(e *event) {
	on := stepOnLine{cmp.Or(e.stepName, e.name), e.line}
	name := stepName{on.name, d.seen[on]}
	d.seen = put(d.seen, on, name.nth+1)
	s := d.byName[name]
	if s == nil {
		s = &deviceStep{on.name, e.start, e.end}
		d.byName, d.steps = put(d.byName, name, s), append(d.steps, s)
	}
	s.start, s.end = min(s.start, e.start), max(s.end, e.end)
	d.parts = put(d.parts, e.line.plane, append(d.parts[e.line.plane], stepPart{e.start, e.end, s}))
}

// mark adds a marker for each step, and reports whether there are any.
//
// Work belongs to the step that launched it, so a marker begins with its first launch
// among the host's events. If the host runs ahead, the marker before it ends there, and is
// stretched again by its own work.
func (d *deviceSteps) mark(log *activity.Log, host *hostBuffer) bool {
	if len(d.steps) == 0 {
		return false
	}
	if d.takenApart() {
		d.caveat = stepsApart
	}
	stepOf := d.stepsByCorrelation()
	launched := map[*deviceStep]bool{}
	for _, e := range host.events {
		if s := stepOf[e.correlation]; s != nil {
			s.start, launched[s] = min(s.start, e.start), true
		}
	}
	slices.SortFunc(d.steps, func(a, b *deviceStep) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), cmp.Compare(a.name, b.name))
	})
	for i, s := range d.steps {
		if i+1 < len(d.steps) && launched[s] {
			s.end = min(s.end, d.steps[i+1].start)
		}
		log.Add(activity.Event{Class: activity.OfKind(model.Marker), Start: s.start, End: s.end,
			Lane: activity.Thread("steps"), Label: model.Label{Name: s.name}})
	}
	return true
}

// stepsApart is the caveat for steps in which no one device works for most of the time.
const stepsApart = "A step lasts from the first GPU's start to the last GPU's end, and these GPUs take their steps at different times. " +
	"Each alone takes under half as long, so much of the idle time is the wait for another."

// takenApart reports whether every device's own steps take under half of the time that all together do.
func (d *deviceSteps) takenApart() bool {
	for _, parts := range d.parts {
		var own, together model.Time
		for _, p := range parts {
			own, together = own+p.end-p.start, together+p.step.end-p.step.start
		}
		if 2*own >= together {
			return false
		}
	}
	return len(d.parts) > 1
}

// stepsByCorrelation returns the step that each launch's work starts in, on its own device.
func (d *deviceSteps) stepsByCorrelation() map[int64]*deviceStep {
	found := map[int64]*deviceStep{}
	for p, parts := range d.parts {
		slices.SortStableFunc(parts, func(a, b stepPart) int { return cmp.Compare(a.start, b.start) })
		for _, w := range slices.Concat(d.work[p]...) {
			i := sort.Search(len(parts), func(i int) bool { return parts[i].start > w.start }) - 1
			if i < 0 || w.start >= parts[i].end {
				continue
			}
			if s := parts[i].step; found[w.correlation] == nil || s.start < found[w.correlation].start {
				found[w.correlation] = s
			}
		}
	}
	return found
}

// Package activity builds a timeline from the events of tracers that work like NVIDIA's
// CUPTI. Such a tracer records nested spans on host threads, calls to the GPU's API, and
// the work on the device. A correlation ID connects that work to the call that issued
// it.
//
// A reader adds each event to a [Log], classified as far as its name allows.
// [Log.Finish] works out the rest from the events around it: which op launched each
// kernel, which ops ran on the CPU, how far the device's clock is off, where the steps
// are, and what the tracer missed.
package activity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/repeat"
	"github.com/tracegap/tracegap/trace/internal/stalls"
)

// A Role says how the kind of a host event depends on the events around it.
type Role = uint8

// Of two events with equal times, the one whose role comes first in this list is taken
// to contain the other.
const (
	// An Entry is a Caller whose calls may become the steps, if the user marked none.
	Entry Role = iota
	// A Caller encloses a run of the model. If there is no GPU, the time in it that no
	// op covers is the overhead of the call.
	Caller
	// A Wrapper becomes a Caller if an op runs during it, on any thread. Otherwise it
	// becomes an Op.
	Wrapper
	// An Executor gets the kind Dispatch if it contains a launch or copy call. Otherwise
	// it counts as a Caller.
	Executor
	// An Op gets the kind Dispatch if it contains a launch or copy call, and otherwise
	// HostOp. The work that it launches is attributed to it.
	Op
	// A Fixed event keeps the kind that the reader gave it.
	Fixed
	// An API event is a call to the GPU's runtime or driver. It too keeps its kind.
	API
)

// An ID is shared by device work and the call that issued it. An ID whose Correlation is
// 0 connects nothing.
//
// An ID whose Process is [BetweenThreads] instead joins a call to the host spans that
// other threads run for it. Those keep their link in the timeline.
type ID struct{ Process, Correlation int64 }

// BetweenThreads is the Process of the IDs that join host events other than API calls.
const BetweenThreads = -1

// A Class is what an event's name says about it. Its Kind is final only if the Role is
// Fixed or API.
type Class struct {
	Role Role
	Kind model.Kind
}

// OfKind returns the class of an event whose kind is known.
func OfKind(kind model.Kind) Class { return Class{Fixed, kind} }

// WithRole returns the class of an event whose kind Log.Finish is to work out.
func WithRole(role Role) Class { return Class{role, model.Scope} }

// An Event is a span as a reader describes it, before its lane and label are interned.
type Event struct {
	Class
	Start, End model.Time
	Lane       model.Lane
	Label      model.Label
	ID         ID
}

type span = model.Span

// A Log collects the events of one timeline, in any order.
type Log struct {
	// GPUSuspected is set by a reader whose trace lists a GPU. If no event shows any use
	// of it, the GPU is then reported as unseen, unless the ops evidently ran on the CPU.
	GPUSuspected bool
	// GPUInUse is set by a reader that has direct evidence that the ops used a GPU, such as
	// memory from its allocator. Their durations are then no evidence to the contrary.
	GPUInUse bool
	// OtherAccelerator is set by a reader that met events of a device that it cannot read.
	OtherAccelerator bool
	// Truncated is set by a reader whose file ends before its events do.
	Truncated bool

	b           *model.Builder
	added       model.SpanBuffer
	links       links
	hasWrappers bool
	// hasServingSteps is set if any marker that was added names its kind of step.
	hasServingSteps bool

	process       int64 // the process of the latest API call, if hasCalls
	hasCalls      bool
	manyProcesses bool // whether the API calls come from several processes

	otherCalls map[model.LaneID]bool // the lanes that OtherCallsLane has returned

	spans      []span                            // all the spans in order, once Finish has begun
	attributed repeat.Map[uint64, model.LabelID] // caches the label that attribute makes from a pair of labels
}

// NewLog returns an empty Log that counts what it drops in losses.
func NewLog(losses model.Losses) *Log {
	return &Log{b: model.NewBuilder(losses)}
}

// Thread returns the lane of a host thread.
func Thread(name string) model.Lane { return model.Lane{Name: name, Device: model.Host} }

// Add adds e, or counts it as lost if model.Losses.Admit refuses its times.
func (l *Log) Add(e Event) {
	if l.b.Losses.Admit(e.Start, e.End) {
		l.AddInterned(e.Class, e.Start, e.End, l.Lane(e.Lane), l.Label(e.Label), e.ID)
	}
}

// Label returns the ID of a label, for use with AddInterned.
func (l *Log) Label(label model.Label) model.LabelID { return l.b.Label(label) }

// Lane returns the ID of a lane, for use with AddInterned.
func (l *Log) Lane(lane model.Lane) model.LaneID { return l.b.Lane(lane) }

// AddInterned is a faster Add, for a reader that caches the IDs of its labels and lanes.
// The reader must have checked the times with model.Losses.Admit.
func (l *Log) AddInterned(c Class, start, end model.Time, lane model.LaneID, label model.LabelID, id ID) {
	if c.Role == API {
		l.manyProcesses = l.manyProcesses || l.hasCalls && id.Process != l.process
		l.process, l.hasCalls = id.Process, true
	}
	l.hasWrappers = l.hasWrappers || c.Role == Wrapper
	l.hasServingSteps = l.hasServingSteps || c.Kind == model.Marker && l.b.Labels[label].Type != ""
	l.added.Add(span{Start: start, End: end, Kind: c.Kind, Role: c.Role, Label: label, Lane: lane, Link: l.links.provisional(id)})
}

// Finish builds the timeline and appends it to run. Cov describes the tracer at its
// best; Finish weakens it where events are missing. The Log must not be used afterwards.
func (l *Log) Finish(run *model.Run, cov model.Coverage) error {
	l.spans = l.added.Sorted(l.compare)
	if err := l.links.renumber(l.spans); err != nil {
		return err
	}
	if l.dropImplausible(); len(l.spans) == 0 {
		return model.ErrNoSpans
	}
	if l.hasWrappers {
		l.resolveWrappers()
	}
	l.nest()
	issuers := model.FindIssuers(l.spans)
	l.shareOps(issuers)
	q := l.indexQueues(issuers)
	if l.b.Coverage = l.coverage(cov, q); l.b.GPU == model.GPUSeen {
		if q = q.mendTimes().disownOtherCalls(); !l.Truncated {
			q.markLostWork()
		}
	}
	q.markFirstUse()
	l.preferServingSteps()
	l.markSteps(q.issuers)
	if l.Truncated {
		l.trimTruncated(q.issuers)
	}
	if l.b.GPU == model.NoGPU {
		l.addCalls()
	}
	stalls.CutOut(l.b, l.spans, func(k model.Kind) bool { return k == model.LaunchCall || k == model.CopyCall })
	l.b.Spans = l.spans
	return l.b.FinishInto(run)
}

// compare orders spans by start, each before those inside it. It breaks ties by content,
// so that the order of the file does not matter.
func (l *Log) compare(a, b span) int {
	if c := cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Kind, b.Kind)); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(l.b.Labels[a.Label].Name, l.b.Labels[b.Label].Name),
		strings.Compare(l.b.Lanes[a.Lane].Name, l.b.Lanes[b.Lane].Name))
}

// dropImplausible drops the spans whose times cannot be true. Device work is known to
// start after zero if its launch call does.
func (l *Log) dropImplausible() {
	var startsLater func(span) bool
	early := l.spans[:model.CountEarly(l.spans)]
	if slices.ContainsFunc(early, func(s span) bool { return s.Kind.OnDevice() }) {
		launchedLater := make([]bool, l.links.count+1)
		for _, s := range l.spans {
			if s.Role == API && s.Link != 0 && s.Start > 0 {
				launchedLater[s.Link] = true
			}
		}
		startsLater = func(s span) bool { return s.Kind.OnDevice() && launchedLater[s.Link] }
		l.rescueEarlyClock(startsLater)
	}
	l.spans, l.b.TimesChecked = l.b.Losses.DropImplausible(l.spans, startsLater), true
}

// rescueEarlyClock keeps the work of a device whose clock is so early that it reads less
// than zero, which would otherwise pass for work that was never timed. Such work has
// starts that differ. It moves the whole trace later, except for the work stamped zero.
func (l *Log) rescueEarlyClock(startsLater func(span) bool) {
	var earliest model.Time
	differ := false
	for _, s := range l.spans {
		if s.Start >= 0 || differ {
			break
		}
		if s.Start > -model.MaxPlausibleSpan && startsLater(s) {
			differ, earliest = earliest != 0 && s.Start != earliest, min(earliest, s.Start)
		}
	}
	if !differ {
		return
	}
	for i := range l.spans {
		if s := &l.spans[i]; (s.Start != 0 || !startsLater(*s)) && model.SameClock(s.End, 0) {
			s.Start, s.End = s.Start+1-earliest, s.End+1-earliest
		}
	}
	slices.SortFunc(l.spans, l.compare)
}

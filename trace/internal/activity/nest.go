package activity

import (
	"math"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// resolveWrappers makes each Wrapper a Caller if an op, an executor or another wrapper
// lies within its time, and otherwise an Op. For a call of a function it is enough that an
// executor starts, since an executor's thread may be held up after it has woken the caller.
func (l *Log) resolveWrappers() {
	firstEnd := model.Time(math.MaxInt64)     // the earliest end among such spans that start later
	nextExecutor := model.Time(math.MaxInt64) // when the next executor starts
	for i, s := range slices.Backward(l.spans) {
		if s.Role == Wrapper {
			if l.spans[i].Role = Op; firstEnd <= s.End || nextExecutor < s.End && names.TFCalls.Has(l.b.Labels[s.Label].Type) {
				l.spans[i].Role = Caller
			}
		}
		if s.Role == Executor {
			nextExecutor = s.Start
		}
		if s.Role == Wrapper || s.Role == Executor || s.Role == Op {
			firstEnd = min(firstEnd, s.End)
		}
	}
}

// A frame is an entry in a thread's stack of open spans.
type frame struct {
	*span
	op       *span // the innermost op, which is this span or one around it
	loading  bool  // whether this span or one around it waits for input data
	launches bool  // whether it contains a launch or copy call
}

// contains reports whether s, which starts no earlier than f, lies inside f. It is
// enough that the middle of s does, because the framework and the GPU's tracer round
// their time stamps differently.
func (f *frame) contains(s *span) bool {
	return s.Start+(s.End-s.Start)/2 < f.End || s.End <= f.End
}

// nest follows the nesting of spans on each host thread. It gives each op and executor
// its kind, and attributes each API call to the op around it.
func (l *Log) nest() {
	stacks := make([][]frame, len(l.b.Lanes))
	for i := range l.spans {
		s := &l.spans[i]
		if s.Kind.OnDevice() {
			continue
		}
		stack := stacks[s.Lane]
		for len(stack) > 0 && !stack[len(stack)-1].contains(s) {
			stack = stack[:len(stack)-1]
		}
		f := frame{span: s, loading: s.Kind == model.InputWait}
		if len(stack) > 0 {
			outer := stack[len(stack)-1]
			f.op, f.loading = outer.op, f.loading || outer.loading
		}
		if s.Role == Op {
			// An op that runs while the thread waits for input is loading data, and must
			// not count as the model's compute.
			if f.op = s; !f.loading {
				s.Kind = model.HostOp
			}
		}
		if s.Role == API && f.op != nil {
			l.attribute(s, f.op)
		}
		if s.Role == API && (s.Kind == model.LaunchCall || s.Kind == model.CopyCall) {
			markDispatch(stack)
		}
		stacks[s.Lane] = append(stack, f)
	}
}

// markDispatch gives the kind Dispatch to the ops and executors around a launch or copy
// call.
func markDispatch(stack []frame) {
	for i := len(stack) - 1; i >= 0 && !stack[i].launches; i-- {
		f := &stack[i]
		if f.launches = true; f.Role == Op || f.Role == Executor {
			f.Kind = model.Dispatch
		}
	}
}

// attribute gives s the op and op type of the span to, unless s already has an op.
func (l *Log) attribute(s, to *span) {
	if l.b.Labels[s.Label].Op != "" || l.b.Labels[to.Label].Op == "" {
		return
	}
	pair := uint64(s.Label)<<32 | uint64(to.Label)
	id, ok := l.attributed.Get(pair)
	if !ok {
		id = l.b.WithOp(s.Label, to.Label)
		l.attributed.Put(pair, id)
	}
	s.Label = id
}

// shareOps copies the op between device work and the call that issued it, if only one of
// them has it.
func (l *Log) shareOps(issuers model.Issuers) {
	for i := range l.spans {
		if s := &l.spans[i]; s.Kind.OnDevice() && issuers[s.Link] != nil {
			l.attribute(s, issuers[s.Link])
			l.attribute(issuers[s.Link], s)
		}
	}
}

// addCalls adds Call spans that cover the time inside steps, callers and executors. It
// leaves out waits and the tracer's own work, because in the ledger a Call takes
// priority over those.
func (l *Log) addCalls() {
	var calls, waits []model.Span
	for _, s := range l.spans {
		switch {
		case s.Kind == model.Marker, s.Role <= Executor:
			calls = extend(calls, s)
		case s.Kind == model.Sync, s.Kind == model.Profiler:
			waits = extend(waits, s)
		}
	}
	lane := l.b.Lane(Thread("calls"))
	add := func(start, end model.Time) {
		if start < end {
			l.b.Add(model.Span{Start: start, End: end, Kind: model.Call, Lane: lane})
		}
	}
	for _, c := range calls {
		for len(waits) > 0 && waits[0].Start < c.End {
			add(c.Start, waits[0].Start)
			if c.Start = max(c.Start, waits[0].End); c.Start >= c.End {
				break
			}
			waits = waits[1:]
		}
		add(c.Start, c.End)
	}
}

// extend adds s to a list of disjoint spans, and merges it with the last if they touch.
// Spans must be added in order of Start.
func extend(union []model.Span, s model.Span) []model.Span {
	if n := len(union); n > 0 && s.Start <= union[n-1].End {
		union[n-1].End = max(union[n-1].End, s.End)
		return union
	}
	return append(union, s)
}

package xspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

const (
	eagerCall   = "EagerLocalExecute: " // followed by the op or function
	eagerKernel = "EagerKernelExecute"
)

// scopes classifies the runtime's own spans. Any other only encloses.
var scopes = names.Rules[activity.Class]{
	{Means: activity.Is(model.Setup), Names: names.Set{"TRTEngineOp::BuildEngine", "PJRT_Client_Compile*", "*Client::Compile*",
		"backend_compile*", "XlaCompile:*", "XlaCompileBackend:*", "XlaPassPipeline:*", "XlaAutotuner*"}},
	{Means: activity.Is(model.CopyCall), Names: names.Set{"Staging CPU buffer*"}},
	{Means: activity.Is(model.InputWait), Names: names.Set{"IteratorGetNextOp::*", "IteratorGetNextAsOptionalOp::*"}},
	{Means: activity.Is(model.Prepare), Names: names.Set{"convert_to_tensor", "tf.constant"}},
	{Means: activity.Is(model.Fetch), Names: names.Set{"TFE_DeleteTensorHandle"}},
	{Means: activity.Is(model.Call), Names: names.Set{"EagerCopyToDevice*", "ValidateInputTypeAndPlacement", "TensorHandle::GetResourceHandle*"}},
	// ROCm files launches under lines of their own, so that nothing contains them.
	{Means: activity.Is(model.Dispatch), Names: names.Set{"GpuExecutable::ExecuteThunks", "*:XLA GPU module"}},
	{Means: activity.As(activity.Executor), Names: names.Set{"ExecutorState::Process", "TRTEngineOp::*", "*Executable::EnqueueExecution"}},
	// Some releases record no span for an eager op or for XLA's CPU code, only these around it.
	{Means: activity.As(activity.Wrapper), Names: names.Set{eagerKernel, "CpuExecutable::Execute*", "ThunkExecutor::Execute"}},
	{Means: activity.As(activity.Caller), Names: names.Set{"SessionRun", "FunctionRun", "RunGraph", "EagerExecute*", eagerCall + "*", "TFE_Py_*", "PjitFunction(*"}},
}

// runtimeRoots are the spans that the profiler takes for steps when the user marked none.
var runtimeRoots = names.Set{"", "Eager*", "FunctionRun", "SessionRun", "RunGraph", "ExecutorState::Process"}

// addHost adds the events of the host's threads. In a bundle the runner has
// timed the caller's work itself, so all that is traced is the call's.
func addHost(log *activity.Log, events []event, inBundle bool) {
	slices.SortFunc(events, func(a, b event) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), strings.Compare(b.name, a.name))
	})
	grouped := slices.ContainsFunc(events, func(e event) bool { return e.stepName != "" })
	if slices.ContainsFunc(events, func(e event) bool { return e.hloOp != "" && e.correlation == 0 }) {
		addPoolWork(log, events)
	}
	type context struct {
		likeness
		eagerCall *traits // the call around an eager kernel
	}
	type meaning struct {
		activity.Event
		function    string
		isEagerCall bool
	}
	meanings, eagerCalls := map[context]*meaning{}, map[*line]*event{}
	for i := range events {
		e := &events[i]
		if e.end == e.start && e.correlation == 0 {
			continue // an instant, which the JSON leaves out
		}
		c := context{likeness: e.likeness()}
		if call := eagerCalls[e.line]; call != nil && e.end <= call.end && strings.Contains(e.name, eagerKernel) {
			c.eagerCall = call.traits
		}
		m := meanings[c]
		if m == nil {
			name, eagerOp := e.baseName(), ""
			m = &meaning{Event: activity.Event{Lane: e.line.thread()}, isEagerCall: strings.HasPrefix(name, eagerCall)}
			if m.isEagerCall {
				eagerOp = names.TFNode(strings.TrimPrefix(e.name, eagerCall))
			} else if c.eagerCall != nil && name == eagerKernel {
				eagerOp = names.TFNode(strings.TrimPrefix(c.eagerCall.name, eagerCall))
			}
			m.Class, m.Label = classify(e, name, eagerOp)
			if inBundle && (m.Kind == model.Prepare || m.Kind == model.Fetch) {
				m.Kind = model.Call
			}
			m.function, meanings[c] = e.entry(name, eagerOp, grouped), m
		}
		if m.isEagerCall {
			eagerCalls[e.line] = e
		}
		out := m.Event
		if out.Start, out.End = e.start, e.end; out.Role == activity.API {
			out.ID.Correlation = e.correlation
		}
		log.Add(out)
		if m.function != "" {
			log.Add(activity.Event{Class: activity.As(activity.Entry), Start: e.start, End: e.end, Lane: out.Lane, Label: model.Label{Name: m.function}})
		}
	}
}

// addPoolWork adds the tasks of the threads that do an op's arithmetic. XLA's
// CPU ops hand it to them and return, so their own spans may hold little of it.
func addPoolWork(log *activity.Log, events []event) {
	begun := map[*line]*event{}
	for i := range events {
		e := &events[i]
		if !strings.Contains(e.line.name, "Eigen") {
			continue
		}
		task := activity.Event{Class: activity.Is(model.HostOp), Start: e.start, End: e.end, Lane: e.line.thread(), Label: model.Label{Name: "XLA thread pool"}}
		switch e.name {
		case "ThreadpoolListener::StartRegion":
			begun[e.line] = e
		case "ThreadpoolListener::StopRegion":
			if start := begun[e.line]; start != nil {
				task.Start, begun[e.line] = start.start, nil
				log.Add(task)
			}
		case "ThreadpoolListener::Region":
			log.Add(task)
		}
	}
}

// baseName is e's name without metadata, and without the step's number that the JSON adds.
func (e *event) baseName() string {
	if e.stepName != "" {
		return strings.TrimRight(e.name, " 0123456789")
	}
	if strings.HasSuffix(e.name, "#") {
		return metadata.ReplaceAllString(e.name, "")
	}
	return e.name
}

func classify(e *event, name, eagerOp string) (activity.Class, model.Label) {
	label := model.Label{Name: name}
	if kind, isAPI := names.APICall(name); isAPI || e.correlation != 0 {
		// CUPTI's calls take the name of the kernel or copy that they issue.
		if !isAPI {
			kind = model.LaunchCall
			if e.isCopy() && !e.memset && !strings.HasPrefix(name, "Memset") {
				kind = model.CopyCall
			}
		}
		return activity.Class{Role: activity.API, Kind: kind}, label
	}
	if e.numbered || (e.root || e.stepName != "") && !runtimeRoots.Has(name) {
		return activity.Is(model.Marker), model.Label{Name: cmp.Or(e.stepName, name)}
	}

	class := scopes.Find(name, activity.Is(model.Scope))
	node, opType, isOp := parseOp(name)
	switch {
	case e.hloOp != "":
		class = activity.As(activity.Op)
		label.Op, label.Type = e.op()
	case isOp:
		class, label.Op, label.Type = opClass(opType), node, opType
	case name == eagerKernel && eagerOp != "":
		if label.Op, label.Type = eagerOp, eagerOp; names.TFInputs.Has(eagerOp) {
			class = activity.Is(model.InputWait)
		}
	case strings.HasPrefix(e.functionCall, "traced"): // the call built its graph first
		class = activity.Is(model.Setup)
	case e.functionCall != "":
		class = activity.As(activity.Caller)
	}
	// The input pipeline's own threads work ahead; the step feels them only by waiting.
	if strings.HasPrefix(e.line.name, "tf_data") && class.Role != activity.Fixed {
		class = activity.Is(model.Scope)
	}
	return class, label
}

func opClass(opType string) activity.Class {
	switch {
	case names.TFInputs.Has(opType):
		return activity.Is(model.InputWait)
	case names.TFWaits.Has(opType):
		return activity.Is(model.Sync)
	case names.TFCalls.Has(opType):
		return activity.As(activity.Wrapper)
	}
	return activity.As(activity.Op)
}

// entry names the function that e is a call of, if such calls may be the steps.
// Where the profiler has grouped events into steps, its choice of span stands.
func (e *event) entry(name, eagerOp string, grouped bool) string {
	switch {
	case grouped && e.stepName == "":
	case eagerOp != "":
		if strings.HasPrefix(eagerOp, "__inference") {
			return eagerOp
		}
	case grouped:
		return cmp.Or(name, "step")
	case e.functionCall != "", name == "SessionRun", strings.HasPrefix(name, "PjitFunction("):
		return name
	}
	return ""
}

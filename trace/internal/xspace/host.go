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
func addHost(log *activity.Log, host *hostEvents, inBundle bool) {
	events := host.sorted()
	grouped := slices.ContainsFunc(host.likenesses, func(l likeness) bool { return l.stepName != "" })
	if slices.ContainsFunc(host.likenesses, func(l likeness) bool { return l.hloOp != "" && !l.correlated }) {
		addPoolWork(log, host, events)
	}
	// An eager kernel takes its meaning from the call around it too.
	meanings, inCalls := make([]*hostMeaning, len(host.likenesses)), map[[2]int]*hostMeaning{}
	eagerCalls := map[*line]hostEvent{}
	for _, held := range events {
		e := host.event(held)
		if e.end == e.start && e.correlation == 0 {
			continue // an instant, which the JSON leaves out
		}
		m := meanings[held.like]
		if m == nil {
			m = e.onHost("", grouped, inBundle)
			meanings[held.like] = m
		}
		if strings.HasPrefix(m.name, eagerCall) {
			eagerCalls[e.line] = held
		} else if m.name == eagerKernel {
			if call, ok := eagerCalls[e.line]; ok && e.end <= call.end {
				pair := [2]int{held.like, call.like}
				if inCalls[pair] == nil {
					inCalls[pair] = e.onHost(host.likenesses[call.like].name, grouped, inBundle)
				}
				m = inCalls[pair]
			}
		}
		if m.Role != activity.API {
			e.correlation = 0
		}
		if m.put(log, e.start, e.end, e.correlation); m.entry != nil {
			m.entry.put(log, e.start, e.end, 0)
		}
	}
}

// A hostMeaning says what to make of events of one likeness on the host.
type hostMeaning struct {
	pattern
	name  string   // the baseName
	entry *pattern // to be added too, if such calls may be the steps
}

// onHost is given the name of the eager call that e is inside, or "".
func (e *event) onHost(call string, grouped, inBundle bool) *hostMeaning {
	m := &hostMeaning{name: e.baseName()}
	if strings.HasPrefix(m.name, eagerCall) {
		call = e.name
	}
	var eagerOp string
	if call != "" {
		eagerOp = names.TFNode(strings.TrimPrefix(call, eagerCall))
	}
	m.Lane = e.line.thread()
	m.Class, m.Label = classify(e, m.name, eagerOp)
	if inBundle && (m.Kind == model.Prepare || m.Kind == model.Fetch) {
		m.Kind = model.Call
	}
	if function := e.entry(m.name, eagerOp, grouped); function != "" {
		m.entry = &pattern{Event: activity.Event{Class: activity.As(activity.Entry), Lane: m.Lane, Label: model.Label{Name: function}}}
	}
	return m
}

// addPoolWork adds the tasks of the threads that do an op's arithmetic. XLA's
// CPU ops hand it to them and return, so their own spans may hold little of it.
func addPoolWork(log *activity.Log, host *hostEvents, events []hostEvent) {
	begun := map[*line]model.Time{}
	for _, held := range events {
		e := host.event(held)
		if !strings.Contains(e.line.name, "Eigen") {
			continue
		}
		task := activity.Event{Class: activity.Is(model.HostOp), Start: e.start, End: e.end, Lane: e.line.thread(), Label: model.Label{Name: "XLA thread pool"}}
		switch e.name {
		case "ThreadpoolListener::StartRegion":
			begun[e.line] = e.start
		case "ThreadpoolListener::StopRegion":
			if start, ok := begun[e.line]; ok {
				task.Start = start
				delete(begun, e.line)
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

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

// scopes classifies the runtime's own spans by name. A span that is not listed only
// encloses other work.
var scopes = names.Rules[activity.Class]{
	{Means: activity.OfKind(model.Profiler), Names: names.TracerStalls},
	{Means: activity.OfKind(model.CopyCall), Names: names.Set{"Staging CPU buffer*"}},
	{Means: activity.OfKind(model.InputWait), Names: names.Set{"IteratorGetNextOp::*", "IteratorGetNextAsOptionalOp::*"}},
	{Means: activity.OfKind(model.Prepare), Names: names.Set{"convert_to_tensor", "tf.constant"}},
	{Means: activity.OfKind(model.Fetch), Names: names.Set{"TFE_DeleteTensorHandle"}},
	{Means: activity.OfKind(model.Call), Names: names.Set{"EagerCopyToDevice*", "ValidateInputTypeAndPlacement", "TensorHandle::GetResourceHandle*"}},
	// ROCm records launches on lines of their own. These spans then contain none, so
	// their kind cannot be left to the nesting.
	{Means: activity.OfKind(model.Dispatch), Names: names.Set{"GpuExecutable::ExecuteThunks", "*:XLA GPU module"}},
	{Means: activity.WithRole(activity.Executor), Names: names.Set{executorSpan, "TRTEngineOp::*", "*Executable::EnqueueExecution"}},
	// Some releases record no span for an eager op or for XLA's CPU code, only these around it.
	{Means: activity.WithRole(activity.Wrapper), Names: names.Set{eagerKernel, "CpuExecutable::Execute*", "ThunkExecutor::Execute"}},
	{Means: activity.WithRole(activity.Caller), Names: names.Set{"SessionRun", "FunctionRun", "RunGraph", "EagerExecute*", eagerCall + "*", "TFE_Py_*", "PjitFunction(*"}},
}

// runtimeRoots are the spans that the profiler takes for steps when the user marked none.
var runtimeRoots = names.Set{"", "Eager*", "FunctionRun", "SessionRun", "RunGraph", "ExecutorState::Process"}

// addHost classifies the host's events, and adds them to the log. In a bundle, the runner
// has timed the preparing and fetching of tensors itself, so any such span in the trace
// is part of the call.
func (r *reader) addHost() {
	host, inBundle := &r.host, r.run.Capture != nil
	host.restoreOpenStretches()
	host.sort()
	// grouped says whether the profiler has grouped the events into steps.
	grouped := slices.ContainsFunc(host.keys, func(k eventKey) bool { return k.stepName != "" })
	templates := make([]*hostTemplate, len(host.keys))
	for i, k := range host.keys {
		e := event{attributes: k.attributes, line: k.line}
		if k.correlated {
			e.correlation = 1
		}
		templates[i] = e.classifyOnHost("", grouped, inBundle)
	}
	datasets := findDatasetWork(host, templates)
	if !grouped && !slices.ContainsFunc(templates, func(t *hostTemplate) bool { return t.Kind == model.Marker }) {
		if !r.deviceSteps.mark(r.log, host) && !inBundle {
			datasets.markCalls(r.log)
		}
	}

	var pool poolWork
	var quiet quietStretches
	executor := surveyExecutor(host, templates, r.handoffs.list)
	runsXLA := slices.ContainsFunc(host.keys, func(k eventKey) bool { return k.hloOp != "" && !k.correlated })
	links := newThreadLinks(r.handoffs.list, templates)
	// An eager kernel's op is named only by the eager call around it, so its template
	// depends on the keys of both.
	inCalls, eagerCalls := map[[2]int32]*hostTemplate{}, map[*line]hostEvent{}
	for i, stored := range host.events {
		var e event
		host.restore(&e, stored)
		t := templates[stored.key]
		if runsXLA {
			pool.add(r.log, &e, links)
		}
		id := links.follow(r.log, &e, t)
		if e.end == e.start && e.correlation == 0 {
			continue // The JSON leaves out instants, and both formats must agree.
		}
		if executor.ofOtherCall != nil && executor.ofOtherCall[i] {
			r.log.AddInterned(t.Class, e.start, e.end, r.log.OtherCallsLane(t.Lane), r.log.Label(t.Label), id)
			continue
		}
		if len(executor.launching) > 0 {
			quiet.follow(&e, t, t.Role == activity.Executor && executor.launching[e.handoff])
		}
		if strings.HasPrefix(t.name, eagerCall) {
			eagerCalls[e.line] = stored
		} else if t.name == eagerKernel {
			if call, ok := eagerCalls[e.line]; ok && e.end <= call.end {
				pair := [2]int32{stored.key, call.key}
				if inCalls[pair] == nil {
					inCalls[pair] = e.classifyOnHost(host.keys[call.key].name, grouped, inBundle)
				}
				t = inCalls[pair]
			}
		}
		if name, ok := datasets.disguised[i]; ok {
			r.log.Add(activity.Event{Class: activity.OfKind(model.Setup), Start: e.start, End: e.end, Lane: t.Lane, ID: id,
				Label: model.Label{Name: name, Type: setupDataset}})
			continue
		}
		if t.addTo(r.log, e.start, e.end, id); t.entry != nil {
			t.entry.addTo(r.log, e.start, e.end, activity.ID{})
		}
	}
	quiet.addTo(r.log)
	if executor.ofOtherCall != nil {
		r.disownCutLaunches()
	}
}

// A hostTemplate is the classification of the host events with one eventKey.
type hostTemplate struct {
	template
	name  string    // the result of event.baseName
	entry *template // a further span to add, if the events are calls that may be the steps
}

// classifyOnHost builds the template of a host event. Call is the name of the eager call
// around e, or "".
func (e *event) classifyOnHost(call string, grouped, inBundle bool) *hostTemplate {
	t := &hostTemplate{name: e.baseName()}
	if strings.HasPrefix(t.name, eagerCall) {
		call = e.name
	}
	var eagerOp string
	if call != "" {
		eagerOp = names.TFNode(strings.TrimPrefix(call, eagerCall))
	}
	t.Lane = e.line.thread()
	t.Class, t.Label = classify(e, t.name, eagerOp)
	if inBundle && (t.Kind == model.Prepare || t.Kind == model.Fetch) {
		t.Kind = model.Call
	}
	if function := e.entry(t.name, eagerOp, grouped); function != "" {
		t.entry = &template{Event: activity.Event{Class: activity.WithRole(activity.Entry), Lane: t.Lane, Label: model.Label{Name: function}}}
	}
	return t
}

// poolWork finds the tasks of XLA's thread pool. XLA's CPU ops hand their arithmetic to
// that pool and return, so their own spans may cover little of it.
type poolWork struct {
	begun map[*line]model.Time // the start of each thread's current task
}

// add adds a task to log as an op, if e is one or ends one. It must see e before links does.
func (p *poolWork) add(log *activity.Log, e *event, links *threadLinks) {
	if !strings.Contains(e.line.name, "Eigen") {
		return
	}
	start, ok := p.begun[e.line]
	switch {
	case e.name == taskStart:
		p.begun = put(p.begun, e.line, e.start)
		return
	case e.name == taskStop && ok:
		delete(p.begun, e.line)
	case e.name == wholeTask:
		start = e.start
	default:
		return
	}
	log.Add(activity.Event{Class: activity.OfKind(model.HostOp), Start: start, End: e.end, Lane: e.line.thread(),
		Label: model.Label{Name: "XLA thread pool"}, ID: links.ofTask(e)})
}

// baseName returns e's name without any "#key=value#" metadata, or without the step
// number that the JSON appends.
func (e *event) baseName() string {
	if e.stepName != "" {
		return strings.TrimRight(e.name, " 0123456789")
	}
	if strings.HasSuffix(e.name, "#") {
		return metadata.ReplaceAllString(e.name, "")
	}
	return e.name
}

// classify returns the class and label of a host event, given its base name and the op
// of the eager call around it, if there is one.
func classify(e *event, name, eagerOp string) (activity.Class, model.Label) {
	label := model.Label{Name: name}
	if kind, isAPI := names.APICall(name); isAPI || e.correlation != 0 {
		// CUPTI's tracer names an API call after the kernel or copy that it issues.
		if !isAPI {
			kind = model.LaunchCall
			if e.isCopy() && !e.memset && !strings.HasPrefix(name, "Memset") {
				kind = model.CopyCall
			}
		}
		return activity.Class{Role: activity.API, Kind: kind}, label
	}
	if e.numbered || (e.root || e.stepName != "") && !runtimeRoots.Has(name) {
		return activity.OfKind(model.Marker), model.Label{Name: cmp.Or(e.stepName, name)}
	}

	if setup, ok := setupLabel(e, name, eagerOp); ok {
		return activity.OfKind(model.Setup), setup
	}
	class := scopes.Find(name, activity.OfKind(model.Scope))
	node, opType, isOp := parseOp(name)
	switch {
	case e.hloOp != "":
		class = activity.WithRole(activity.Op)
		label.Op, label.Type = e.op()
	case isOp && names.TFTransfers.Has(opType):
		class, label.Op, label.Type = opClass(opType), opType, opType
	case isOp:
		class, label.Op, label.Type = opClass(opType), node, opType
	case name == eagerKernel && datasetOps.Has(eagerOp): // The call around it is the set-up.
		class = activity.OfKind(model.Scope)
	case name == eagerKernel && eagerOp != "":
		if label.Op, label.Type = eagerOp, eagerOp; names.TFInputs.Has(eagerOp) {
			class = activity.OfKind(model.InputWait)
		}
	case e.functionCall != "":
		class = activity.WithRole(activity.Caller)
	}
	// The input pipeline's threads work ahead of the model. Their ops cost a step
	// nothing unless it waits for them, and that wait has a span of its own.
	if e.line.feedsInput() && class.Role != activity.Fixed {
		class = activity.OfKind(model.Scope)
	}
	return class, label
}

func opClass(opType string) activity.Class {
	switch {
	case names.TFInputs.Has(opType):
		return activity.OfKind(model.InputWait)
	case names.TFWaits.Has(opType):
		return activity.OfKind(model.Sync)
	case names.TFCalls.Has(opType):
		return activity.WithRole(activity.Wrapper)
	}
	return activity.WithRole(activity.Op)
}

// entry returns the name of the function that e is a call of, if such calls may be the
// steps, and otherwise "". If the profiler has grouped the events into steps, only the
// spans that it chose are considered.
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

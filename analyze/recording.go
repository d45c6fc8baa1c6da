package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

// unknownDevice is the Device of a recording in which no call was traced.
const unknownDevice = "unknown"

// A CallGroup is the calls of a recorded program that share a session, feeds,
// fetches, targets and input shapes.
type CallGroup struct {
	Number      int    `json:"number"` // from 1, as Options.Calls takes it
	Description string `json:"description"`
	Calls       int64  `json:"calls"`
	Shown       bool   `json:"shown"`
}

// chooseCalls narrows a recording to the group with the given number, by
// default the first. It returns any other run as it is.
func chooseCalls(run *model.Run, number int) (*model.Run, error) {
	if run.Capture == nil || run.Capture.Recording == nil {
		if number != 0 {
			return nil, fmt.Errorf("%s: it is not a recording, so it has no groups of calls to choose from", run.Name)
		}
		return run, nil
	}
	groups, index := run.Capture.Recording.Groups, max(number-1, 0)
	if number < 0 || index >= len(groups) {
		return nil, fmt.Errorf("%s: it has %s of calls, and none is number %d", run.Name, units.Count(len(groups), "group"), number)
	}
	out, c, g := *run, bundle.Capture{Manifest: run.Capture.Manifest}, &groups[index]
	c.Runner, c.Model, c.Inputs, c.Outputs, c.Machine = g.Runner, g.Model, g.Inputs, g.Outputs, g.Machine
	out.Capture, out.Timelines = &c, nil
	timelines := run.Timelines
	for _, it := range run.Capture.Iterations {
		if it.Group == index {
			c.Iterations = append(c.Iterations, it)
		}
		if it.Trace != "" {
			if it.Group == index {
				out.Timelines = append(out.Timelines, timelines[0])
			}
			timelines = timelines[1:]
		}
	}
	if !slices.ContainsFunc(c.Iterations, func(it bundle.Iteration) bool { return !it.Failed }) {
		return nil, fmt.Errorf("%s: every call of group %d (%s) failed, so there is nothing to measure", run.Name, index+1, describeGroup(g))
	}
	if len(out.Timelines) == 0 {
		blank := &model.Timeline{Labels: []model.Label{{}}}
		for b := range blank.Basis {
			blank.Basis[b] = model.Unrecorded
		}
		blank.Basis[model.HostTime] = model.Estimated
		out.Timelines = []*model.Timeline{blank}
	}
	return &out, nil
}

// recording is nil unless the run is of a user's own program.
func (m *measured) recording() *bundle.Recording {
	if m.Capture == nil {
		return nil
	}
	return m.Capture.Recording
}

// group is the one that a recording was narrowed to.
func (m *measured) group() *bundle.Group {
	return &m.Capture.Recording.Groups[m.Capture.Iterations[0].Group]
}

// inferred reports whether the run was watched from outside: prepare is then
// an estimate, and what follows the call is unknown.
func (m *measured) inferred() bool { return m.recording() != nil && !m.recording().Marked }

func (p pair) recorded() bool { return p.a.recording() != nil || p.b.recording() != nil }

// unknown reports whether a side is a recording that could not tell a fact of
// its environment, so that the two cannot be said to differ in it.
func (e evidence) unknown(key string) bool {
	return slices.ContainsFunc([]*Analysis{e.A, e.B}, func(a *Analysis) bool {
		_, known := a.Environment[key]
		return a.run.recording() != nil && !known
	})
}

// inputsDiffer reports whether two bundles are known to be fed other types or
// shapes. A program feeds its inputs in any order.
func (e evidence) inputsDiffer() bool {
	sorted := func(a *Analysis) []string { return slices.Sorted(strings.SplitSeq(a.Environment["inputs"], ", ")) }
	if e.contrast.recorded() {
		return !e.unknown("inputs") && !slices.Equal(sorted(e.A), sorted(e.B))
	}
	return e.A.Environment["inputs"] != e.B.Environment["inputs"]
}

// standIns returns the steps of a recording that has no timed call: its traced
// calls, as long as their traces, or else whatever calls succeeded.
func (m *measured) standIns(traced []bundle.Iteration) (calls []bundle.Iteration) {
	for i, it := range traced {
		it.Run = int64(m.traced[i].length())
		calls = append(calls, it)
	}
	if len(calls) > 0 {
		return calls
	}
	calls = slices.DeleteFunc(slices.Clone(m.Capture.Iterations), func(it bundle.Iteration) bool { return it.Failed })
	if len(calls) > 1 {
		return calls[1:] // the first is cold
	}
	return calls
}

// unseenBy returns what m's typical step holds that the other side's cannot,
// and that may therefore be missing from it: building inputs before their tensors
// exist, reading results, and the part of a binding's call that lies around TF_SessionRun.
func (m *measured) unseenBy(other *measured) (l ledger) {
	if !other.inferred() || m.Capture == nil || m.inferred() && !other.fillsUnseen() {
		return l
	}
	mine, theirs := m.ledger(typical), other.ledger(typical)
	l[hostPrepare] = max(0, mine[hostPrepare]-theirs[hostPrepare])
	if between := other.betweenCalls(); between != nil {
		l[hostPrepare] = min(l[hostPrepare], model.Time(*between))
	}
	if !m.inferred() {
		l[hostFetch] = mine[hostFetch]
		// What passes outside the traces of both is as much the recording's.
		l[unresolved] = min(max(0, mine.unresolved()-theirs.unresolved()), maxBindingTime)
	}
	return l
}

// fillsUnseen reports whether most inputs were filled out of the recording's sight.
func (m *measured) fillsUnseen() bool {
	return m.inferred() && m.mostSteps(func(it *bundle.Iteration) bool { return it.ReusedInput })
}

// maxBindingTime is more than Python or Java spends around one TF_SessionRun.
// Beyond it, two runs' unresolved times differ by noise.
const maxBindingTime = model.Millisecond

// describeRecording takes out of a what a recording does not know, and adds what only it does.
func (m *measured) describeRecording(a *Analysis) {
	g := m.group()
	a.Reported, a.Between = nil, m.betweenCalls()
	a.DetailBasis = map[string]string{rows[hostGC].name: model.Unrecorded.String()}
	if m.inferred() {
		a.Phases.Fetch, a.Phases.Release = nil, nil
		a.DetailBasis[rows[hostPrepare].name], a.DetailBasis[rows[hostFetch].name] = model.Estimated.String(), model.Unrecorded.String()
		a.Basis[model.HostTime.String()] = max(m.Basis[model.HostTime], model.Estimated).String()
	}
	if m.steps[0].iteration.Role != bundle.Timed || len(m.traced) == 0 {
		a.TracingCost = nil
	}

	env := a.Environment
	env["threads"], env["language"], env["device"] = g.Threads, g.Language, a.Device
	if len(m.traced) == 0 {
		a.Device, env["device"] = unknownDevice, ""
		for _, r := range []row{hostAlloc, hostSetup, hostOps, hostBinding} {
			a.DetailBasis[rows[r].name] = model.Unrecorded.String()
		}
	}
	if g.ShapesVary {
		env["inputs"] = ""
	}
	maps.DeleteFunc(env, func(key, value string) bool { return value == "" && !strings.HasPrefix(key, "env.") })

	for i := range m.recording().Groups {
		other := &m.recording().Groups[i]
		a.CallGroups = append(a.CallGroups, CallGroup{i + 1, describeGroup(other), other.Calls, other == g})
	}
}

// betweenCalls is the mean time from the end of a timed call to the start of
// the next, or nil if calls overlap or some are missing.
func (m *measured) betweenCalls() *time.Duration {
	calls := m.Capture.Iterations
	if m.group().Calls > int64(len(calls)) {
		return nil
	}
	var pauses []model.Time
	for i, it := range calls[1:] {
		if it.Overlapped {
			return nil
		}
		if last := calls[i]; last.Role == bundle.Timed && it.Role == bundle.Timed {
			pauses = append(pauses, model.Time(max(0, it.Start-last.Start-last.Latency())))
		}
	}
	if len(pauses) == 0 {
		return nil
	}
	return new(time.Duration(mean(pauses)))
}

// describeGroup says in a few words what a group's calls feed, fetch and run.
func describeGroup(g *bundle.Group) string {
	const most = 3
	var parts []string
	add := func(verb string, names []string) {
		if len(names) > most {
			names = append(names[:most:most], fmt.Sprint(len(names)-most, " more"))
		}
		if len(names) > 0 {
			parts = append(parts, verb+" "+listed(names))
		}
	}
	add("feeds", each(g.Inputs, func(in bundle.Input) string {
		if g.ShapesVary {
			return in.Name + " in many shapes"
		}
		return in.Name + " " + describeInputs([]bundle.Input{in})
	}))
	add("fetches", each(g.Outputs, func(out bundle.Output) string { return out.Name }))
	add("runs", g.Targets)
	where := fmt.Sprint("session ", g.Session)
	if g.Process > 1 {
		where += fmt.Sprint(" of process ", g.Process)
	}
	return strings.Join(append([]string{where}, parts...), ", ")
}

package analyze

import (
	"fmt"
	"strings"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

// maxGroupsListed keeps a note short. JSON has every group.
const maxGroupsListed = 5

// countSteps counts the steps of a capture whose call matches.
func (m *measured) countSteps(match func(*bundle.Iteration) bool) (n int) {
	for _, s := range m.steps {
		if match(s.iteration) {
			n++
		}
	}
	return n
}

func (m *measured) mostSteps(match func(*bundle.Iteration) bool) bool {
	return 2*m.countSteps(match) > len(m.steps)
}

// inputsComeEarly reports whether most inputs existed before the previous call
// ended. All the time between two calls then passes for prepare.
func (m *measured) inputsComeEarly() bool {
	return m.inferred() && m.mostSteps(func(it *bundle.Iteration) bool { return it.EarlyInput })
}

// recordingRemarks says what a recording shows, and what it cannot.
func (m *measured) recordingRemarks(warnings, notes *remarkList) {
	r, g, calls := m.recording(), m.group(), m.Capture.Iterations
	var failed, selfTraced, traces, lastTraced int
	for i, it := range calls {
		switch {
		case it.Failed:
			failed++
		case it.SelfTraced:
			selfTraced++
		}
		if it.Trace != "" {
			traces, lastTraced = traces+1, i+1
		}
	}

	made := units.Count(int(g.Calls), "call")
	switch role := m.steps[0].iteration.Role; {
	case role == bundle.Traced:
		warnings.add(true, "No untraced call followed the warm-up, so these times are those of the traces: they include tracing, "+
			"and leave out the call's own overhead. Record more calls, and trace fewer of them (--every).")
	case len(calls)-failed == 1 && m.likeSessions() > 1:
		warnings.add(true, "The program opens a new session for each such call (%d or more), so each also does a first call's set-up. "+
			"Keep one session, and call it again.", m.likeSessions())
	case len(calls)-failed == 1:
		warnings.add(true, "The program made one such call, and a first call also does the set-up. Record a loop of calls.")
	case role != bundle.Timed:
		warnings.add(true, "None of the %s was a warm, untraced one, so all but the first stand in. Record more calls, or lower --skip.", made)
	}
	warnings.add(len(m.traced) == 0, "No call was traced (%s, with --skip %d and --limit %d), so the time inside a call is unresolved, "+
		"and the device unknown.", made, r.Skip, r.Limit)
	warnings.add(len(m.traced) == 1 && traces == 1, "The only trace is the first, in which the tracer starts up and may slow the ops.")
	overlapped := m.countSteps(func(it *bundle.Iteration) bool { return it.Overlapped })
	warnings.add(overlapped > 0, "%d of the %s overlapped another call. Such calls share the cores and the device, so each takes longer "+
		"than it would alone; on a GPU, a trace holds the others' kernels too.", overlapped, units.Count(len(m.steps), "timed call"))
	warnings.add(failed > 0, "Left out: %s that failed.", units.Count(failed, "call"))
	warnings.add(g.ShapesVary, "These calls have inputs of many shapes, so the traced ones may not be typical of the rest.")
	warnings.add(r.Ungrouped > 0, "The program has too many sessions or kinds of call, so %s could not be kept.", units.Count(int(r.Ungrouped), "call"))
	warnings.add(r.LostTraces > 0, "%s could not be stored or read.", units.Count(r.LostTraces, "trace"))

	notes.add(true, "%s", m.groupsNote())
	notes.add(g.Calls > int64(len(calls)), "Of its %s, the recording keeps %d, from the start and the end of the run.", made, len(calls))
	notes.add(traces > 0 && traces == r.Limit && 4*lastTraced < len(calls) && g.Calls == int64(len(calls)),
		"The traces are all from the first %s. To spread them over the run, record with --every %d.", units.Count(lastTraced, "call"), len(calls)/max(r.Limit, 1))
	notes.add(selfTraced > 0, "The program traced %s itself; those are not among the timed ones.", units.Count(selfTraced, "call"))
	notes.add(m.inferred(), "A step runs from the allocation of its first new input, or the end of the previous call if later, until "+
		"TF_SessionRun returns. So host.prepare is an estimate, and reading and freeing the results are not recorded.")
	notes.add(m.inputsComeEarly(), "The inputs are allocated ahead, or while other threads call. So host.prepare is the time since "+
		"any call ended, which may be more or less than filling them takes.")
	notes.add(m.fillsUnseen(), "The program reuses its input tensors, or makes them from buffers of its own. So the time spent "+
		"filling them is between the steps, not in host.prepare.")
	notes.add(len(m.traced) > 0 && m.steps[0].iteration.Role == bundle.Timed,
		"Tracing can leave a process slower, and the timed calls follow traced ones. To check, record again with --limit 0.")
	if r.Marked {
		fields := strings.NewReplacer("--skip", "Sampling.Skip", "--every", "Sampling.Every", "--limit", "Sampling.Limit")
		*warnings, *notes = each(*warnings, fields.Replace), each(*notes, fields.Replace)
	}
}

// likeSessions counts the sessions of the process that made just one call like the shown group's.
func (m *measured) likeSessions() (n int) {
	shown := m.group()
	for _, g := range m.recording().Groups {
		if g.Session = shown.Session; g.Calls == 1 && g.Model == shown.Model && describeGroup(&g) == describeGroup(shown) {
			n++
		}
	}
	return n
}

// groupsNote names the group that is shown, and the others.
func (m *measured) groupsNote() string {
	groups, shown := m.recording().Groups, m.Capture.Iterations[0].Group
	describe := func(i int) string {
		return fmt.Sprintf("%s: %s", units.Count(int(groups[i].Calls), "call"), describeGroup(&groups[i]))
	}
	if len(groups) == 1 {
		return "This shows the only group (" + describe(0) + ")."
	}
	var others []string
	for i := range groups {
		if i != shown && len(others) < maxGroupsListed {
			others = append(others, fmt.Sprintf("%d (%s)", i+1, describe(i)))
		}
	}
	if more := len(groups) - 1 - len(others); more > 0 {
		others = append(others, fmt.Sprint(more, " more"))
	}
	return fmt.Sprintf("This shows group %d of %d (%s). --calls chooses another: %s.", shown+1, len(groups), describe(shown), strings.Join(others, "; "))
}

// recordingRemarks says what limits the comparison of a recording with another bundle.
func (p pair) recordingRemarks(g *Gap, warnings, notes *remarkList) {
	notes.add(true, "A recording is of one process, so its interval comes from blocks of consecutive calls. Variation from run to run "+
		"is unmeasured, and any change in the machine between the two runs counts as part of the gap.")
	notes.add(p.a.Capture.Model.SHA256 == "" || p.b.Capture.Model.SHA256 == "",
		"A recording does not know its model's file, so only inputs and ops were checked to be alike.")
	for _, s := range []struct {
		name, otherName string
		this, other     *Analysis
		slower          bool
	}{{"A", "B", g.A, g.B, g.Verdict == Faster}, {"B", "A", g.B, g.A, g.Verdict == Slower}} {
		unseen, gap := s.other.run.unseenBy(s.this.run), model.Time(g.Step.Wall.Abs())
		list := notes
		if share(unseen.wall(), gap) > minBearing {
			list = warnings
		}
		list.add(unseen.wall() > 0, "%s's step includes up to %s of work that %s's recording may not see: filling inputs, reading results, "+
			"or the language's own work around the call. So %[3]s may be that much slower than it looks. The intervals allow for it.",
			s.otherName, units.Time(unseen.wall()), s.name)

		// Where both sides have time between steps, the remarks on any pair compare it.
		if between := s.this.Between; between != nil && s.other.Between == nil && s.this.run.inferred() && !s.slower {
			warnings.add(share(model.Time(*between), model.Time(s.this.Step.Wall)) > minBetween && model.Time(*between) > gap,
				"%s spends %s between steps, outside the ledger. If it builds its inputs or reads its results then, it is slower than it looks.",
				s.name, units.Time(*between))
		}
	}
}

// minBetween is the share of a step from which the time between steps is worth a warning.
const minBetween = 0.10

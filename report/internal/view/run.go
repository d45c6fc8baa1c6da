package view

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/units"
)

// A Run is one of the runs that a report is about.
type Run struct {
	Name  string
	About string // says in a line what was measured

	// Wall and Unresolved are those of the typical step. WallIsGiven is set when
	// that wall time is the user's own figure.
	Wall, Unresolved time.Duration
	WallIsGiven      bool
	P50, P99         time.Duration
	// OwnTimer is what the runner's own timer reads, if that is not the wall time. Otherwise it is 0.
	OwnTimer time.Duration

	Steps, StepsUsed int
	// Rounds is 0 unless the steps are calls that were timed with tracing off.
	Rounds int

	source    *analyze.Analysis
	drilldown func() *drilldown.Run
}

// Drilldown returns the steps and spans behind the run's figures. It is nil for
// a result that was decoded from JSON.
func (r *Run) Drilldown() *drilldown.Run { return r.drilldown() }

// String names the run and says what it is.
func (r *Run) String() string { return r.Name + ": " + r.About }

// Labels returns a short name for each of the section's runs. In a gap, it is the one that the answer uses, if that is a name.
func (s *Section) Labels() []string {
	if s.gap == nil {
		return []string{s.Runs[0].Name}
	}
	a, b := sideNames(s.gap)
	if _, isKey := SideOf(a); isKey {
		return []string{s.Runs[0].Name, s.Runs[1].Name}
	}
	return []string{a, b}
}

func newRun(a *analyze.Analysis) *Run {
	r := &Run{
		Name: a.Name, About: about(a), Wall: a.Step.Wall, Unresolved: a.Step.Unresolved,
		P50: a.Latency.P50, P99: a.Latency.P99, Steps: a.Steps, StepsUsed: a.StepsUsed, source: a,
		drilldown: sync.OnceValue(func() *drilldown.Run { return drilldown.RunOf(a) }),
	}
	if a.Rounds != nil {
		r.Rounds = *a.Rounds
		if a.Reported != nil && units.Time(*a.Reported) != units.Time(a.Step.Wall) {
			r.OwnTimer = *a.Reported
		}
	} else {
		r.WallIsGiven = a.Reported != nil && *a.Reported == a.Step.Wall
	}
	return r
}

func about(a *analyze.Analysis) string {
	if a.Rounds == nil && hasKinds(a) {
		return fmt.Sprintf("%s, %s, %s in %d kinds, of which one with %d is shown", a.Format, a.Device, units.Count(a.Steps, "step"), len(a.StepKinds), a.StepsUsed)
	}
	if a.Rounds == nil {
		return fmt.Sprintf("%s, %s, %d of %s", a.Format, a.Device, a.StepsUsed, units.Count(a.Steps, "step"))
	}
	model, device, where := a.Environment["model"], a.Device, "in "+units.Count(*a.Rounds, "round")
	if i := slices.IndexFunc(a.CallGroups, func(g analyze.CallGroup) bool { return g.Shown }); i >= 0 {
		rounds := where
		model, where = cmp.Or(model, "A graph"), fmt.Sprintf("of group %d of %d", i+1, len(a.CallGroups))
		if *a.Rounds > 1 {
			where += ", " + rounds
		}
	}
	if device == "unknown" {
		device = "an unknown device"
	}
	return fmt.Sprintf("%s. %s on %s; %d timed and %d traced calls %s", a.Environment["measures"], model, device, a.StepsUsed, a.TracedSteps, where)
}

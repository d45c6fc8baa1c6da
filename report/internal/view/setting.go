package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file gathers what a report needs to stand alone: its title, and what ran on what.

// Title names the whole report.
func (r *Report) Title() string {
	switch {
	case r.Experiment != nil:
		return r.Experiment.Title
	case len(r.Gaps) == 0:
		return "Where the time of " + clip(ownName(r.Alone.Runs[0].source), 2*maxNameLength) + " goes"
	}
	return wording.List(lists.Map(r.Gaps, func(s *Section) string { return s.SideNames[1] })) + " against " + r.Gaps[0].SideNames[0]
}

// A Setting says what one run was, and what it ran on.
type Setting struct{ Name, Hardware, Versions, Workload string }

// notInTrace stands for a part of a Setting that a run does not record.
const notInTrace = "not recorded"

// Settings describes each of the report's runs once.
func (r *Report) Settings() (settings []Setting) {
	var seen []*Run
	for _, s := range r.Sections() {
		for i, run := range s.Runs {
			if !slices.Contains(seen, run) {
				name := run.Name
				if s.Gap != nil {
					name = s.SideNames[i]
				}
				seen, settings = append(seen, run), append(settings, settingOf(name, run))
			}
		}
	}
	if r.Experiment != nil {
		for _, a := range r.Experiment.runs {
			settings = append(settings, settingOf(a.Name, newRun(a)))
		}
		settings = append(settings, r.Experiment.settings...)
	}
	return settings
}

func settingOf(name string, run *Run) Setting {
	var hardware, versions, workload []string
	for _, fact := range (&Section{Runs: []*Run{run}}).Environment() {
		switch value := fact.Values[0]; {
		case fact.Name == "cpu", fact.Name == "os", strings.HasPrefix(fact.Name, "gpu.") && strings.Count(fact.Name, ".") == 1:
			hardware = append(hardware, value)
		case fact.Name == "cores":
			hardware = append(hardware, value+" cores")
		case strings.HasPrefix(fact.Name, "version."):
			versions = append(versions, strings.TrimPrefix(fact.Name, "version.")+" "+value)
		case fact.Name == "model", fact.Name == "inputs":
			workload = append(workload, value)
		}
	}
	join := func(parts []string) string { return cmp.Or(strings.Join(parts, ", "), notInTrace) }
	return Setting{name, join(hardware), join(versions), join(workload)}
}

package analyze

import (
	"iter"

	"github.com/tracegap/tracegap/analyze/internal/ledger"
	"github.com/tracegap/tracegap/analyze/internal/rules"
	"github.com/tracegap/tracegap/analyze/internal/sample"
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// The public results embed these under unexported names; package drilldown says why.
type (
	runDrilldown      = drilldown.RunAttachment
	findingsDrilldown = drilldown.FindingsAttachment
)

// A findingSource holds the findings of a report, and the one run or two that it is about.
type findingSource struct {
	findings []rules.Finding
	runs     []*sample.Summary
}

func attachFindings(findings []rules.Finding, runs ...*sample.Summary) findingsDrilldown {
	return drilldown.AttachFindings(&findingSource{findings, runs})
}

func (s *findingSource) Describe(id, side string) drilldown.Finding {
	for _, f := range s.findings {
		if f.Rule.ID == id && f.Side == side {
			return drilldown.Finding{
				Lead: f.Lead, NamedLead: f.NamedLead, NamedBrief: f.NamedBrief, Where: f.Where, Brief: f.Brief, BriefTime: f.BriefTime,
				Restates: f.Rule.RestatedRows(), AboutStepCount: f.Rule.AboutStepCount,
				SubjectIn: func(run int) drilldown.Subject { return f.SubjectIn(s.runs[run]) },
			}
		}
	}
	return drilldown.Finding{}
}

type runSource struct{ run *sample.Summary }

// Describe returns the steps and spans behind a run's figures, for package report.
func (s runSource) Describe() *drilldown.Run {
	run := s.run
	d := &drilldown.Run{
		Path: run.Path, Rank: run.Rank, JobSize: run.JobSize, GPUName: run.TracedGPUName, Losses: run.Losses, Ops: run.Catalog,
		Coverage: run.Coverage, StepsAreCalls: run.TimesCalls(), Name: run.Name, WallIsGiven: run.Outside != 0,
	}
	for kind := range model.NumKinds {
		d.RowOfKind[kind] = ledger.RowOfKind(kind, run.Run).Name()
	}

	timelines := map[*steps.Timeline]*drilldown.Timeline{}
	describe := func(s steps.Step) drilldown.Step {
		return drilldown.Step{Timeline: timelines[s.Timeline], Start: s.Start, End: s.End, Round: s.Round}
	}
	for _, t := range run.Accounted {
		cut := t.Timeline
		timelines[cut] = &drilldown.Timeline{Timeline: cut.Timeline, Pieces: piecesOf(t)}
	}
	for _, cut := range run.Cut {
		if len(cut.Slots) > 0 {
			timelines[cut] = &drilldown.Timeline{Timeline: cut.Timeline}
		}
		timelines[cut].AsRead, timelines[cut].Steps = cut.AsRead, lists.Map(cut.Steps, describe)
		d.Timelines = append(d.Timelines, timelines[cut])
	}
	describeAccounted := func(s *ledger.Step) drilldown.Step { return describe(*s.Step) }
	d.Steps, d.Explaining = lists.Map(run.Steps, describeAccounted), lists.Map(steps.ByLength(run.Explaining), describeAccounted)
	d.Traced = lists.Map(run.Traced, describeAccounted)
	d.EveryStep = func() []drilldown.ListedStep { return s.everyStep(describe) }
	return d
}

func piecesOf(t *ledger.Timeline) func(start, end model.Time) iter.Seq[drilldown.Piece] {
	return func(start, end model.Time) iter.Seq[drilldown.Piece] {
		return func(yield func(drilldown.Piece) bool) {
			now, wanted := start, true
			t.Sweep([]steps.Window{{Start: start, End: end}}, func(_ int, r ledger.Row, label model.LabelID, d model.Time) {
				wanted = wanted && yield(drilldown.Piece{Start: now, End: now + d, Bucket: r.Bucket(), Row: r.Name(), Label: label})
				now += d
			})
		}
	}
}

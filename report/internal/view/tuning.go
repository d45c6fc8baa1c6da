package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

func settingsText(settings map[string]string) string { return runnerspec.Settings(settings).String() }

func tuningExperiment(r *tuning.Result) *Experiment {
	e := &Experiment{Title: "Tuning " + r.Baseline, Answer: tuningAnswer(r), Warnings: r.Warnings, Blocks: []Block{trialTable(r)}}
	if r.Run != nil {
		e.runs = []*analyze.Analysis{r.Run}
	}
	var ending Block
	if r.OwnCode != "" {
		ending.say("No setting mends the program's own code. " + r.OwnCode)
	}
	for _, part := range []struct {
		lead  string
		lines []string
	}{{"To keep the saving, put this where your program sets its runtime up, after any settings of its own:", r.Code}, {"Run this in its shell before it starts:", r.Shell}} {
		if len(part.lines) > 0 {
			ending.say(part.lead)
			ending.code(part.lines...)
		}
	}
	if r.Check != "" {
		ending.say("To measure it again:")
		ending.code(r.Check)
	}
	e.Blocks = append(e.Blocks, ending)
	return e
}

func describeSaving(t *tuning.Trial) string {
	if t.Interval == nil {
		return "too few rounds gave no interval"
	}
	return fmt.Sprintf("the 95%% interval of its saving is %s to %s", units.Time(t.Interval[0]), units.Time(t.Interval[1]))
}

// hiddenSaving is the share of a step that a trial must be known not to save, for "nothing helped" to stand alone.
const hiddenSaving = 0.1

// maxTrialName is the most characters of a trial's settings that fit in its row.
const maxTrialName = 28

func tuningAnswer(r *tuning.Result) []string {
	var answer wording.Sentences
	tried, baseline := units.Count(len(r.Trials), "trial"), r.Baseline
	if strings.Contains(baseline, " ") {
		baseline = `"` + baseline + `"`
	}
	switch best := r.Best; {
	case best != nil:
		answer.Add(true, fmt.Sprintf("%s saves %s a step (%.0f%%), of the %s that %s takes.",
			settingsText(best.Settings), units.Time(*best.Saves), 100*best.Share, units.Time(r.Wall), baseline))
		answer.Add(true, fmt.Sprintf("That is from %s, in which %s.", units.Count(best.Rounds, "fresh round"), describeSaving(best)))
		if best.Cause != nil {
			answer.Add(true, fmt.Sprintf("The saving is mostly in %s.", wording.OfRow(*best.Cause).Activity))
		}
		answer.Add(best.OutputsMatch != nil, "The outputs match.")
		answer.Add(best.OutputsMatch == nil, "The outputs could not be checked, so check them yourself.")
	case r.Interrupted:
		answer.Add(true, fmt.Sprintf("The search was interrupted after %s, and no saving is proven.", tried))
	default:
		answer.Add(true, fmt.Sprintf("Nothing helped: in %s, no setting was shown to make %s faster than its %s a step.", tried, baseline, units.Time(r.Wall)))
	}
	for _, t := range r.Trials {
		if t.Outcome == tuning.NotConfirmed {
			answer.Add(true, fmt.Sprintf("%s looked best, but %s did not bear that out: %s.", settingsText(t.Settings), units.Count(t.Rounds, "fresh round"), describeSaving(t)))
		}
		answer.Add(t.Outcome == tuning.ChangesOutputs, settingsText(t.Settings)+" changes the outputs, so it was not chosen.")
	}
	tooNoisy := lists.Count(r.Trials, func(t *tuning.Trial) bool {
		undecided := t.Outcome == tuning.Dropped || t.Outcome == tuning.NotConfirmed
		return undecided && (t.Interval == nil || float64(t.Interval[1]) > hiddenSaving*float64(r.Wall))
	})
	answer.Add(r.Best == nil && !r.Interrupted && tooNoisy > 0, fmt.Sprintf(
		"But noise could hide a saving of over %.0f%% in %s; a larger --budget or a quieter machine would tell.", 100*hiddenSaving, units.Count(tooNoisy, "trial")))
	return answer
}

func trialTable(r *tuning.Result) (b Block) {
	scale := units.ScaleFor(r.Wall)
	if len(r.Trials) > 0 {
		b.Table = &Table{Title: "Trials", Unit: scale.Unit, Columns: columns("saves", "share", "95% interval", "outcome")}
	}
	signed := func(d time.Duration) string { return scale.Signed(int64(d)) }
	for i, t := range r.Trials {
		cells := []Cell{3: {Text: string(t.Outcome)}}
		if t.Saves != nil {
			cells[0], cells[1].Text = timeCell(scale.Signed, *t.Saves), fmt.Sprintf("%+.0f%%", 100*t.Share)
		}
		if t.Interval != nil {
			cells[2].Text = signed(t.Interval[0]) + " to " + signed(t.Interval[1])
		}
		name := settingsText(t.Settings)
		if len(name) > maxTrialName {
			name = fmt.Sprint("trial ", i+1)
			b.say(fmt.Sprintf("Trial %d is %s.", i+1, settingsText(t.Settings)))
		}
		b.Table.Rows = append(b.Table.Rows, Row{Name: name, Kind: LineRow, Cells: cells})
	}
	if slices.ContainsFunc(r.Trials, func(t *tuning.Trial) bool { return t.Saves != nil }) {
		b.say("Each trial took turns with the baseline, at a time of its own, so compare their shares. One is dropped if it saves " +
			"little, or hardly more than a simpler one. Only a confirmed saving is proven, since the best of many trials flatters itself.")
	}
	for _, t := range r.Trials {
		if t.Finding != nil {
			b.say(fmt.Sprintf("%s is the fix of the finding %s.", settingsText(t.Settings), *t.Finding))
		}
		if t.Error != nil {
			reason, _, _ := strings.Cut(*t.Error, "; its log ends:")
			b.label("Failed", reason+".")
		}
	}
	if len(r.Untried) > 0 {
		label := "There was no time for"
		if r.Interrupted {
			label = "The interruption left no result for"
		}
		b.label(label, wording.List(lists.Map(r.Untried, settingsText))+".")
	}
	return b
}

// Package tune searches for settings that make a runner or a command faster, and proves what they save.
//
// It has four stages. One round of the baseline gives the findings, and with them the candidates. Each
// candidate is screened in a few rounds, in turns with the baseline. The best few, and their combination,
// then race. The winner is measured again in fresh rounds, because the best of many noisy trials flatters
// itself. Only that last measurement can support a claim.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// DefaultBudget is the time that a search takes, unless it is given another.
const DefaultBudget = 5 * time.Minute

// These are the shares of the budget for screening and for the race. The rest is for the fresh rounds.
const screeningShare, raceShare = 0.4, 0.2

const (
	// A stage has this many rounds, if they fit its share. A command has twice as many, since it takes
	// long turns, and the budget cannot shorten those.
	screeningRounds, raceRounds, finalRounds = 3, 4, 8
	// batchSize is how many candidates are screened at once. They all hold the model in memory.
	batchSize = 3
	// maxFinalists is how many go on to the race, besides their combination.
	maxFinalists = 3
	// minShare is the least saving that is worth following up. A gap has no verdict below it either.
	minShare = 0.01
)

// A Search says what to tune, and how.
type Search struct {
	Baseline capture.Runner
	// IsCommand is set if the Baseline is a command of the user's own.
	IsCommand bool
	// Try, unless it is empty, takes the place of the candidates that the search would choose.
	Try    []runnerspec.Settings
	Budget time.Duration
	// Rounds is the number of fresh rounds for the winner, or 0 for the default.
	Rounds int
	// Flags are those that a comparison needs to run the same model in the same way.
	Flags []string

	Measure  Measure
	Progress io.Writer
}

// A Measure runs some sides in turns, for at most so many rounds and about so much time. It returns an
// analysis or a failure for each, or else an error for them all.
type Measure func(ctx context.Context, sides []capture.Runner, rounds int, budget time.Duration) (runs []*analyze.Analysis, failures []error, err error)

// A search is a Search in progress.
type search struct {
	Search
	result *tuning.Result
	survey *analyze.Analysis
	began  time.Time
}

// Run carries out the search. If ctx ends after the baseline has run, it returns the trials so far with the error.
func Run(ctx context.Context, config Search) (*tuning.Result, error) {
	s := &search{Search: config}
	if s.Budget = cmp.Or(s.Budget, DefaultBudget); s.IsCommand {
		s.Baseline, _ = s.Baseline.With("outputs=true")
	}
	s.say("Measuring the baseline.")
	runs, failures, err := s.Measure(ctx, []capture.Runner{s.Baseline}, 1, s.Budget/20)
	if err != nil || failures[0] != nil {
		return nil, cmp.Or(append([]error{err}, failures...)...)
	}
	s.survey, s.began = runs[0], time.Now()
	s.result = &tuning.Result{
		Schema: s.survey.Schema, Baseline: s.survey.Name, Wall: s.survey.Step.Wall, OwnCode: ownCode(s.survey),
		Trials: []*tuning.Trial{}, Untried: []map[string]string{}, Code: []string{}, Shell: []string{}, Warnings: []string{},
	}
	if err = s.run(ctx); err != nil && ctx.Err() == nil {
		return nil, err
	}
	s.result.Interrupted = err != nil
	return s.result, err
}

func (s *search) run(ctx context.Context) error {
	if err := s.screen(ctx, s.candidates()); err != nil {
		return err
	}
	finalists := s.keepBest(maxFinalists)
	if combined := combine(finalists); combined != nil {
		finalists = append(finalists, combined)
	}
	if len(finalists) > 1 {
		s.say("Racing the best %d.", len(finalists))
		if _, err := s.try(ctx, finalists, s.rounds(raceRounds), s.share(raceShare)); err != nil {
			return err
		}
	}
	if winners := s.keepBest(1); len(winners) == 1 {
		return s.confirm(ctx, winners[0])
	}
	return nil
}

func (s *search) share(share float64) time.Duration { return time.Duration(share * float64(s.Budget)) }

func (s *search) rounds(ofRunner int) int {
	if s.IsCommand {
		return 2 * ofRunner
	}
	return ofRunner
}

func (s *search) say(format string, args ...any) {
	if s.Progress != nil {
		fmt.Fprintln(s.Progress, plain.Line(fmt.Sprintf(format, args...)))
	}
}

// screen tries the candidates in order, for as long as there is time. It always tries the first few.
func (s *search) screen(ctx context.Context, candidates []*tuning.Trial) (err error) {
	batches := slices.Collect(slices.Chunk(candidates, batchSize))
	var last time.Duration // how long a batch has just taken
	for i, batch := range batches {
		left := s.share(screeningShare) - time.Since(s.began)
		// Screening may take the race's time too, rather than leave a candidate out.
		if err == nil && (i == 0 || last < left+s.share(raceShare)) {
			s.say("Trying %d of %d settings.", i*batchSize+len(batch), len(candidates))
			began := time.Now()
			_, err = s.try(ctx, batch, s.rounds(screeningRounds), max(left/time.Duration(len(batches)-i), time.Second))
			last = time.Since(began)
		}
		for _, t := range batch {
			if t.Outcome == "" {
				s.result.Untried = append(s.result.Untried, t.Settings)
			}
		}
	}
	return err
}

// keepBest drops all but the n trials that save most, and returns those. Of two that
// save about as much, it prefers the one with fewer settings.
func (s *search) keepBest(n int) []*tuning.Trial {
	left := slices.DeleteFunc(slices.Clone(s.result.Trials), func(t *tuning.Trial) bool { return t.Outcome != tuning.Promising })
	merit := func(t *tuning.Trial) float64 { return t.Share - 2*minShare*float64(len(t.Settings)) }
	slices.SortStableFunc(left, func(a, b *tuning.Trial) int { return cmp.Compare(merit(b), merit(a)) })
	for _, t := range left[min(n, len(left)):] {
		t.Outcome = tuning.Dropped
	}
	return lists.First(left, n)
}

// confirm measures the winner in fresh rounds, and makes it the best if it is clearly faster in those.
func (s *search) confirm(ctx context.Context, winner *tuning.Trial) error {
	s.say("Measuring %s again, in fresh rounds.", runnerspec.Settings(winner.Settings))
	left := max(s.Budget-time.Since(s.began), s.share(1-screeningShare-raceShare))
	gaps, err := s.try(ctx, []*tuning.Trial{winner}, cmp.Or(s.Rounds, s.rounds(finalRounds)), left)
	if err != nil || winner.Outcome == tuning.Failed || winner.Outcome == tuning.ChangesOutputs {
		return err
	}
	g := gaps[0]
	// A setting that speeds the typical step up may still stall others, as by compiling again.
	if winner.Interval == nil || winner.Interval[0] <= 0 || winner.Share <= minShare || g.OfMean.Verdict == analyze.Slower {
		winner.Outcome = tuning.NotConfirmed
		return nil
	}
	winner.Outcome, s.result.Best, s.result.OwnCode = tuning.Confirmed, winner, ownCode(g.B)
	s.result.Code, s.result.Shell = linesToPaste(s.survey, winner.Settings)
	s.result.Check = s.checkCommand(winner.Settings)
	return nil
}

// try runs some trials in turns with the baseline, and stores what each saves. It returns their gaps, of
// which that of a failed trial is nil. The error is that of the baseline, or of ctx.
func (s *search) try(ctx context.Context, trials []*tuning.Trial, rounds int, budget time.Duration) ([]*analyze.Gap, error) {
	sides := []capture.Runner{s.Baseline}
	for _, t := range trials {
		side, err := s.Baseline.With(runnerspec.Settings(t.Settings).String())
		if sides = append(sides, side); err != nil {
			return nil, err
		}
	}
	runs, failures, err := s.Measure(ctx, sides, rounds, budget)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && len(trials) > 1: // One of them spoilt the whole comparison, as by leaving the GPU.
		return s.tryEach(ctx, trials, rounds, budget)
	case err != nil:
		runs, failures = make([]*analyze.Analysis, 2), []error{nil, err}
	case failures[0] != nil && len(trials) > 1: // They may have taken the memory that it needed.
		return s.tryEach(ctx, trials, rounds, budget)
	case failures[0] != nil:
		return nil, fmt.Errorf("the baseline failed: %w", failures[0])
	}

	gaps := make([]*analyze.Gap, len(trials))
	for i, t := range trials {
		if t.Outcome == "" {
			s.result.Trials = append(s.result.Trials, t)
		}
		if failures[i+1] != nil {
			*t = tuning.Trial{Settings: t.Settings, Finding: t.Finding, Outcome: tuning.Failed, Error: new(failures[i+1].Error())}
			reason, _, _ := strings.Cut(*t.Error, "; its log ends:")
			s.say("  %s: %s", runnerspec.Settings(t.Settings), reason)
			continue
		}
		gaps[i] = analyze.Diff(runs[0], runs[i+1])
		s.judge(t, gaps[i])
		s.say("  %s: saves %s a step (%+.1f%%)", runnerspec.Settings(t.Settings), units.SignedTime(*t.Saves), 100*t.Share)
	}
	return gaps, nil
}

func (s *search) tryEach(ctx context.Context, trials []*tuning.Trial, rounds int, budget time.Duration) (gaps []*analyze.Gap, err error) {
	for _, t := range trials {
		gap, err := s.try(ctx, []*tuning.Trial{t}, rounds, budget/time.Duration(len(trials)))
		if gaps = append(gaps, gap...); err != nil {
			return nil, err
		}
	}
	return gaps, nil
}

// judge stores what a gap says about a trial, in place of what any earlier one said.
func (s *search) judge(t *tuning.Trial, g *analyze.Gap) {
	wall, gap, interval := g.A.Step.Wall, g.Step.Wall, (*analyze.Interval)(nil)
	if i, known := g.Intervals["wall"]; known {
		interval = &i
	}
	if all := g.AllKinds; all != nil { // The gap is then of the kind that moved most, which would flatter the trial.
		wall, gap, interval = all.A, all.Gap, all.Interval
	}
	s.result.Wall, s.result.Warnings, s.result.Run = wall, doubtsAbout(g), g.A
	t.Saves, t.Share, t.Interval, t.Cause, t.Rounds = new(-gap), float64(-gap)/float64(max(wall, 1)), nil, nil, *cmp.Or(g.B.Rounds, new(1))
	if interval != nil {
		t.Interval = &analyze.Interval{-interval[1], -interval[0]}
	}
	if g.CauseClear && g.AllKinds == nil {
		t.Cause = g.Cause
	}
	// A model that gives other outputs each time it runs shows nothing by doing so under a setting.
	if t.OutputsMatch = g.OutputsMatch; isFalse(t.OutputsMatch) && isFalse(analyze.Diff(s.survey, g.A).OutputsMatch) {
		t.OutputsMatch = nil
	}
	switch {
	case isFalse(t.OutputsMatch):
		t.Outcome = tuning.ChangesOutputs
	case t.Share > minShare:
		t.Outcome = tuning.Promising
	default:
		t.Outcome = tuning.Dropped
	}
}

func isFalse(b *bool) bool { return b != nil && !*b }

// doubtsAbout returns the reasons to distrust a gap, apart from the difference in settings that it is about.
func doubtsAbout(g *analyze.Gap) []string {
	doubts := slices.Concat(g.A.Warnings, g.B.Warnings)
	for _, run := range []*analyze.Analysis{g.A, g.B} {
		for _, f := range run.Findings {
			if f.Unfair && !f.Suspected && !f.AboutTimers() {
				doubts = append(doubts, run.Name+": "+f.Saw)
			}
		}
	}
	slices.Sort(doubts)
	return append([]string{}, slices.Compact(doubts)...)
}

// minOwnShare is the share of a step from which a program's own code is worth a word.
const minOwnShare = 0.1

// ownCode says how much of a step is the program's own code, and which line of it takes longest.
func ownCode(run *analyze.Analysis) string {
	var total time.Duration
	for _, s := range run.Sources {
		total += s.Time
	}
	if len(run.Sources) == 0 || float64(total) < minOwnShare*float64(run.Step.Wall) {
		return ""
	}
	top := run.Sources[0]
	return fmt.Sprintf("That takes %s of a step of %s, of which %s is in %s (%s).", units.Time(total), units.Time(run.Step.Wall),
		units.Time(top.Time), wording.FunctionName(top.Function), wording.FileAndLine(top.File, top.Line))
}

package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// A headline is the answer for someone who reads nothing else and has not read the manual. It
// has no row's name and no finding's ID. headline_gap.go words that of a gap.

// maxHeadline is the most characters in a headline. Scripts may rely on it.
const maxHeadline = 319

// Headline returns the headline of any result that [New] takes. That of a comparison joins those of its gaps.
func Headline(result any) string {
	switch r := result.(type) {
	case *analyze.Analysis:
		return runHeadline(r)
	case *analyze.Gap:
		return gapHeadline(r)
	}
	report := New(result)
	if report.Experiment != nil {
		return report.Experiment.Answer[0]
	}
	var all []string
	for _, s := range report.Sections() {
		all = append(all, s.Answer[0])
	}
	return strings.Join(all, " ")
}

// withHeadline joins as many of an answer's first sentences as a headline has room for.
func withHeadline(answer []string) []string {
	for len(answer) > 1 && utf8.RuneCountInString(answer[0]+" "+answer[1]) <= maxHeadline {
		answer = slices.Concat([]string{answer[0] + " " + answer[1]}, answer[2:])
	}
	return answer
}

// A part is one sentence of a headline, in wordings from the fullest to the shortest. An empty
// wording leaves it out.
type part []string

// fit joins the parts. While they are too long, it goes through spare, and moves the part with
// each index on to its next wording. If that is not enough, it leaves out whole parts from the end.
func fit(parts []part, spare ...int) string {
	text := func() string {
		var chosen []string
		for _, p := range parts {
			if len(p) > 0 && p[0] != "" {
				chosen = append(chosen, p[0])
			}
		}
		return strings.Join(chosen, " ")
	}
	for _, i := range spare {
		if utf8.RuneCountInString(text()) > maxHeadline && len(parts[i]) > 1 {
			parts[i] = parts[i][1:]
		}
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return len(p) == 0 })
	for len(parts) > 1 && utf8.RuneCountInString(text()) > maxHeadline {
		parts = parts[:len(parts)-1]
	}
	return clip(text(), maxHeadline)
}

var (
	sentenceEnd = regexp.MustCompile(`[.] \pL`)
	aside       = regexp.MustCompile(` \([^()]*\)`)
	// laterClause matches an alternative or an addition at the end of a sentence.
	laterClause = regexp.MustCompile(`(?:;|, or|, and) .*$`)
)

// sentences returns the first n sentences of text.
func sentences(text string, n int) string {
	if ends := sentenceEnd.FindAllStringIndex(text, n); len(ends) == n {
		return text[:ends[n-1][0]+1]
	}
	return text
}

// advice returns the first two sentences of a remedy, then the first, then that without its
// asides, and then its first clause.
func advice(try string) part {
	brief := aside.ReplaceAllString(sentences(try, 1), "")
	return part{sentences(try, 2), sentences(try, 1), brief, laterClause.ReplaceAllString(brief, ".")}
}

// withoutEvidence shortens a sentence such as "The timings are unreliable: the machine was busy; measure again."
// by what follows its colon, but keeps the remedy.
func withoutEvidence(sentence string) string {
	claim, evidence, hasEvidence := strings.Cut(sentence, ": ")
	if _, remedy, hasRemedy := strings.Cut(evidence, "; "); hasRemedy {
		return claim + "; " + remedy
	} else if hasEvidence {
		return claim + "."
	}
	return sentence
}

// wordsOfRow returns the words for a row of some runs. A bare trace of a CPU has as the binding's time all
// that lies between its ops, which may as well be the program's own code, or a sleep.
func wordsOfRow(row string, runs ...*analyze.Analysis) wording.RowWords {
	if row == "host.binding" && slices.ContainsFunc(runs, func(a *analyze.Analysis) bool { return a.Phases == nil && a.Device == "CPU" }) {
		return wording.BetweenOps
	}
	return wording.OfRow(row)
}

// faultOfRecording returns the first finding that says what is wrong with a recording, but explains
// no time. One about too few steps does not count, since a headline says that by itself.
func faultOfRecording(result drilldown.Result, findings []analyze.Finding) (analyze.Finding, bool) {
	for i, f := range newFindings(result, findings) {
		if public := findings[i]; public.Unfair && public.Because == "" && !f.details().AboutStepCount {
			return public, true
		}
	}
	return analyze.Finding{}, false
}

// muchUnresolved is the share of a step from which a headline explains its unresolved time.
const muchUnresolved = 0.2

const waitBeforeTracing = "Wait for the GPU before the profiler starts, and record again."

// unresolvedInRun says why much of a step is unresolved, and what to record next. Both are empty if little is.
func unresolvedInRun(a *analyze.Analysis) (why, next string) {
	if float64(a.Step.Unresolved) < muchUnresolved*float64(a.Step.Wall) && recorded(a, compute) {
		return "", ""
	}
	reasons, time := unresolvedReasons(a, "it"), units.Time(a.Step.Unresolved)
	fault, hasFault := faultOfRecording(a, a.Findings)
	switch {
	case 2*a.Step.EarlierWork > a.Step.Unresolved && len(reasons) > 0:
		return reasons[0], waitBeforeTracing
	case hasFault && len(reasons) > 0:
		return reasons[len(reasons)-1], fault.Try
	case hasFault:
		return sentences(fault.Cause, 1), fault.Try
	case blindToKernels(a):
		return fmt.Sprintf("For %s of it the GPU may be at work, since this profile cannot see kernels.", time), "Record with Nsight Systems, which can."
	}
	return fmt.Sprintf("For %s of it the trace has no event that says what went on.", time), "Record with a tracer that covers the whole step, such as Nsight Systems."
}

// besides returns the headline, and then the details that it does not hold already, be it as a
// sentence or as a clause about "its" code.
func besides(headline string, details ...[]string) []string {
	isHeld := func(sentence string) bool {
		_, ofCode, isOfCode := strings.Cut(sentence, "'s own code ")
		return strings.Contains(headline, sentence) || isOfCode && strings.Contains(headline, "own code "+strings.TrimSuffix(ofCode, "."))
	}
	return append([]string{headline}, slices.DeleteFunc(slices.Concat(details...), isHeld)...)
}

// strikesNowAndThen reports whether a finding claims more time than its rows have in the typical step,
// and so is about the mean.
func strikesNowAndThen(a *analyze.Analysis, f analyze.Finding, rows []string) bool {
	var typical time.Duration
	for _, row := range rows {
		typical += value(&a.Step, row)
	}
	return rows != nil && f.Saves != nil && !f.Replayed && *f.Saves > 2*typical
}

// runHeadline says what one run's step comes to, what holds it back, and what to do.
func runHeadline(a *analyze.Analysis) string {
	var cause, try part
	var explained time.Duration
	for i, f := range newFindings(a, a.Findings) {
		if brief := f.details().Brief; brief != "" {
			cause, try = part{"The program's " + brief + "."}, advice(f.Try)
		} else if sentence := runExplanation(a.Findings[i]); sentence != "" {
			if strikesNowAndThen(a, a.Findings[i], f.details().Restates) {
				sentence = fmt.Sprintf("With the slow steps, the mean is %s. %s", units.Time(a.Mean.Wall), strings.Replace(sentence, " is ", " of that is ", 1))
			}
			cause, try = part{sentence}, advice(f.Try)
		}
		if cause != nil {
			explained = *cmp.Or(a.Findings[i].Saves, &a.Step.Wall)
			break
		}
	}
	if why, next := unresolvedInRun(a); why != "" && (cause == nil || 2*explained < a.Step.Unresolved) {
		cause, try = part{why}, advice(next)
	}
	const tryAt = 3
	return fit([]part{runLead(a), {strings.Join(stepSummary(a), " ")}, append(cause, ""), append(try, "")}, tryAt, tryAt, tryAt, tryAt, tryAt-1)
}

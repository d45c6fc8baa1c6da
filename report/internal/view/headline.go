package view

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tracegap/tracegap/analyze"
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
// each index on to its next wording.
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

// runHeadline says what one run's step comes to, what holds it back, and what to do.
func runHeadline(a *analyze.Analysis) string {
	var cause, try part
	for i, f := range newFindings(a, a.Findings) {
		if brief := f.details().Brief; brief != "" {
			cause, try = part{"The program's " + brief + "."}, advice(f.Try)
		} else if sentence := runExplanation(a.Findings[i]); sentence != "" {
			cause, try = part{sentence}, advice(f.Try)
		}
		if cause != nil {
			break
		}
	}
	if try == nil && len(a.Findings) > 0 && !recorded(a, compute) {
		try = advice(a.Findings[0].Try)
	}
	const tryAt = 3
	return fit([]part{runLead(a), {strings.Join(stepSummary(a), " ")}, append(cause, ""), append(try, "")}, tryAt, tryAt, tryAt, tryAt, tryAt-1)
}

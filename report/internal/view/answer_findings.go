package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/units"
)

// This file words the part of a report's answer that comes from its findings.

// runLead returns the sentence of the first finding that matters more than the typical step, if any does.
func runLead(a *analyze.Analysis) []string {
	for _, f := range newFindings(a, a.Findings) {
		if lead := f.details().Lead; lead != "" {
			return []string{"The run's " + lead + "."}
		}
	}
	return nil
}

// gapLead returns the sentence of the first finding that matters more than the verdict, if any does.
func gapLead(g *analyze.Gap) []string {
	for _, f := range newFindings(g, g.Findings) {
		if lead := leadOf(g, f); lead != "" {
			return []string{lead}
		}
	}
	return nil
}

// leadOf returns the sentence with which a finding leads the report of a gap, or "".
func leadOf(g *analyze.Gap, f Finding) string {
	switch details := f.details(); {
	case details.NamedLead != nil:
		return details.NamedLead(sideNames(g))
	case details.Lead != "" && f.Side != "":
		return ofSide(g, analyze.Finding{Side: new(strings.ToLower(f.Side))}, details.Lead) + "."
	default:
		return details.Lead
	}
}

// runLines returns a sentence on the lines of the program that a finding names, if it names more than the headline.
func runLines(a *analyze.Analysis) (sentences []string) {
	for _, f := range newFindings(a, a.Findings) {
		if where := f.details().Where; where != f.details().Brief {
			sentences = append(sentences, "The program's "+where+".")
		}
	}
	return sentences
}

// gapLines is runLines for a gap.
func gapLines(g *analyze.Gap) (sentences []string) {
	for i, f := range newFindings(g, g.Findings) {
		if where := f.details().Where; where != "" {
			sentences = append(sentences, ofSide(g, g.Findings[i], where)+".")
		}
	}
	return sentences
}

// runExplanation returns a sentence on one run's finding, or "" if that accounts for nothing.
func runExplanation(f analyze.Finding) string {
	switch {
	case f.Because == "":
		return ""
	case f.Saves != nil && f.Replayed:
		return fmt.Sprintf("About %s could %sbe saved, because the run's %s.", units.Time(*f.Saves), probably(f), f.Because)
	case f.Saves != nil && !f.AboutTimers():
		return fmt.Sprintf("Up to %s is %sbecause the run's %s.", units.Time(*f.Saves), probably(f), f.Because)
	case f.Suspected:
		return "The run's " + f.Because + ", it seems."
	}
	return "The run's " + f.Because + "."
}

// gapExplanation returns a sentence on the first finding that accounts for the
// true gap, if any does. Without a verdict, there is no gap for a saving to be a part of.
func gapExplanation(g *analyze.Gap, hasVerdict bool) []string {
	for i, f := range g.Findings {
		switch {
		case newFindings(g, g.Findings)[i].details().Where != "" && !slices.ContainsFunc(g.Findings[i:], saysUnlike):
			return nil // gapLines has said it.
		case saysUnlike(f):
			return []string{fmt.Sprintf("But this is %snot like for like: %s.", probably(f), reason(g, f))}
		case f.Because != "" && !f.AboutTimers() && f.Saves != nil && hasVerdict:
			return []string{fmt.Sprintf("Up to %s of the gap is %sbecause %s.", units.Time(*f.Saves), probably(f), reason(g, f))}
		}
	}
	return nil
}

// saysUnlike reports whether a finding says that the two sides were not like for like.
func saysUnlike(f analyze.Finding) bool {
	return f.Unfair && f.Saves == nil && f.Because != "" && !f.AboutTimers()
}

// minIllusion is the share of the wall time by which the gap of the programs' own
// timers must differ from the true one, for a report to open with it.
const minIllusion = 0.01

// misleadingTimer returns the finding that explains the programs' own timers, if those mislead.
func misleadingTimer(g *analyze.Gap) (analyze.Finding, bool) {
	// A fault in one side's timer tells more than a difference between the two.
	i := slices.IndexFunc(g.Findings, func(f analyze.Finding) bool { return f.AboutTimers() && f.Side != nil })
	if i < 0 {
		i = slices.IndexFunc(g.Findings, analyze.Finding.AboutTimers)
	}
	if i < 0 || g.Reported == nil || float64((*g.Reported-g.Step.Wall).Abs()) < minIllusion*float64(g.A.Step.Wall) {
		return analyze.Finding{}, false
	}
	return g.Findings[i], true
}

// timerIllusion says what the programs' own timers make of the gap. It returns "" unless that misleads.
func timerIllusion(g *analyze.Gap) string {
	f, misleads := misleadingTimer(g)
	if !misleads {
		return ""
	}
	reported := *g.Reported
	illusion := reported - g.Step.Wall
	a, b := sideNames(g)
	direction := analyze.Slower
	if reported < 0 {
		direction = analyze.Faster
	}
	statement := fmt.Sprintf("By their own timers, %s is %s %s than %s", b, units.Time(reported.Abs()), direction, a)
	because := probably(f) + "because " + reason(g, f)

	// The timers may also shrink or reverse the gap, and both may stop early.
	widensGap := (illusion < 0) == (reported < 0)
	findingFits := f.Side == nil || (*f.Side == "a") == (illusion > 0)
	if !widensGap || !findingFits {
		return fmt.Sprintf("%s, which is off by %s, %s.", statement, units.Time(illusion.Abs()), because)
	}
	if part := min(*f.Saves, illusion.Abs()); part < reported.Abs() {
		return fmt.Sprintf("%s; %s of that is %s.", statement, units.Time(part), because)
	}
	return fmt.Sprintf("%s; all of that is %s.", statement, because)
}

// reason returns the words that follow "because" for a finding of a gap.
func reason(g *analyze.Gap, f analyze.Finding) string {
	if f.Side == nil {
		return f.Because
	}
	return ofSide(g, f, f.Because)
}

// ofSide puts the name of a finding's side before some words that follow "its".
func ofSide(g *analyze.Gap, f analyze.Finding, words string) string {
	a, b := sideNames(g)
	// A runner's options are left out, unless only they tell the sides apart.
	shortA, _, _ := strings.Cut(a, ":")
	if shortB, _, _ := strings.Cut(b, ":"); shortA != shortB && g.A.CallGroups == nil && g.B.CallGroups == nil {
		a, b = shortA, shortB
	}
	if *f.Side == "a" {
		return a + "'s " + words
	}
	return b + "'s " + words
}

func probably(f analyze.Finding) string {
	if f.Suspected {
		return "probably "
	}
	return ""
}

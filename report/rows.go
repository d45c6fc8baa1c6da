package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	wall       = "wall"
	unresolved = "unresolved"
	overhead   = "overhead"
	caller     = "caller"

	topOps = 8
)

func buckets() (names []string) {
	for b := range model.NumBuckets {
		names = append(names, b.String())
	}
	return names
}

// value returns the figure of l that goes by name.
func value(l *analyze.Ledger, name string) time.Duration {
	switch name {
	case wall:
		return l.Wall
	case unresolved:
		return l.Unresolved
	case overhead:
		return l.Overhead
	case caller:
		return l.Caller
	}
	return l.Buckets[name] + l.Details[name]
}

// ledgerRows lists each bucket, the details of it that hold time in any of the
// ledgers, and what is unresolved.
func ledgerRows(ledgers ...*analyze.Ledger) (names []string) {
	used := func(name string) bool {
		return slices.ContainsFunc(ledgers, func(l *analyze.Ledger) bool { return value(l, name) != 0 })
	}
	for _, bucket := range buckets() {
		names = append(names, bucket)
		details := slices.DeleteFunc(detailsOf(ledgers[0], bucket), func(name string) bool { return !used(name) })
		if !slices.Equal(details, []string{"compute.kernel"}) { // which would say nothing new
			names = append(names, details...)
		}
	}
	return append(names, unresolved)
}

func detailsOf(l *analyze.Ledger, bucket string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.Details)), func(name string) bool {
		return !strings.HasPrefix(name, bucket+".")
	})
}

func isDetail(name string) bool { return strings.Contains(name, ".") }

// rowName indents a detail, and marks a bucket that any run only estimates.
func rowName(name string, runs ...*analyze.Analysis) string {
	if isDetail(name) {
		if slices.ContainsFunc(runs, func(a *analyze.Analysis) bool { return a.DetailBasis[name] == model.Estimated.String() }) {
			name += " (estimated)"
		}
		return "  " + name
	}
	if slices.ContainsFunc(runs, func(a *analyze.Analysis) bool { return a.Basis[name] == model.Estimated.String() }) {
		return name + " (estimated)"
	}
	return name
}

func recorded(a *analyze.Analysis, name string) bool {
	bucket, _, _ := strings.Cut(name, ".")
	return a.Basis[bucket] != model.Unrecorded.String() && a.DetailBasis[name] != model.Unrecorded.String()
}

// figure writes one of a's figures from l.
func figure(s units.Scale, a *analyze.Analysis, l *analyze.Ledger, name string) string {
	if !recorded(a, name) {
		return "not recorded"
	}
	return s.Number(int64(value(l, name)))
}

func percent(part, whole time.Duration) string {
	if whole == 0 {
		return "-"
	}
	share := 100 * float64(part.Abs()) / float64(whole)
	sign := ""
	if part < 0 && share >= 0.05 {
		sign = "-"
	}
	if share < 9.95 {
		return fmt.Sprintf("%s%.1f%%", sign, share)
	}
	return fmt.Sprintf("%s%.0f%%", sign, share)
}

func opName(name, opType string) string {
	switch {
	case name == "":
		return "unmatched " + opType + " ops"
	case opType == "" || strings.Contains(name, opType):
		return name
	}
	return name + " (" + opType + ")"
}

// describe says in a line what a run is.
func describe(a *analyze.Analysis) string {
	if a.Rounds == nil {
		return fmt.Sprintf("%s: %s, %s, %d of %s", a.Name, a.Format, a.Device, a.StepsUsed, units.Count(a.Steps, "step"))
	}
	env := a.Environment
	if i := slices.IndexFunc(a.CallGroups, func(g analyze.CallGroup) bool { return g.Shown }); i >= 0 {
		return fmt.Sprintf("%s: %s. %s on %s; %d timed and %d traced calls of group %d of %d", a.Name, env["measures"],
			cmp.Or(env["model"], "A graph"), strings.Replace(a.Device, "unknown", "an unknown device", 1), a.StepsUsed, a.TracedSteps, i+1, len(a.CallGroups))
	}
	return fmt.Sprintf("%s: %s. %s on %s; %d timed and %d traced calls in %s", a.Name, env["measures"],
		env["model"], a.Device, a.StepsUsed, a.TracedSteps, units.Count(*a.Rounds, "round"))
}

func describeCopies(c *analyze.Copies) string {
	if c.Bytes == nil {
		return units.Time(c.Time)
	}
	return units.Time(c.Time) + " for " + units.Bytes(*c.Bytes)
}

func hasCopies(a *analyze.Analysis) bool { return a.Copies != nil && a.Copies.Time > 0 }

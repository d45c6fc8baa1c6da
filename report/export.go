package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/detail"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/report/internal/flame"
	"github.com/tracegap/tracegap/report/internal/tracks"
)

// exported returns a result's one or two runs, and what the report opens with.
// An export is passed on without its report, so it carries the warnings along.
func exported(result any) (runs []*analyze.Analysis, remarks []string, err error) {
	var warnings []string
	switch r := result.(type) {
	case *analyze.Analysis:
		runs, warnings = []*analyze.Analysis{r}, r.Warnings
	case *analyze.Gap:
		runs, warnings = []*analyze.Analysis{r.A, r.B}, slices.Concat(r.Warnings, ofSides(r.A.Warnings, r.B.Warnings))
	default:
		return nil, nil, errors.New("an export holds one run or one gap, not a comparison")
	}
	if slices.ContainsFunc(runs, func(a *analyze.Analysis) bool { return detail.Of(a) == nil }) {
		return nil, nil, errors.New("only a result of analyze.Analyze or analyze.Diff can be exported")
	}

	if g, ok := result.(*analyze.Gap); ok {
		remarks = []string{answer(g), "A: " + describe(g.A), "B: " + describe(g.B)}
	} else {
		remarks = []string{analysisAnswer(runs[0]) + runExplanation(runs[0]), "Run: " + describe(runs[0])}
	}
	for _, w := range warnings {
		remarks = append(remarks, warningLead+w)
	}
	for i, a := range runs {
		if unseen := slices.DeleteFunc(buckets(), func(name string) bool { return recorded(a, name) }); len(unseen) > 0 {
			side := ""
			if len(runs) > 1 {
				side = " in " + string(rune('A'+i))
			}
			remarks = append(remarks, fmt.Sprintf("Not recorded%s: %s.", side, strings.Join(unseen, ", ")))
		}
	}
	return runs, remarks, nil
}

func writePerfetto(w io.Writer, result any) error {
	runs, remarks, err := exported(result)
	if err != nil {
		return err
	}
	var sides []*detail.Run
	for _, a := range runs {
		sides = append(sides, detail.Of(a))
	}
	return tracks.Write(w, remarks, sides...)
}

func writePprof(w io.Writer, result any) error {
	runs, comments, err := exported(result)
	if err != nil {
		return err
	}
	sides := []flame.Side{{Analysis: runs[0]}}
	if g, ok := result.(*analyze.Gap); ok {
		sides = []flame.Side{{Analysis: g.A, Base: true, Pools: pools(g, g.A)}, {Analysis: g.B, Pools: pools(g, g.B)}}
	}
	if step := runs[0].Step; step.Unresolved < 0 {
		comments = append(comments, fmt.Sprintf("pprof's total and percentages ignore signs, so they count unresolved (%s) as positive: the wall time is %s, not %s.",
			units.Time(step.Unresolved), units.Time(step.Wall), units.Time(step.Wall-2*step.Unresolved)))
	}
	return flame.Write(w, comments, sides...)
}

// pools names the pool that g puts each of a's unmatched ops in.
func pools(g *analyze.Gap, a *analyze.Analysis) map[string]string {
	matched := map[string]bool{}
	for _, op := range g.Ops {
		matched[op.Name] = true
	}
	names := map[string]string{}
	for _, op := range a.Ops {
		if !matched[op.Name] {
			names[op.Name] = opName("", op.Type)
		}
	}
	return names
}

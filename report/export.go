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
		runs, warnings = []*analyze.Analysis{r.A, r.B}, gapWarnings(r)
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
		sides = []flame.Side{{Analysis: g.A, Base: true, Pools: pools(g.A, g.B)}, {Analysis: g.B, Pools: pools(g.B, g.A)}}
	}
	if step := runs[0].Step; step.Unresolved < 0 {
		comments = append(comments, fmt.Sprintf("pprof's total and percentages ignore signs, so they count unresolved (%s) as positive: the wall time is %s, not %s.",
			units.Time(step.Unresolved), units.Time(step.Wall), units.Time(step.Wall-2*step.Unresolved)))
	}
	return flame.Write(w, comments, sides...)
}

// pools names the pool that a's diff with other puts each of its ops in, if it does.
func pools(a, other *analyze.Analysis) map[string]string {
	names, gapOf := map[string]string{}, detail.Of(a).GapOf(other)
	for _, op := range a.Ops {
		if name, pool := gapOf(op.Name, op.Type); name != op.Name {
			names[op.Name] = opName(name, pool)
		}
	}
	return names
}

package report

import (
	"encoding/json"
	"io"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/invocation"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/ranks"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/report/internal/view"
)

func writeJSON(w io.Writer, result any) error {
	data, err := json.MarshalIndent(withHeadline(result), "", "  ")
	if err == nil {
		_, err = w.Write(append(plain.JSON(data), '\n'))
	}
	return err
}

type headline struct {
	Headline string `json:"headline"`
}

// withHeadline returns a value whose JSON is that of result, after a member for its headline.
func withHeadline(result any) any {
	if invoked, ok := result.(*invocation.Result); ok {
		result = invoked.Of
	}
	h := headline{view.Headline(result)}
	switch r := result.(type) {
	case *analyze.Analysis:
		return struct {
			headline
			*analyze.Analysis
		}{h, r}
	case *analyze.Gap:
		return struct {
			headline
			*analyze.Gap
		}{h, r}
	case *analyze.Comparison:
		return struct {
			headline
			*analyze.Comparison
			Diffs []any `json:"diffs"`
		}{h, r, lists.Map(r.Diffs, func(g *analyze.Gap) any { return withHeadline(g) })}
	case *tuning.Result:
		return struct {
			headline
			*tuning.Result
		}{h, r}
	case *ranks.Job:
		return struct {
			headline
			*ranks.Job
		}{h, r}
	case *ranks.Gap:
		return struct {
			headline
			*ranks.Gap
		}{h, r}
	}
	return result
}

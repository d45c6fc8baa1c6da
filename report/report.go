// Package report presents the results of package analyze. Every format draws
// on the same values, and none computes a figure of its own.
package report

import (
	"fmt"
	"io"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/invocation"
	"github.com/tracegap/tracegap/internal/ranks"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/report/internal/flame"
	"github.com/tracegap/tracegap/report/internal/htmlpage"
	"github.com/tracegap/tracegap/report/internal/textpage"
	"github.com/tracegap/tracegap/report/internal/tracks"
	"github.com/tracegap/tracegap/report/internal/view"
)

// A Format is a way to present a result.
type Format string

// The formats.
const (
	Text      Format = "text"       // for a terminal of 80 columns
	ColorText Format = "color-text" // Text, with a terminal's colours
	JSON      Format = "json"
	Markdown  Format = "markdown" // as GitHub renders it
	HTML      Format = "html"     // one file that needs nothing else, under 5 MB

	// The exports take an Analysis or a Gap, but no Comparison.

	Pprof    Format = "pprof"    // the typical step, as a compressed profile
	Perfetto Format = "perfetto" // the timeline, as a Chrome trace
)

// writers has each format's function, which is given a Result.
var writers = map[Format]func(w io.Writer, result any) error{
	JSON:      writeJSON,
	Text:      func(w io.Writer, result any) error { return textpage.WriteText(w, view.New(result), false) },
	ColorText: func(w io.Writer, result any) error { return textpage.WriteText(w, view.New(result), true) },
	Markdown:  func(w io.Writer, result any) error { return textpage.WriteMarkdown(w, view.New(result)) },
	HTML:      func(w io.Writer, result any) error { return htmlpage.Write(w, view.New(result)) },
	Pprof:     exportWith(flame.Write),
	Perfetto:  exportWith(tracks.Write),
}

func exportWith(write func(io.Writer, *view.Export) error) func(io.Writer, any) error {
	return func(w io.Writer, result any) error {
		export, err := view.NewExport(result)
		if err != nil {
			return err
		}
		return write(w, export)
	}
}

// A Result is one run's analysis, one gap, or the gaps of several runs.
// The last four types are the command's own: for tune, for the ranks of a job, and for any of
// the others with its command line.
type Result interface {
	*analyze.Analysis | *analyze.Gap | *analyze.Comparison | *tuning.Result | *ranks.Job | *ranks.Gap | *invocation.Result
}

// Write presents result.
func Write[R Result](w io.Writer, format Format, result R) error {
	write, ok := writers[format]
	if !ok {
		return fmt.Errorf("unknown report format %q", format)
	}
	return write(w, result)
}

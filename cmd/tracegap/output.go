package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/invocation"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/report"
)

// reportFormats are the values of --format.
var reportFormats = []string{string(report.Text), string(report.JSON), string(report.Markdown), string(report.HTML)}

// oneOf writes "a, b or c".
func oneOf(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// outputFlags say how and where a report is written.
type outputFlags struct {
	format, path string
	written      any // the result that was written, which the gate then checks
}

func (o *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.format, "format", string(report.Text), oneOf(reportFormats))
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write the report to `FILE`")
}

// validate refuses an unknown format, and an output that is one of the inputs.
func (o *outputFlags) validate(inputs ...string) error {
	if !slices.Contains(reportFormats, o.format) {
		return fmt.Errorf("--format %s: choose %s", o.format, oneOf(reportFormats))
	}
	return refuseOverwrite(o.path, inputs)
}

func (o *outputFlags) toFile() bool { return o.path != "" && o.path != "-" }

func writeReport[R report.Result](cmd *cobra.Command, o *outputFlags, result R) error {
	format := report.Format(o.format)
	if format == report.Text && !o.toFile() && wantsColor(cmd.OutOrStdout()) {
		format = report.ColorText
	}
	o.written = result
	args, _ := cmd.Context().Value(argumentsKey{}).([]string)
	invoked := &invocation.Result{Of: result, Command: invocation.Command(args), Version: describeVersion()}
	err := o.write(cmd, func(w io.Writer) error { return report.Write(w, format, invoked) })
	if meant := formatOfExtension[strings.ToLower(filepath.Ext(o.path))]; err == nil && meant != "" && !cmd.Flags().Changed("format") {
		cmd.PrintErrf("tracegap: %s was written as plain text; you probably meant --format %s\n", plain.Line(o.path), meant)
	}
	return err
}

// argumentsKey is the key under which a command's context has the arguments as they were typed.
type argumentsKey struct{}

// formatOfExtension gives the format that an output's name suggests. The name does not choose
// the format, because scripts may rely on text.
var formatOfExtension = map[string]report.Format{
	".html": report.HTML, ".htm": report.HTML, ".md": report.Markdown, ".markdown": report.Markdown, ".json": report.JSON,
}

func (o *outputFlags) write(cmd *cobra.Command, write func(io.Writer) error) error {
	fill := func(w io.Writer) error { return write(interruptible{cmd.Context(), w}) }
	if o.toFile() {
		return atomicfile.Write(o.path, fill)
	}
	return fill(cmd.OutOrStdout())
}

// An interruptible writer fails after Ctrl-C, so that a half-written report does not replace the old file.
type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// wantsColor reports whether text written to w should be coloured. It goes by the
// environment, since asking the terminal takes time.
func wantsColor(w io.Writer) bool {
	// Windows Terminal obeys escapes unasked, and the older console prints them.
	obeys := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return obeys && os.Getenv("NO_COLOR") == "" && isTerminal(w)
}

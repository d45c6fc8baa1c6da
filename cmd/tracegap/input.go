package main

import (
	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/trace"
)

// stdinPath stands for standard input.
const stdinPath = "-"

func analyzeFile(cmd *cobra.Command, path string, opts analyze.Options) (*analyze.Analysis, error) {
	var t *trace.Trace
	var err error
	if path == stdinPath {
		t, err = trace.Read(cmd.Context(), cmd.InOrStdin(), "standard input")
	} else {
		t, err = trace.Open(cmd.Context(), path)
	}
	if err != nil {
		return nil, err
	}
	return analyze.Analyze(t, opts)
}

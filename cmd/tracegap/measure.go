package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/plain"
)

// This file runs the sides of compare and of tune.

// prepareOutputs returns the folder for the bundles, which is a temporary one unless save names it.
// It also checks that the report can be written, now and not after minutes of work.
func prepareOutputs(save string, output *outputFlags) (dir string, cleanUp func(), err error) {
	if save != "" {
		if err := os.MkdirAll(save, 0o777); err != nil {
			return "", nil, fmt.Errorf("%s: cannot make the folder: %w", save, plain.Cause(err))
		}
	}
	if output.toFile() {
		if err := atomicfile.Check(output.path); err != nil {
			return "", nil, err
		}
	}
	if save != "" {
		return save, func() {}, nil
	}
	dir, err = os.MkdirTemp("", "tracegap-")
	return dir, func() { os.RemoveAll(dir) }, err
}

// jobsIn gives each side a bundle in a folder.
func jobsIn(dir string, sides []capture.Runner) (jobs []capture.Job) {
	for i, r := range sides {
		name, _, _ := strings.Cut(r.String(), ":")
		jobs = append(jobs, capture.Job{Runner: r, Bundle: filepath.Join(dir, fmt.Sprintf("%d-%s.tgap", i+1, fileNameOf(name)))})
	}
	return jobs
}

// measure runs the jobs in turns. It returns an analysis or a failure for each, or else an error for them all.
func measure(
	ctx context.Context, cmd *cobra.Command, where machine, config capture.Config, jobs []capture.Job, opts analyze.Options, output *outputFlags,
) ([]*analyze.Analysis, []error, error) {
	if i := slices.IndexFunc(jobs, func(job capture.Job) bool { return samePath(job.Bundle, output.path) }); i >= 0 {
		return nil, nil, fmt.Errorf("%s: the report would replace the bundle of %s", output.path, jobs[i].Runner)
	}
	failures, err := where.Capture(ctx, config, jobs...)
	if err != nil {
		return nil, nil, err
	}
	runs := make([]*analyze.Analysis, len(jobs))
	for i, job := range jobs {
		if failures[i] == nil {
			runs[i], failures[i] = analyzeFile(cmd, job.Bundle, opts)
		}
	}
	return runs, failures, nil
}

package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/hosted"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/wording"
)

// The agent and a worker talk through these files in the run's folder, which leaves the
// worker's input and output to a recorded program.
const (
	requestFile = "request"
	outcomeFile = "outcome"
)

func writeValue(path string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

func readValue(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return message{body: data}.decode(value)
}

// serveWorker carries out the request in a run's folder, and leaves the outcome there.
func serveWorker(ctx context.Context, folder runFolder) error {
	var request runRequest
	err := readValue(folder.path(requestFile), &request)
	result := outcome{Written: true}
	switch {
	case err != nil:
		return err
	case request.Capture != nil:
		err = result.capture(ctx, *request.Capture, folder)
	case request.Record != nil:
		err = result.record(ctx, *request.Record, folder)
	default:
		err = result.listRunners(ctx, *cmp.Or(request.Runtimes, &capture.Runtimes{}))
	}
	result.Err = failureOf(err)
	return writeValue(folder.path(outcomeFile), result)
}

func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	shapes, _ := errors.AsType[wording.OpenShapes](err)
	return failure{err.Error(), shapes}
}

func (o *outcome) listRunners(ctx context.Context, rt capture.Runtimes) error {
	rt.Progress = os.Stderr
	runners, err := capture.DefaultRunners(ctx, rt)
	o.Runners = lists.Map(runners, capture.Runner.String)
	return err
}

func (o *outcome) capture(ctx context.Context, request captureRequest, folder runFolder) error {
	cfg := request.Config
	if cfg.Progress = os.Stderr; request.HasWarmup && cfg.Warmup == nil {
		cfg.Warmup = new(0)
	}
	var jobs []capture.Job
	for i, s := range request.Sides {
		runner, err := s.runner()
		if err != nil {
			return err
		}
		jobs = append(jobs, capture.Job{Runner: runner, Bundle: folder.bundle(request.Bundles[i])})
	}
	failures, err := capture.Run(hosted.Context(ctx, request.Copies), cfg, jobs...)
	o.Failures, o.Stopped = lists.Map(failures, failureOf), errors.Is(err, context.Canceled)
	if o.Stopped {
		return errors.New("the run was stopped by a signal there")
	}
	return err
}

func (o *outcome) record(ctx context.Context, request recordRequest, folder runFolder) error {
	var notes strings.Builder // They are shown once the bundle is home.
	recorder := capture.Recorder{Sampling: request.Sampling, Bundle: folder.bundle(request.Bundle), Progress: &notes}
	defer func() { o.Notes = strings.ReplaceAll(notes.String(), recorder.Bundle, bundlePlaceholder) }()
	if request.From != "" {
		return recorder.Recover(request.From)
	}
	if request.Install {
		if err := capture.Setup(ctx, capture.Runtimes{Install: true, Progress: os.Stderr}); err != nil {
			return err
		}
	}
	program := exec.Command(request.Args[0], request.Args[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := recorder.Run(ctx, program)
	if program.ProcessState != nil {
		o.Program = new(exitOf(program.ProcessState.Sys().(syscall.WaitStatus)))
	}
	return err
}

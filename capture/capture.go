// Package capture runs a model and stores the run as a bundle, a .tgap file that
// package trace opens. There are three ways to make one:
//
//   - [Run] times a model with tracegap's own runners: TensorFlow from several
//     languages, ONNX Runtime, PyTorch or TVM. Each runner is a child process.
//   - A [Recorder] traces another program, unchanged. [Run] can have such programs take turns.
//   - A [Session] lets a Go program run a model and record its own calls.
//
// [Setup] installs the runtimes, and [Doctor] says which of them can run.
//
// # Your program is started again
//
// The go runner, and the two helper processes of a [Recorder], are copies of the
// calling program. They are started with TRACEGAP_GO_RUNNER or TRACEGAP_HELPER in
// their environment, and this package's initialization then takes the process
// over and exits. A program need do nothing to support this, and must not set
// those variables itself. Without them, importing the package starts nothing.
//
// A copy never runs main, nor the initialization of any package that imports
// this one. It may run the initialization of any other package of the program,
// so side effects there, such as opening a port, happen again in each copy.
// Such code must not use standard input or output, on which the copies talk to
// their parent.
package capture

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/hosted"
)

// Config says what to run, and how often. Its zero value runs ResNet50.
type Config struct {
	Runtimes

	Model     string // a built-in model's name, a SavedModel's folder, or a Keras or ONNX file
	Signature string // by default serving_default, or the only one
	// Shapes ("1,224,224,3") and Inputs (.npy, .npz or text files, or folders) have an entry for
	// each input that needs one, preceded by "NAME=" unless it is for all of them.
	Shapes, Inputs []string

	Rounds     int  // how many fresh processes each runner gets, one after another
	Iterations int  // timed calls over all rounds; by default a few seconds' worth in each round
	Traces     int  // traced calls over all rounds; each round has at least one
	Warmup     *int // warm-up calls at the start of each process; by default a second's worth

	// Precision adds rounds until the 95% interval of each job's gap from the first is no
	// wider than this share of the first's wall time, either way. For ±1%, it is 0.01.
	Precision float64
	// Budget is the time within which the last round should end, counted from the start of the
	// first. It is ten minutes by default if Precision is set. Without Precision, Rounds or
	// Iterations, rounds are added until it is spent. It never cuts the first two rounds.
	Budget time.Duration

	Timeout    time.Duration // a runner that takes longer to answer a request counts as hung
	RequireGPU bool          // fail unless every runner's kernels are recorded on a GPU

	// Load is a shell command that sends requests to those of the [Command] runners that are servers.
	Load string
}

// A Job names one runner, and the file that its bundle is written to.
type Job struct {
	Runner Runner
	Bundle string
}

// Run times the model with each job's runner, and writes the jobs' bundles. The
// runners take turns, so that a change in the machine's speed affects all alike.
//
// err reports a problem with the whole capture. Otherwise failures has an entry
// for each job, which is not nil if its runner crashed or hung, or its bundle
// could not be written; the other jobs carry on. No child process outlives the
// call.
func Run(ctx context.Context, cfg Config, jobs ...Job) (failures []error, err error) {
	for _, job := range jobs {
		if job.Runner.kind == nil && !job.Runner.isCommand {
			return nil, errNoRunner
		}
		if err := atomicfile.Check(job.Bundle); err != nil {
			return nil, err
		}
	}
	if !(cfg.Precision >= 0 && cfg.Precision < 1) || cfg.Budget < 0 {
		return nil, errors.New("capture: Precision must be from 0 to under 1, and Budget must not be negative")
	}
	if len(jobs) == 0 {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "tracegap-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	s, err := newSeries(ctx, cfg, jobs, dir)
	if err == nil {
		defer s.close()
		err = s.run(ctx)
		if _, isHosted := hosted.From(ctx); isHosted && ctx.Err() != nil {
			s.writeFinishedRounds()
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	for _, side := range s.sides {
		err := side.failure()
		if err == nil {
			err = side.writeBundle()
		}
		failures = append(failures, err)
	}
	return failures, nil
}

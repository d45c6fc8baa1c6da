package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// maxCalls is the largest value of --rounds, --iterations, --traces and --warmup.
// It is well above any real use.
const maxCalls = 10_000_000

// captureFlags holds the flags that the commands capture and compare share.
type captureFlags struct {
	capture.Config
	warmup  int              // copied to Config.Warmup only if the flag is given
	runners []capture.Runner // set by validate
	host    hostName

	concurrency, qps string // become options of each runner that lacks its own
}

func (f *captureFlags) register(cmd *cobra.Command) {
	registerRuntimes(cmd, &f.Runtimes)
	f.host.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.Install, "install", false, "download and install whatever is missing")
	flags.StringVar(&f.Model, "model", runnerspec.Models[0], "`MODEL`: resnet50, resnet18, a SavedModel, Keras or ONNX file")
	flags.StringVar(&f.Signature, "signature", "", "the signature to call (default serving_default)")
	flags.StringArrayVar(&f.Shapes, "shape", nil, "an input's shape, as `[NAME=]1,224,224,3`")
	flags.StringArrayVar(&f.Inputs, "input", nil, "feed `[NAME=]FILE`: .npy, .npz, text or a folder")
	flags.IntVar(&f.Rounds, "rounds", 0, "fresh processes for each runner (default 8)")
	flags.IntVar(&f.Iterations, "iterations", 0, "timed calls in all (default: 3.8 s a round)")
	flags.IntVar(&f.Traces, "traces", 0, "traced calls in all (default: 3 to 8 a round)")
	flags.IntVar(&f.warmup, "warmup", 0, "calls that start each round (default: 0.5 s)")
	flags.DurationVar(&f.Timeout, "timeout", 0, "how long a runner may be silent (default 5m)")
	flags.StringVar(&f.concurrency, "concurrency", "", "call the model from `N` threads at once")
	flags.StringVar(&f.qps, "qps", "", "have requests arrive at random, `RATE` a second")
	flags.BoolVar(&f.RequireGPU, "require-gpu", false, "fail unless a GPU is used and recorded")
}

// validate checks the flags, parses the runners' specifications, and completes
// f.Config.
func (f *captureFlags) validate(cmd *cobra.Command, specs []string) (err error) {
	f.Progress = cmd.ErrOrStderr()
	for _, count := range []struct {
		flag         string
		value, least int
	}{{"rounds", f.Rounds, 1}, {"iterations", f.Iterations, 1}, {"traces", f.Traces, 1}, {"warmup", f.warmup, 0}} {
		if cmd.Flags().Changed(count.flag) && (count.value < count.least || count.value > maxCalls) {
			return fmt.Errorf("--%s takes a number from %d to %d", count.flag, count.least, maxCalls)
		}
	}
	if cmd.Flags().Changed("timeout") && f.Timeout <= 0 {
		return errors.New("--timeout takes a time above zero, such as 10m")
	}
	if cmd.Flags().Changed("warmup") {
		f.Warmup = &f.warmup
	}
	for _, name := range []string{"concurrency", "qps"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			if _, err := runnerspec.Python.Parse(runnerspec.Settings{name: flag.Value.String()}.String()); err != nil {
				return fmt.Errorf("--%w", err)
			}
		}
	}
	f.runners, err = parseRunners(specs)
	f.runners = f.underLoad(f.runners)
	return err
}

// underLoad gives the runners the load that the flags ask for, unless they have their own.
func (f *captureFlags) underLoad(runners []capture.Runner) []capture.Runner {
	for i := range runners {
		for name, value := range map[string]string{"concurrency": f.concurrency, "qps": f.qps} {
			if value != "" && runners[i].Options()[name] == "" {
				runners[i], _ = runners[i].With(name + "=" + value) // validate has checked it.
			}
		}
	}
	return runners
}

func parseRunners(specs []string) ([]capture.Runner, error) {
	runners := make([]capture.Runner, len(specs))
	for i, spec := range specs {
		var err error
		if runners[i], err = capture.ParseRunner(spec); err != nil {
			if name, _, _ := strings.Cut(spec, ":"); strings.ContainsAny(name, " /") {
				err = fmt.Errorf("%w. A program of your own goes after --cmd", err)
			}
			return nil, err
		}
	}
	return runners, nil
}

// runnerHelp describes the runners and their options, which package runnerspec
// defines.
const runnerHelp = `A RUNNER is python, python-eager, go or java, which call TensorFlow, or
onnxruntime, torch or tvm. Options follow a colon:
  threads=N          the runtime's threads
  intra=N, inter=N   those within one op, and those that run ops side by side
  cpus=0-3           the CPUs that it may use
  env.NAME=VALUE     an environment variable
  xla=true, onednn=false  (TensorFlow) compile with XLA; leave out oneDNN
  opt=none|basic|extended|all  (onnxruntime) its graph optimisations
  provider=NAME, provider.KEY=VALUE, session.KEY=VALUE, iobinding=true
                     (onnxruntime) its provider, their options, and I/O binding
  compile=true       (torch) use torch.compile
  jvm=FLAGS          (java) flags for the JVM
  batch=N            the inputs' first dimension
  concurrency=N, qps=RATE  as the flags, for this runner alone
  model=M, warmup=N  as the flags, for this runner alone
  timer=call         its own timer covers only the call
  tensor=nested      (go) emulate how tfgo builds and frees tensors
  close=false        (go, java) never free the results
  async=true         (python-eager) return before the work is done, even on a CPU
  input=device       (python-eager, torch) put the input on the device first
  sync=numpy|tiny|devices  (python-eager) how to wait for the result
  input=pinned       (torch) copy the input to the GPU from pinned memory
  graph=true         (torch) replay the model as a CUDA graph
  stall=MS           (python-eager, torch) sleep at the start of each call
  library=FILE       (tvm) run this build of the model, not an untuned one`

func captureCommand() *cobra.Command {
	var flags captureFlags
	var path string
	cmd := &cobra.Command{
		Use:     "capture RUNNER -o FILE",
		Short:   "Run a model with one runner, and write a bundle",
		Long:    "Run a model with one runner, and write a bundle for analyze and diff.\n\n" + runnerHelp,
		Example: "  tracegap capture java:threads=4 --require-gpu -o java.tgap",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if path == "" || path == "-" {
				return errors.New("name the bundle's file with -o")
			}
			return errors.Join(flags.validate(cmd, args), refuseOverwrite(path, flags.files(args)))
		},
		RunE: work(func(cmd *cobra.Command, _ []string) error {
			where := flags.host.machine(cmd)
			defer where.Close()
			failures, err := where.Capture(cmd.Context(), flags.Config, capture.Job{Runner: flags.runners[0], Bundle: path})
			if err = errors.Join(append(failures, err)...); err == nil {
				cmd.PrintErrln("Wrote", plain.Line(path))
			}
			return err
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the bundle to `FILE`")
	return cmd
}

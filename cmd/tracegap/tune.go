package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/tune"
)

func tuneCommand() *cobra.Command {
	var flags captureFlags
	var output outputFlags
	var commands commandList
	var search tune.Search
	var tries []string
	var save string
	cmd := &cobra.Command{
		Use:   "tune RUNNER | --cmd CMD",
		Short: "Search for settings that make a model faster, and prove the saving",
		Long: "Try settings in turns with the baseline, starting with the fixes of its\n" +
			"findings. The winner is measured again in fresh rounds, and its outputs are\n" +
			"checked. The report ends with the lines to paste into your program.\n\n" + runnerHelp,
		Example: "  tracegap tune go --model ./my_model\n  tracegap tune --cmd 'python embed.py' --budget 10m\n" +
			"  tracegap tune onnxruntime --try threads=2 --try threads=4,opt=extended",
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args)+len(commands.list) != 1 {
				return errors.New("tune takes one runner, such as go, or one --cmd")
			}
			if search.Budget <= 0 {
				return errors.New("--budget takes a time above zero, such as 5m")
			}
			if cmd.Flags().Changed("rounds") && flags.Rounds == 1 {
				return errors.New("a saving takes two --rounds or more to prove")
			}
			if err := errors.Join(commands.validate(cmd, len(args)), flags.validate(cmd, args), output.validate(flags.files(args)...)); err != nil {
				return err
			}
			search.Baseline, search.IsCommand = commands.among(flags.runners)[0], len(args) == 0
			for _, text := range tries {
				if _, err := search.Baseline.With(text); err != nil {
					return fmt.Errorf("--try %s: %w", text, err)
				}
				settings := runnerspec.Unchecked(text)
				if i := slices.IndexFunc(changeTheWork, func(name string) bool { return settings[name] != "" }); i >= 0 {
					return fmt.Errorf("--try %s: %s changes the work, so a shorter step would be no saving; use compare --sweep", text, changeTheWork[i])
				}
				search.Try = append(search.Try, settings)
			}
			return nil
		},
		RunE: work(func(cmd *cobra.Command, _ []string) error {
			search.Rounds, search.Flags, search.Progress = flags.Rounds, flagsToRepeat(cmd), cmd.ErrOrStderr()
			where := flags.host.machine(cmd)
			defer where.Close()
			return runTune(cmd, where, search, flags.Config, &output, save)
		}),
	}
	flags.register(cmd)
	output.register(cmd)
	registerLimits(cmd)
	commands.register(cmd, &flags, "tune this shell command of your own")
	cmd.Flags().Lookup("rounds").Usage = "fresh rounds for the winner (default 8)"
	cmd.Flags().DurationVar(&search.Budget, "budget", tune.DefaultBudget, "the time to spend on trials")
	cmd.Flags().StringArrayVar(&tries, "try", nil, "try only these `SETTINGS`; repeat it")
	cmd.Flags().StringVar(&save, "save", "", "keep the bundles of the last rounds in `DIR`")
	return cmd
}

// changeTheWork lists the options that tune does not try.
var changeTheWork = []string{"batch", "concurrency", "qps", "model", "warmup", "outputs"}

// flagsToRepeat returns those of the flags given that say what a side runs.
func flagsToRepeat(cmd *cobra.Command) (words []string) {
	for name := range strings.FieldsSeq("model signature shape input warmup load python libtensorflow classpath host") {
		switch f := cmd.Flags().Lookup(name); value := f.Value.(type) {
		case pflag.SliceValue:
			for _, item := range value.GetSlice() {
				words = append(words, "--"+name, item)
			}
		default:
			if f.Changed {
				words = append(words, "--"+name, value.String())
			}
		}
	}
	return words
}

func runTune(cmd *cobra.Command, where machine, search tune.Search, config capture.Config, output *outputFlags, save string) error {
	dir, cleanUp, err := prepareOutputs(save, output)
	if err != nil {
		return err
	}
	defer cleanUp()
	ctx, abandon := context.WithCancel(cmd.Context())
	defer abandon()
	var last []capture.Job // Only the bundles of the last rounds are kept.
	search.Measure = func(ctx context.Context, sides []capture.Runner, rounds int, budget time.Duration) ([]*analyze.Analysis, []error, error) {
		stage := config
		if stage.Rounds, stage.Budget = rounds, budget; stage.Traces == 0 {
			stage.Traces = 2 * rounds // Savings are measured with tracing off.
		}
		for _, job := range last {
			os.Remove(job.Bundle)
		}
		last = jobsIn(dir, sides)
		runs, failures, err := measure(ctx, cmd, where, stage, last, analyze.Options{}, output)
		if where.Err() != nil { // The search would take a lost connection for the fault of a trial.
			abandon()
		}
		return runs, failures, err
	}
	result, err := tune.Run(ctx, search)
	if err = cmp.Or(where.Err(), err); result == nil {
		return err
	}
	// After Ctrl-C or a lost connection, the trials so far are still written.
	cmd.SetContext(context.WithoutCancel(ctx))
	return errors.Join(err, writeReport(cmd, output, result))
}

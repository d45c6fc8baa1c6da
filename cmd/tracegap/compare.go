package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/sweep"
	"github.com/tracegap/tracegap/internal/via"
)

func compareCommand() *cobra.Command {
	var flags captureFlags
	var output outputFlags
	var save, sweepSpec string
	var commands commandList
	cmd := &cobra.Command{
		Use:   "compare [RUNNER...] [--cmd CMD]...",
		Short: "Run your programs, or a model in several languages, and explain their gaps",
		Long: "Run a model in several languages or runtimes, taking turns, and explain each\n" +
			"against the first. The default is: python go java.\n\n" +
			"With --cmd, a side is a program of your own. It is run to its end and recorded\n" +
			"in each round, and the report names the lines that make it slower.\n\n" + runnerHelp,
		Example: "  tracegap compare --install\n  tracegap compare go go:tensor=nested --model ./my_model --save runs\n" +
			"  tracegap compare python onnxruntime --install\n" +
			"  tracegap compare --host me@gpu1 --model ./my_model --install\n" +
			"  tracegap compare --cmd 'python embed.py' --cmd './embedd -n 200'\n" +
			"  tracegap compare --cmd ./old-server --cmd ./new-server --load ./requests.sh\n" +
			"  tracegap compare onnxruntime --model net.onnx --sweep concurrency=1,2,4,8",
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if sweeps := cmd.Flags().Changed("sweep"); !sweeps && len(args) == 1 && len(commands.list) == 0 {
				return errors.New("compare takes two runners or more, or none; for one, use capture and analyze")
			} else if !sweeps && len(args) == 0 && len(commands.list) == 1 {
				return errors.New("compare takes two sides or more, so add a --cmd or a runner; for one, use record and analyze")
			}
			if err := commands.validate(cmd, len(args)); err != nil {
				return err
			}
			if cmd.Flags().Changed("budget") && flags.Budget <= 0 {
				return errors.New("--budget takes a time above zero, such as 5m")
			}
			if err := errors.Join(flags.validate(cmd, args), output.validate(flags.files(args)...)); err != nil || !cmd.Flags().Changed("sweep") {
				return err
			}
			sides := commands.among(flags.runners)
			if len(sides) == 0 {
				sides, _ = parseRunners([]string{runnerspec.Python.Name}) // It stands for the default ones.
			}
			if _, err := sweep.NewPlan(sweepSpec, sides); err != nil {
				return fmt.Errorf("--sweep %s: %w", sweepSpec, err)
			}
			return nil
		},
		RunE: work(func(cmd *cobra.Command, _ []string) error {
			return compare(cmd, &flags, &commands, &output, save, sweepSpec)
		}),
	}
	flags.register(cmd)
	output.register(cmd)
	registerLimits(cmd)
	output.registerGate(cmd)
	cmd.Flags().Var((*percentage)(&flags.Precision), "precision", "add rounds until the gap is known to within this, such as 1%")
	cmd.Flags().DurationVar(&flags.Budget, "budget", 0, "the time to spend on rounds (default with --precision: 10m)")
	commands.register(cmd, &flags, "compare this shell command of your own; repeat it")
	cmd.Flags().Func("sweep", "run each side with several `VALUES`, as batch=1,8,32", func(spec string) error {
		if sweepSpec != "" {
			return errors.New("a sweep is of one option; give each side its own value of another, as go:threads=2")
		}
		sweepSpec = spec
		return nil
	})
	cmd.Flags().StringVar(&save, "save", "", "keep the bundles in `DIR`")
	return cmd
}

// A percentage is a flag's value such as 1%, which it holds as a share.
type percentage float64

func (*percentage) Type() string { return "PERCENT" }

func (p *percentage) String() string {
	if *p == 0 {
		return ""
	}
	return fmt.Sprintf("%g%%", 100*float64(*p))
}

func (p *percentage) Set(text string) error {
	number, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(number, 64)
	if inRange := percent > 0 && percent < 100; err != nil || !hasSign || !inRange {
		return errors.New("give a percentage between 0 and 100, such as 1%")
	}
	*p = percentage(percent / 100)
	return nil
}

// A comparisonPlan says how the runs of a comparison are set against each other.
type comparisonPlan interface {
	Compare(runs []*analyze.Analysis) (*analyze.Comparison, error)
}

func compare(cmd *cobra.Command, flags *captureFlags, commands *commandList, output *outputFlags, save, sweepSpec string) error {
	dir, cleanUp, err := prepareOutputs(save, output)
	if err != nil {
		return err
	}
	defer cleanUp()
	where := flags.host.machine(cmd)
	defer where.Close()
	asked := flags.runners
	if len(asked)+len(commands.list) == 0 {
		if asked, err = where.DefaultRunners(cmd.Context(), flags.Runtimes); err != nil {
			return err
		}
		asked = flags.underLoad(asked)
	}

	var plan comparisonPlan
	var sides []capture.Runner
	if sweepSpec == "" {
		p := via.NewPlan(commands.among(asked))
		plan, sides = p, p.Runners
	} else if p, err := sweep.NewPlan(sweepSpec, commands.among(asked)); err != nil {
		return fmt.Errorf("--sweep %s: %w", sweepSpec, err)
	} else {
		plan, sides = p, p.Runners
	}
	runs, failures, err := measure(cmd.Context(), cmd, where, flags.Config, jobsIn(dir, sides), analyze.Options{OneKind: sweepSpec != ""}, output)
	if err != nil {
		return err
	}
	comparison, err := plan.Compare(runs)
	if failures = append(failures, err); comparison != nil {
		failures = append(failures, writeReport(cmd, output, comparison))
	}
	return errors.Join(failures...)
}

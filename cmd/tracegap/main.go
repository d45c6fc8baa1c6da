// Command tracegap explains why a model is slower in one language or runtime
// than in another.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/remote"
	"github.com/tracegap/tracegap/internal/wording"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitExceeded    = 3
	exitDoubtful    = 4
	exitInterrupted = 130
)

func main() {
	if code, served := remote.Serve(os.Args[1:], releaseName()); served {
		os.Exit(code)
	}
	prepareForMemoryCap(os.Args[1:])
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // It is ignored under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	// With SIGPIPE caught, a closed pipe only fails the write, which leaves time to clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if code, ran := runUnderMemoryCap(ctx, os.Args[1:]); ran {
		os.Exit(code)
	}
	postponeFirstCollection()
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func rootCommand(stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "tracegap",
		Short: "Explain why a model is slower in one language or runtime than in another",
		Long: "tracegap splits the gap between two runs of a model into compute, memcpy,\n" +
			"launch, host and idle time that add up.",
		Example:       "  tracegap compare --install\n  tracegap diff before.json after.json --fail-over 5%",
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(compareCommand(), tuneCommand(), captureCommand(), recordCommand(), fetchCommand(), analyzeCommand(), diffCommand(), exportCommand(),
		alsoOnHost(setupCommand()), alsoOnHost(doctorCommand()))
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.Flags().Bool("version", false, "print the version")
	addCompletion(root)
	return root
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand(stdout, stderr)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.WithValue(ctx, argumentsKey{}, args))
	_, failed := errors.AsType[failure](err)
	open, lacksShapes := errors.AsType[wording.OpenShapes](err)
	code, failedOnHost := errors.AsType[hostExit](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errExceeded):
		return exitExceeded
	case errors.Is(err, errDoubtful):
		return exitDoubtful
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "tracegap: interrupted")
		return exitInterrupted
	case failedOnHost:
		return int(code)
	case errors.Is(err, syscall.EPIPE):
		return exitFailed // Whoever read the output has closed the pipe, as head does.
	case lacksShapes:
		fmt.Fprintln(stderr, "tracegap:", plain.Lines(open.With(append([]string{root.Name()}, args...))))
		return exitFailed
	case failed:
		fmt.Fprintln(stderr, "tracegap:", plain.Lines(err.Error()))
		return exitFailed
	}
	fmt.Fprintf(stderr, "tracegap: %s\nRun '%s --help' for usage.\n", plain.Lines(err.Error()), cmd.CommandPath())
	return exitUsage
}

// A failure is an error in doing the work. Any other error, be it from cobra
// or from a command's PreRunE, is wrong usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// work adapts f for a command's RunE, and marks its errors as failures.
func work(f func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := f(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

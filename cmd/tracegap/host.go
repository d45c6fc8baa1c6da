package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/remote"
)

// A hostName is the value of the flag --host. It is empty if the flag is not given.
type hostName string

func (*hostName) Type() string     { return "HOST" }
func (h *hostName) String() string { return string(*h) }

func (h *hostName) Set(name string) error {
	*h = hostName(name)
	return remote.CheckName(name)
}

func (h *hostName) register(cmd *cobra.Command) {
	cmd.Flags().Var(h, "host", "run on `[USER@]HOST`, through ssh")
}

// releaseName returns the first word of --version, which is also part of the names of a release's archives.
func releaseName() string {
	name, _, _ := strings.Cut(describeVersion(), " ")
	return name
}

// open returns the host, which the caller must close.
func (h *hostName) open(cmd *cobra.Command) *remote.Host {
	return remote.NewHost(string(*h), releaseName(), cmd.OutOrStdout(), cmd.ErrOrStderr())
}

// A machine is where captures run: this one, or a *remote.Host.
type machine interface {
	Capture(context.Context, capture.Config, ...capture.Job) (failures []error, err error)
	DefaultRunners(context.Context, capture.Runtimes) ([]capture.Runner, error)
	// Err is not nil once no further capture can succeed.
	Err() error
	Close()
}

// machine returns the machine that the flag chooses, which the caller must close.
func (h *hostName) machine(cmd *cobra.Command) machine {
	if *h == "" {
		return thisMachine{}
	}
	return h.open(cmd)
}

type thisMachine struct{}

func (thisMachine) Capture(ctx context.Context, cfg capture.Config, jobs ...capture.Job) ([]error, error) {
	return capture.Run(ctx, cfg, jobs...)
}

func (thisMachine) DefaultRunners(ctx context.Context, rt capture.Runtimes) ([]capture.Runner, error) {
	return capture.DefaultRunners(ctx, rt)
}

func (thisMachine) Err() error { return nil }
func (thisMachine) Close()     {}

// A hostExit is the exit code of a command that failed on the host, and has said why.
type hostExit int

func (code hostExit) Error() string { return fmt.Sprintf("exit code %d on the host", int(code)) }

// alsoOnHost gives --host to setup or doctor, which then runs there as a whole. The kit that --from names is sent first.
func alsoOnHost(cmd *cobra.Command) *cobra.Command {
	var name hostName
	name.register(cmd)
	here := cmd.RunE
	there := work(func(cmd *cobra.Command, args []string) error {
		host := name.open(cmd)
		defer host.Close()
		words := []string{cmd.Name()}
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if f.Name != "host" && f.Name != "from" {
				words = append(words, "--"+f.Name+"="+f.Value.String())
			}
		})
		if from := cmd.Flags().Lookup("from"); from != nil && from.Changed {
			kit, err := host.Send(cmd.Context(), from.Value.String())
			if err != nil {
				return err
			}
			words = append(words, "--from="+kit)
		}
		code, err := host.Command(cmd.Context(), append(words, args...))
		if err == nil && code != 0 {
			return hostExit(code)
		}
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case name == "":
			return here(cmd, args)
		case cmd.Flags().Changed("download"):
			return errors.New("--download makes a kit on this machine; then send it with --host and --from")
		}
		return there(cmd, args)
	}
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/remote"
	"github.com/tracegap/tracegap/internal/sampling"
)

// interruptIgnored is set if SIGINT was ignored when tracegap started, as it is
// for a shell's background job. The recorded program must inherit that, so it is
// read here, before main installs its own handler.
var interruptIgnored = signal.Ignored(os.Interrupt)

func recordCommand() *cobra.Command {
	var recorder capture.Recorder
	var from string
	var install bool
	var host hostName
	cmd := &cobra.Command{
		Use:   "record -o FILE -- PROGRAM [ARG...]",
		Short: "Trace your own program, unchanged, and write a bundle",
		Long: "Trace an unchanged program that calls TensorFlow, Keras, PyTorch or ONNX\n" +
			"Runtime, from Python, Go, Java or C. Every call is timed, and a sample is traced.\n" +
			"What the program does between calls is sampled, and named by function and line.\n\n" +
			"The program's input, output, signals and exit code pass through. It needs Linux,\n" +
			"and on first use a C compiler, which --install fetches if there is none.",
		Example: "  tracegap record -o go.tgap -- ./server --port 8080\n" +
			"  tracegap record -o java.tgap --skip 5000 --every 100 -- java -jar app.jar",
		PreRunE: func(_ *cobra.Command, args []string) error {
			switch {
			case recorder.Bundle == "" || recorder.Bundle == "-":
				return errors.New("name the bundle's file with -o")
			case from == "" && len(args) == 0:
				return errors.New("name the program to run, after --")
			case from != "" && len(args) > 0:
				return errors.New("--from runs no program")
			case recorder.Skip < 0 || recorder.Limit < 0:
				return errors.New("--skip and --limit take a number from 0")
			case recorder.Every < 1:
				return errors.New("--every takes a number from 1")
			case host != "": // The arguments name the host's files.
				return nil
			}
			return refuseOverwrite(recorder.Bundle, withoutFolders(args))
		},
		RunE: work(func(cmd *cobra.Command, args []string) error {
			if host != "" {
				there := host.open(cmd)
				recording := remote.Recording{Sampling: recorder.Sampling, Args: args, From: from, Install: install}
				exit, err := there.Record(cmd.Context(), recording, recorder.Bundle, os.Stdin)
				if there.Close(); exit == nil {
					return err
				}
				endLikeProgram(cmd, *exit, err)
				return nil
			}
			recorder.Progress = cmd.ErrOrStderr()
			if from != "" {
				return recorder.Recover(from)
			}
			if install {
				if err := capture.Setup(cmd.Context(), capture.Runtimes{Install: true, Progress: recorder.Progress}); err != nil {
					return err
				}
			}
			if interruptIgnored {
				signal.Ignore(os.Interrupt)
			}
			program := exec.Command(args[0], args[1:]...)
			program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
			err := recorder.Run(cmd.Context(), program)
			if program.ProcessState == nil {
				return err
			}
			exit := remote.Exit{Code: program.ProcessState.ExitCode()}
			if status := program.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				exit.Signal = int(status.Signal())
			}
			endLikeProgram(cmd, exit, err)
			return nil
		}),
	}
	host.register(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the program's name belong to the program
	flags.StringVarP(&recorder.Bundle, "output", "o", "", "write the bundle to `FILE`")
	flags.IntVar(&recorder.Skip, "skip", sampling.DefaultSkip, "take the first `N` calls as warm-up")
	flags.IntVar(&recorder.Every, "every", sampling.DefaultEvery, "then trace one call in `N`")
	flags.IntVar(&recorder.Limit, "limit", sampling.DefaultLimit, "until there are `N` traces")
	flags.BoolVar(&install, "install", false, "download a C compiler if there is none")
	flags.StringVar(&from, "from", "", "run nothing; use the `FOLDER` of an unfinished recording")
	return cmd
}

// endLikeProgram exits as a recorded program did, even if tracegap was sent a signal
// meanwhile. If the program succeeded but the bundle could not be written, tracegap
// fails instead. It returns only if all went well.
func endLikeProgram(cmd *cobra.Command, exit remote.Exit, err error) {
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "tracegap:", plain.Lines(err.Error()))
	}
	switch {
	case exit.Signal != 0:
		dieOf(syscall.Signal(exit.Signal))
	case exit.Code != 0:
		os.Exit(exit.Code)
	case err != nil:
		os.Exit(exitFailed)
	}
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/plain"
)

// registerRuntimes adds the flags that point at the user's own runtimes.
func registerRuntimes(cmd *cobra.Command, rt *capture.Runtimes) {
	cmd.Flags().StringVar(&rt.Python, "python", "", "use this `PYTHON`, which has the runtimes")
	cmd.Flags().StringVar(&rt.LibTensorFlow, "libtensorflow", "", "use this C `LIBRARY` for the go runner")
	cmd.Flags().StringVar(&rt.Classpath, "classpath", "", "use these `JARS` of TensorFlow Java 1.x")
}

func setupCommand() *cobra.Command {
	rt := capture.Runtimes{Install: true}
	var runners []capture.Runner
	var download, from string
	var host capture.KitHost
	cmd := &cobra.Command{
		Use:   "setup [RUNTIME...]",
		Short: "Install runtimes and ResNet50 into the cache folder",
		Long: "Install what the runners need, and ResNet50. A RUNTIME is python, go, java,\n" +
			"onnxruntime, torch or tvm; the default is the first three. They go into\n" +
			"$TRACEGAP_CACHE, or else into \"tracegap\" in the user's cache folder. So do a\n" +
			"Python and a C compiler, if one is needed and the machine has none that fits.\n\n" +
			"For a Linux host with no network, make a kit elsewhere with --download, copy\n" +
			"that folder to the host, and install it there with --from.",
		Example: "  tracegap setup\n  tracegap setup python onnxruntime\n" +
			"  tracegap setup --download kit --gpu   # on a machine with a network\n" +
			"  tracegap setup --from kit             # on the host",
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := checkKitFlags(cmd, host); err != nil {
				return err
			}
			runners, err = parseRunners(args)
			return err
		},
		RunE: work(func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			rt.Progress = cmd.ErrOrStderr()
			switch {
			case download != "":
				return capture.DownloadKit(ctx, download, host, rt.Progress, runners...)
			case from != "":
				runners, err = capture.SetupFromKit(ctx, from, rt, runners...)
			default:
				if len(runners) == 0 {
					if runners, err = capture.DefaultRunners(ctx, rt); err != nil {
						return err
					}
				}
				err = capture.Setup(ctx, rt, runners...)
			}
			if err == nil {
				cmd.PrintErrln("Ready:", runners)
			}
			return err
		}),
	}
	registerRuntimes(cmd, &rt)
	flags := cmd.Flags()
	flags.StringVar(&download, "download", "", "install nothing, and make a kit in `DIR`")
	flags.StringVar(&from, "from", "", "install from the kit in `DIR`, with no network")
	flags.BoolVar(&host.GPU, "gpu", false, "make the kit for a host with an NVIDIA GPU")
	flags.StringVar(&host.Arch, "arch", "", "make the kit for `ARCH`: amd64 or arm64")
	flags.StringVar(&host.Python, "python-version", "", "bring no Python; the host has `VERSION`")
	flags.StringVar(&host.Glibc, "glibc", "", "make the kit for glibc `VERSION` (default 2.28)")
	return cmd
}

// checkKitFlags returns an error if setup's flags for kits are wrong, or contradict the others.
func checkKitFlags(cmd *cobra.Command, host capture.KitHost) error {
	flags := cmd.Flags()
	for _, name := range []string{"download", "from"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s takes the kit's folder", name)
		}
	}
	for _, name := range []string{"gpu", "arch", "python-version", "glibc"} {
		if flags.Changed(name) && !flags.Changed("download") {
			return fmt.Errorf("--%s describes the host of a kit, so it needs --download", name)
		}
	}
	for _, name := range []string{"from", "python", "libtensorflow", "classpath"} {
		if flags.Changed(name) && flags.Changed("download") {
			return fmt.Errorf("--download installs nothing, so --%s cannot go with it", name)
		}
	}
	return host.Check()
}

func doctorCommand() *cobra.Command {
	var rt capture.Runtimes
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Say what can run here, and how to mend what cannot",
		Example: "  tracegap doctor --python ~/venv/bin/python",
		Args:    cobra.NoArgs,
		RunE: work(func(cmd *cobra.Command, _ []string) error {
			checks, err := capture.Doctor(cmd.Context(), rt)
			for _, c := range checks {
				status := "missing"
				if c.Ready {
					status = "ok"
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-13s %-8s %s\n", c.Name, status, plain.Line(c.Detail))
			}
			return err
		}),
	}
	registerRuntimes(cmd, &rt)
	return cmd
}

package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/remote"
)

func fetchCommand() *cobra.Command {
	var name hostName
	var id, dir string
	cmd := &cobra.Command{
		Use:   "fetch --host HOST [RUN] -o DIR",
		Short: "Bring home the finished rounds of a run that was cut short on a host",
		Long: "Bring home the bundles of a run with --host that Ctrl-C or a lost connection cut\n" +
			"short. They hold the rounds that had finished. Without RUN, the latest is taken.",
		Example:           "  tracegap fetch --host gpu1 -o runs",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(_ *cobra.Command, args []string) error {
			switch {
			case name == "":
				return errors.New("name the host with --host")
			case dir == "" || dir == "-":
				return errors.New("name a folder for the bundles with -o")
			case len(args) == 0:
				return nil
			}
			id = args[0]
			return remote.CheckRunID(id)
		},
		RunE: work(func(cmd *cobra.Command, _ []string) error {
			host := name.open(cmd)
			paths, err := host.Fetch(cmd.Context(), id, dir)
			host.Close()
			for _, path := range paths {
				cmd.PrintErrln("Wrote", plain.Line(path))
			}
			return err
		}),
	}
	cmd.Flags().Var(&name, "host", "fetch from `[USER@]HOST`, through ssh")
	cmd.Flags().StringVarP(&dir, "output", "o", "", "write the bundles into `DIR`")
	return cmd
}

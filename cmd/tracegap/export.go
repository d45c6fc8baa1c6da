package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/fleet"
	"github.com/tracegap/tracegap/internal/perfetto"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/tables"
	"github.com/tracegap/tracegap/internal/wording"
	"github.com/tracegap/tracegap/report"
)

// toParquet is the value of --to that writes a folder of tables, and not one report.
const toParquet = "parquet"

// exportFormats are the values of --to.
var exportFormats = []string{string(report.Pprof), string(report.Perfetto), toParquet}

func exportCommand() *cobra.Command {
	var flags analysisFlags
	var to, base string
	cmd := &cobra.Command{
		Use:   "export TRACE --to pprof|perfetto|parquet [--base A] -o FILE",
		Short: "Write a run for pprof or Perfetto, or many runs as Parquet tables",
		Long: "Write a run for another viewer:\n" +
			"  pprof     the typical step by bucket, detail, name scope and op;\n" +
			"            with --base, the gap\n" +
			"  perfetto  the timeline as Chrome JSON, with the ledger as a track;\n" +
			"            with --base, both runs aligned\n" +
			"  parquet   steps, ledgers, ops and spans, as tables in the folder that -o\n" +
			"            names; TRACE may be a folder of many runs or ranks",
		Example: "  tracegap export java.tgap --base python.tgap --to pprof -o gap.pb.gz\n" +
			"  tracegap export run_metadata.pb --to perfetto -o timeline.json\n" +
			"  tracegap export traces/ --to parquet -o tables/",
		Args: cobra.ExactArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !slices.Contains(exportFormats, to):
				return fmt.Errorf("--to takes %s", oneOf(exportFormats))
			case to == toParquet && !flags.output.toFile():
				return errors.New("name the folder for the tables with -o")
			case to == toParquet && cmd.Flags().Changed("base"):
				return errors.New("--to parquet takes no --base; export a folder that holds both runs")
			case !flags.output.toFile() && isTerminal(cmd.OutOrStdout()):
				return errors.New("name the export's file with -o")
			case cmd.Flags().Changed("base") && base == "":
				return errors.New("--base takes a trace")
			case base != "":
				args = []string{base, args[0]}
			}
			return flags.validate(cmd, args)
		},
		RunE: work(func(cmd *cobra.Command, args []string) error {
			if to == toParquet {
				return exportTables(cmd, &flags, args[0])
			}
			if base == "" {
				run, err := analyzeFile(cmd, args[0], flags.options)
				if err != nil {
					return err
				}
				return export(cmd, &flags.output, to, run, run.Warnings)
			}
			runs, err := analyzeFiles(cmd, input{base, flags.options}, input{args[0], flags.options})
			if err != nil {
				return err
			}
			gap := analyze.Diff(runs[0], runs[1])
			return export(cmd, &flags.output, to, gap, wording.OfGap(gap.Warnings, gap.A.Warnings, gap.B.Warnings))
		}),
	}
	flags.output.format = string(report.Text) // It is unused, but is validated with the other flags.
	flags.registerSteps(cmd)
	cmd.Flags().StringVar(&to, "to", "", "`VIEWER`: "+oneOf(exportFormats))
	cmd.Flags().StringVar(&base, "base", "", "set TRACE against the trace `A`, as diff A TRACE does")
	cmd.Flags().StringVarP(&flags.output.path, "output", "o", "", "write the export to `FILE`, which for parquet is a folder")
	return cmd
}

func export[R report.Result](cmd *cobra.Command, o *outputFlags, to string, result R, warnings []string) error {
	var refusal error // This error is about the trace, so it must not name the file being written.
	err := o.write(cmd, func(w io.Writer) error {
		finish := func() error { return nil }
		// A profile for pprof is compressed whatever its name.
		if report.Format(to) == report.Perfetto && strings.EqualFold(filepath.Ext(o.path), ".gz") {
			compressed := gzip.NewWriter(w)
			w, finish = compressed, compressed.Close
		}
		err := report.Write(w, report.Format(to), result)
		if errors.Is(err, perfetto.ErrNoTimeline) {
			refusal = err
		}
		return cmp.Or(err, finish())
	})
	if err != nil {
		return cmp.Or(refusal, err)
	}
	printExportWarnings(cmd, warnings)
	return nil
}

func exportTables(cmd *cobra.Command, flags *analysisFlags, input string) error {
	// The tables of an earlier export may lie in an input folder, which is read without them.
	if !fleet.IsFolder(input) {
		for _, file := range tables.Files(flags.output.path) {
			if err := refuseOverwrite(file, []string{input}); err != nil {
				return err
			}
		}
	}
	warnings, err := tables.Write(cmd.Context(), flags.output.path, input, flags.opener(cmd))
	printExportWarnings(cmd, warnings)
	return err
}

func printExportWarnings(cmd *cobra.Command, warnings []string) {
	for _, w := range warnings {
		cmd.PrintErrln("Warning:", plain.Line(w))
	}
}

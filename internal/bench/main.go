//go:build linux

// Command bench times the whole tracegap process on synthetic traces.
// docs/benchmarks.md gives its method and results.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
)

var suites = map[string]func(*bench) error{"speed": (*bench).speed, "scale": (*bench).scale, "json": (*bench).json, "replay": (*bench).replay, "hta": (*bench).hta}

func main() {
	var b bench
	flag.StringVar(&b.binary, "tracegap", "tracegap", "the binary to time")
	flag.StringVar(&b.baseline, "baseline", "", "in the suites speed and scale, time this other binary in turns with the first, and print the ratios")
	flag.StringVar(&b.python, "python", "python3", "a Python, which for the suite hta must have HolisticTraceAnalysis")
	flag.StringVar(&b.dir, "keep", "", "keep the traces in this folder, and use those that are there")
	flag.IntVar(&b.runs, "runs", 3, "runs of each command, of which the median counts")
	flag.Parse()
	if err := b.main(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) main(names []string) (err error) {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return suites[name] == nil }) {
		return fmt.Errorf("name some of %q", slices.Sorted(maps.Keys(suites)))
	}
	if b.runs < 1 {
		return fmt.Errorf("-runs is %d, and must be at least 1", b.runs)
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.keep = b.dir != ""; !b.keep {
		if b.dir, err = os.MkdirTemp("", "tracegap-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	for _, name := range names {
		if inputs := inputsOf(name); b.baseline != "" && inputs != nil {
			err = b.compareWithBaseline(os.Stdout, inputs)
		} else {
			err = suites[name](b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

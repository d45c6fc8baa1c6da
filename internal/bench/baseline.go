//go:build linux

package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
)

// A namedInput is one row of the comparison with a baseline.
type namedInput struct {
	name string
	input
}

// inputsOf returns the traces that a suite times, or nil if it is not one that a baseline can join.
func inputsOf(suite string) (inputs []namedInput) {
	switch suite {
	case "speed":
		for _, in := range speedInputs() {
			inputs = append(inputs, namedInput{in.name(), in})
		}
	case "scale":
		for _, g := range growths {
			for _, factor := range []int{1, 10} {
				inputs = append(inputs, namedInput{fmt.Sprintf("%s, %s ×%d", g.format, g.of, factor), input{g.format, g.shape(factor)}})
			}
		}
	}
	return inputs
}

// compareWithBaseline runs both binaries on each of the traces. They
// take turns, so that a machine whose speed drifts affects both alike.
func (b *bench) compareWithBaseline(w io.Writer, inputs []namedInput) error {
	dir, err := os.MkdirTemp("", "tracegap-bench-binaries-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	baseline, current := filepath.Join(dir, "baseline"), filepath.Join(dir, "current")
	if err := copyBinary(b.baseline, baseline); err != nil {
		return fmt.Errorf("-baseline: %w", err)
	}
	if err := copyBinary(b.binary, current); err != nil {
		return fmt.Errorf("-tracegap: %w", err)
	}
	table := newRatioTable(w)
	for _, in := range inputs {
		path, size, err := b.generate(in.input)
		if err != nil {
			return err
		}
		costs, err := b.measure(b.runs, []string{baseline, "analyze", path}, []string{current, "analyze", path})
		if err != nil {
			return err
		}
		table.addRow(in, size, costs[0], costs[1])
		b.discard(path)
	}
	table.finish()
	return nil
}

// copyBinary makes a fresh copy of a program. Resident memory includes the pages
// of the program's own file, and their number depends on how that file entered
// the page cache, by several megabytes. Copies that are written alike count alike.
func copyBinary(name, to string) error {
	path, err := exec.LookPath(name)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o700)
}

// A ratioTable prints a Markdown table a row at a time, since a row can take minutes.
type ratioTable struct {
	w       io.Writer
	rows    int
	logSums [3]float64 // of the ratios of wall time, CPU time and peak memory
}

func newRatioTable(w io.Writer) *ratioTable {
	fmt.Fprint(w, "Each pair is baseline → current. A ratio above 1 means that the current binary takes more.\n\n",
		"| Trace | MB | Seconds | Ratio | CPU seconds | Ratio | Peak MB | Ratio | Bytes an event |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	return &ratioTable{w: w}
}

func (t *ratioTable) addRow(in namedInput, megabytes float64, baseline, current cost) {
	fmt.Fprintf(t.w, "| %s | %.1f |", in.name, megabytes)
	for i, column := range []struct {
		baseline, current float64
		decimals          int
	}{
		{baseline.wall.Seconds(), current.wall.Seconds(), 3},
		{baseline.cpu.Seconds(), current.cpu.Seconds(), 3},
		{baseline.megabytes, current.megabytes, 0},
	} {
		ratio := column.current / column.baseline
		fmt.Fprintf(t.w, " %.*f → %.*f | %.3f |", column.decimals, column.baseline, column.decimals, column.current, ratio)
		t.logSums[i] += math.Log(ratio)
	}
	fmt.Fprintf(t.w, " %.0f |\n", current.bytesPerEvent(in.input))
	t.rows++
}

// finish prints the last row, which has the geometric mean of each column of ratios.
func (t *ratioTable) finish() {
	fmt.Fprint(t.w, "| Geometric mean | |")
	for _, sum := range t.logSums {
		fmt.Fprintf(t.w, " | %.3f |", math.Exp(sum/float64(t.rows)))
	}
	fmt.Fprint(t.w, " |\n\n")
}

//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/synth"
)

// with returns the standard shape, changed.
func with(change func(*synth.Shape)) synth.Shape {
	s := synth.Standard
	change(&s)
	return s
}

func steps(n int) synth.Shape { return with(func(s *synth.Shape) { s.Steps = n }) }

// speedInputs returns a tiny trace, the standard one in each format, the binary formats at
// about the size of the JSON, and a trace in which no two ops or kernels share a name.
func speedInputs() []input {
	inputs := []input{{"kineto", steps(2)}}
	for _, format := range []string{"kineto", "kineto-one-line", "kineto-indented", "kineto-gzip", "chrome", "onnxruntime", "timeline", "xspace", "sqlite"} {
		inputs = append(inputs, input{format, synth.Standard})
	}
	return append(inputs, input{"xspace", steps(11_000)}, input{"sqlite", steps(11_000)},
		input{"kineto", with(func(s *synth.Shape) { s.Steps, s.Names = 220, 220*s.Ops })})
}

//go:embed json_loads.py
var loadsScript string

// json times the analysis of each dialect against Python's parsing of the same file.
func (b *bench) json() error {
	fmt.Print("| Trace | MB | Seconds | `json.loads` | Times as fast | Peak MB | Share of the file |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for _, format := range []string{"kineto", "onnxruntime", "timeline", "chrome"} {
		path, size, err := b.generate(input{format, synth.Standard})
		if err != nil {
			return err
		}
		c, err := b.measure(b.runs, b.analyze(path), []string{b.python, "-c", loadsScript, path})
		if err != nil {
			return err
		}
		own, python := c[0].wall.Seconds(), c[1].wall.Seconds()
		fmt.Printf("| %s | %.0f | %.2f | %.2f | %.1f | %.0f | %.0f%% |\n", format, size, own, python, python/own, c[0].megabytes, 100*c[0].megabytes/size)
		b.discard(path)
	}
	fmt.Println()
	return nil
}

func (b *bench) speed() error {
	fmt.Print("| Trace | Steps | MB | Seconds | CPU seconds | MB/s | Peak MB | Bytes an event |\n|---|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, in := range speedInputs() {
		path, size, err := b.generate(in)
		if err != nil {
			return err
		}
		costs, err := b.measure(b.runs, b.analyze(path))
		if err != nil {
			return err
		}
		c := costs[0]
		fmt.Printf("| %s | %d | %.1f | %.3f | %.3f | %.0f | %.0f | %.0f |\n",
			in.name(), in.Steps, size, c.wall.Seconds(), c.cpu.Seconds(), size/c.wall.Seconds(), c.megabytes, c.bytesPerEvent(in))
		b.discard(path)
	}
	fmt.Println()
	return nil
}

// growths give a shape for the factors 1 and 10. The events grow along with
// the lanes, names, depth, steps in flight and kinds, so that a cost of events times any of them shows.
var growths = []struct {
	of, format string
	shape      func(k int) synth.Shape
}{
	{"size", "kineto", func(k int) synth.Shape { return steps(2200 * k) }},
	{"steps", "kineto", func(k int) synth.Shape {
		return with(func(s *synth.Shape) { s.Steps, s.Ops, s.Names = 20_000*k, 3, 3 })
	}},
	{"lanes", "kineto", func(k int) synth.Shape { return with(func(s *synth.Shape) { s.Steps, s.Lanes = 440*k, 2000*k }) }},
	{"names", "kineto", func(k int) synth.Shape { return with(func(s *synth.Shape) { s.Steps, s.Names = 440*k, 5000*k }) }},
	{"depth", "kineto", func(k int) synth.Shape { return with(func(s *synth.Shape) { s.Steps, s.Depth = 24, 50*k }) }},
	{"steps in flight", "kineto", func(k int) synth.Shape {
		return with(func(s *synth.Shape) { s.Steps, s.Ops, s.Names, s.InFlight = 4000*k, 20, 20, 100*k })
	}},
	{"kinds of step", "kineto", func(k int) synth.Shape {
		return with(func(s *synth.Shape) { s.Steps, s.Ops, s.Names, s.Kinds = 4000*k, 20, 4, 200*k })
	}},
	{"size", "xspace", func(k int) synth.Shape { return steps(1100 * k) }},
	{"size", "sqlite", func(k int) synth.Shape { return steps(1100 * k) }},
}

func (b *bench) scale() error {
	fmt.Print("| Ten times the | Trace | MB | Seconds | Times | Peak MB | Times |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, g := range growths {
		var paths [2]string
		var sizes [2]float64
		for i, k := range []int{1, 10} {
			var err error
			if paths[i], sizes[i], err = b.generate(input{g.format, g.shape(k)}); err != nil {
				return err
			}
		}
		c, err := b.measure(b.runs, b.analyze(paths[0]), b.analyze(paths[1]))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %.0f → %.0f | %.2f → %.2f | %.1f | %.0f → %.0f | %.1f |\n", g.of, g.format, sizes[0], sizes[1],
			c[0].wall.Seconds(), c[1].wall.Seconds(), c[1].wall.Seconds()/c[0].wall.Seconds(), c[0].megabytes, c[1].megabytes, c[1].megabytes/c[0].megabytes)
		b.discard(paths[0])
		b.discard(paths[1])
	}
	fmt.Println()
	return nil
}

// replay times analyze with --what-if against analyze without it. A long run is replayed
// from a sample of its steps, so the last row makes it one step, all of which is replayed.
func (b *bench) replay() error {
	path, size, err := b.generate(input{"kineto", synth.Standard})
	if err != nil {
		return err
	}
	defer b.discard(path)
	fmt.Printf("| %.0f MB, analyze with | Seconds without --what-if | With | Ratio | Peak MB |\n|---|--:|--:|--:|--:|\n", size)
	for _, c := range []struct{ plain, whatIf []string }{
		{nil, []string{"--what-if", "faster=.:2"}},
		{nil, []string{"--what-if", "graph"}},
		{nil, []string{"--what-if", "graph", "--what-if", "faster=.:2"}},
		{[]string{"--whole"}, []string{"--what-if", "graph"}},
	} {
		costs, err := b.measure(b.runs, slices.Concat(b.analyze(path), c.plain), slices.Concat(b.analyze(path), c.plain, c.whatIf))
		if err != nil {
			return err
		}
		without, with := costs[0].wall.Seconds(), costs[1].wall.Seconds()
		fmt.Printf("| `%s` | %.2f | %.2f | %.2f | %.0f → %.0f |\n",
			strings.Join(slices.Concat(c.plain, c.whatIf), " "), without, with, with/without, costs[0].megabytes, costs[1].megabytes)
	}
	fmt.Println()
	return nil
}

//go:embed hta_breakdown.py
var htaScript string

func (b *bench) hta() error {
	in := input{"kineto", steps(440)}
	path, size, err := b.generate(in)
	if err != nil {
		return err
	}
	c, err := b.measure(min(b.runs, 3), b.analyze(path), []string{b.python, "-c", htaScript, filepath.Dir(path)})
	if err != nil {
		return err
	}
	fmt.Printf("| %.0f MB, %d events | Seconds | Peak MB |\n|---|--:|--:|\n", size, in.Events())
	for i, tool := range []string{"tracegap", "Holistic Trace Analysis"} {
		fmt.Printf("| %s | %.2f | %.0f |\n", tool, c[i].wall.Seconds(), c[i].megabytes)
	}
	fmt.Printf("| Ratio | %.0f | %.0f |\n\n", c[1].wall.Seconds()/c[0].wall.Seconds(), c[1].megabytes/c[0].megabytes)
	return nil
}

//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/synth"
)

type bench struct {
	ctx                 context.Context
	binary, python, dir string
	keep                bool
	runs                int
	baseline            string // another build of tracegap to compare with, or empty
}

// An input is a trace to be generated.
type input struct {
	format string
	synth.Shape
}

func (in input) name() string {
	if in.Names == in.Steps*in.Ops {
		return in.format + ", all names distinct"
	}
	return in.format
}

var writers = map[string]func(synth.Shape, io.Writer) error{
	"kineto":          func(s synth.Shape, w io.Writer) error { return s.Kineto(w, synth.EventLines) },
	"kineto-one-line": func(s synth.Shape, w io.Writer) error { return s.Kineto(w, synth.OneLine) },
	"kineto-indented": func(s synth.Shape, w io.Writer) error { return s.Kineto(w, synth.Indented) },
	"kineto-gzip": func(s synth.Shape, w io.Writer) error {
		z := gzip.NewWriter(w)
		return errors.Join(s.Kineto(z, synth.Indented), z.Close())
	},
	"chrome":      synth.Shape.Chrome,
	"onnxruntime": synth.Shape.ONNXRuntime,
	"timeline":    synth.Shape.Timeline,
	"xspace":      synth.Shape.XSpace,
}

// generate returns the path of a file that is alone in its folder, and its size in MB.
func (b *bench) generate(in input) (path string, megabytes float64, err error) {
	path = filepath.Join(b.dir, fmt.Sprintf("%s-%d-%d-%d-%d-%d-%d-%d", in.format, in.Steps, in.Ops, in.Lanes, in.Names, in.Depth, in.InFlight, in.Kinds), "trace")
	if in.format == "kineto" {
		path += ".json" // Holistic Trace Analysis goes by the name
	}
	if _, err = os.Stat(path); err != nil {
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil && in.format == "sqlite" {
			err = in.SQLite(b.ctx, path)
		} else if err == nil {
			err = atomicfile.Write(path, func(w io.Writer) error { return writers[in.format](in.Shape, w) })
		}
	}
	info, statErr := os.Stat(path)
	if err = cmp.Or(err, statErr); err != nil {
		return "", 0, err
	}
	return path, float64(info.Size()) / 1e6, nil
}

func (b *bench) discard(path string) {
	if !b.keep {
		_ = os.RemoveAll(filepath.Dir(path)) // else it goes with the whole folder
	}
}

// A cost is that of a whole process.
type cost struct {
	wall, cpu time.Duration
	megabytes float64 // the most that was resident
}

func (c cost) bytesPerEvent(in input) float64 { return c.megabytes * 1e6 / float64(in.Events()) }

// measure runs the commands in turns, and returns the median run of each.
func (b *bench) measure(runs int, commands ...[]string) ([]cost, error) {
	// A child's peak starts from this process's own, so that is brought down first.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return nil, err
	}
	costs := make([][]cost, len(commands))
	for range runs {
		for i, command := range commands {
			cmd, start := exec.CommandContext(b.ctx, command[0], command[1:]...), time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				return nil, fmt.Errorf("%s: %w\n%s", command[0], err, out)
			}
			state := cmd.ProcessState
			usage, _ := state.SysUsage().(*syscall.Rusage)
			costs[i] = append(costs[i], cost{time.Since(start), state.UserTime() + state.SystemTime(), float64(usage.Maxrss) * 1024 / 1e6})
		}
	}
	medians := make([]cost, len(commands))
	for i, all := range costs {
		slices.SortFunc(all, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
		medians[i] = all[len(all)/2]
		medians[i].megabytes = slices.MaxFunc(all, func(a, b cost) int { return cmp.Compare(a.megabytes, b.megabytes) }).megabytes
	}
	return medians, nil
}

func (b *bench) analyze(path string) []string { return []string{b.binary, "analyze", path} }

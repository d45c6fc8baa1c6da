package install

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/units"
)

// This file downloads components into a kit, for a host that may differ from this machine.

//go:embed download_wheels.py
var downloadWheelsScript string

// A KitMaker downloads a kit. Its Env returns the components that the kit's hosts need,
// whatever this machine has or is.
type KitMaker struct {
	Env          *Env
	bringsPython bool

	// These are set during Download.
	draft  *kit.Draft
	task   *progress.Task
	python string // the interpreter of a temporary environment that has the pinned pip
}

// NewKitMaker returns a maker of kits for a target, whose empty fields get their defaults.
// If the target names no version of Python, the kit brings a Python of its own.
func NewKitMaker(target kit.Target, log progress.Log) (*KitMaker, error) {
	m := &KitMaker{Env: &Env{Log: log, target: &target}, bringsPython: target.Python == ""}
	if target.Arch == "" {
		// A laptop's processor says nothing about a Linux host's, and most of those are x86-64.
		if target.Arch = "amd64"; runtime.GOOS == "linux" && !target.GPU {
			target.Arch = runtime.GOARCH
		}
	}
	for arch, processor := range processors {
		if target.Arch == processor { // as uname prints it
			target.Arch = arch
		}
	}
	target.Python, target.Glibc = cmp.Or(target.Python, fetchedPythonVersion), cmp.Or(target.Glibc, kit.DefaultGlibc)
	return m, target.Check()
}

// Download makes a kit of the components in dir. runners names what they are for. If it
// fails or is interrupted, dir is left as it was.
func (m *KitMaker) Download(ctx context.Context, dir string, runners []string, components []*Component) (err error) {
	e := m.Env
	if m.bringsPython { // It comes first, because conda-forge is the likeliest source to be out of reach.
		components = append([]*Component{e.fetchedPython()}, components...)
	}
	manifest := kit.Manifest{Target: *e.target, Runners: runners, Requirements: []string{pipRequirement}}
	var estimate int64
	for _, c := range components {
		if err := m.check(ctx, c); err != nil {
			return err
		}
		manifest.Requirements, estimate = append(manifest.Requirements, c.requirements...), estimate+c.Download
	}
	manifest.Requirements = slices.Compact(slices.Sorted(slices.Values(manifest.Requirements)))

	if m.draft, err = kit.NewDraft(dir); err != nil {
		return err
	}
	defer m.draft.Close()
	// pip keeps a temporary copy of each file until it has them all.
	if free, ok := machine.FreeBytes(dir); ok && free < 2*estimate {
		return fmt.Errorf("%s: about %s of disk is needed and %s is free; make room, or name another folder", dir, units.Bytes(2*estimate), units.Bytes(free))
	}
	e.Log.Printf("Making a kit in %s, for %s:", dir, e.target)
	for _, c := range components {
		e.Log.Printf("  %s: %s", c.Title, c.Cost())
	}
	size, err := m.fill(ctx, components, manifest)
	if err == nil {
		e.Log.Printf("The kit has %s.", units.Bytes(size))
	}
	return err
}

// check returns an error if c cannot be downloaded here, or would not run on the kit's hosts.
func (m *KitMaker) check(ctx context.Context, c *Component) error {
	if version := m.Env.target.Python; c.pythons != nil && !slices.Contains(c.pythons, version) {
		return fmt.Errorf("%s runs on Python %s to %s, and not on %s; leave out --python-version, and the kit brings a Python that fits",
			c.Title, c.pythons[len(c.pythons)-1], c.pythons[0], version)
	}
	if _, err := toolPython(ctx); err != nil {
		return err
	}
	if c.checkDownload != nil {
		return c.checkDownload()
	}
	return nil
}

// fill downloads pip and the components, and finishes the kit. It returns the kit's size.
func (m *KitMaker) fill(ctx context.Context, components []*Component, manifest kit.Manifest) (size int64, err error) {
	m.task = m.Env.Log.Start(progress.Unknown)
	defer m.task.Done()
	if m.python, err = m.Env.toolVenv(ctx, m.draft.Scratch, m.task); err == nil {
		err = m.Env.pipInstall(ctx, m.python, m.draft.Scratch, m.task, pipRequirement)
	}
	if err == nil { // The host's Python may have no pip, and cannot fetch one.
		err = m.downloadWheels(ctx, pipRequirement)
	}
	if err != nil {
		return 0, fmt.Errorf("downloading pip: %w", err)
	}
	for _, c := range components {
		if err := c.download(ctx, m); err != nil {
			return 0, fmt.Errorf("downloading %s for %s: %w", c.Title, m.Env.target, err)
		}
	}
	m.task.Stage("working out the checksums")
	return m.draft.Finish(ctx, manifest)
}

// downloadWheels runs `pip download` with args, for the kit's hosts.
func (m *KitMaker) downloadWheels(ctx context.Context, args ...string) error {
	target := m.Env.target
	pip := child.Command(ctx, m.python, slices.Concat([]string{
		"-I", "-u", "-c", downloadWheelsScript, target.Python, processors[target.Arch],
		"--dest", filepath.Join(m.draft.Dir, kit.Wheels),
		"--implementation", "cp", "--python-version", target.Python, "--abi", "cp" + strings.ReplaceAll(target.Python, ".", ""),
	}, platformFlags(*target), pipFlags, args)...)
	return runPip(pip, m.draft.Scratch, m.task)
}

// platformFlags tells pip every platform tag that the target accepts, the newest first. pip
// does not work out the older ones from the newest.
func platformFlags(target kit.Target) (flags []string) {
	// These versions of glibc also have a tag of the older form.
	aliases := map[int]string{17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
	processor := processors[target.Arch]
	for minor := kit.GlibcMinor(target.Glibc); minor >= 5; minor-- {
		flags = append(flags, fmt.Sprintf("--platform=manylinux_2_%d_%s", minor, processor))
		if alias := aliases[minor]; alias != "" {
			flags = append(flags, "--platform="+alias+"_"+processor)
		}
	}
	return flags
}

// wheelsOf returns a Component's download function, if pip installs that component with args.
func wheelsOf(args ...string) func(context.Context, *KitMaker) error {
	return func(ctx context.Context, m *KitMaker) error { return m.downloadWheels(ctx, args...) }
}

package install

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/kit"
)

// This file decides whether a kit fits this machine, and says how to make one that does.

// UseKit makes e install from k, and never from the network. It returns an error if k is
// for another kind of machine. runners names those that a kit which fits would be made for.
func (e *Env) UseKit(ctx context.Context, k *kit.Kit, runners []string) error {
	if runtime.GOOS != "linux" || processors[runtime.GOARCH] == "" {
		return fmt.Errorf("a kit is for Linux on amd64 or arm64, and this machine is %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	glibc, err := glibcVersion(ctx)
	if err != nil {
		return err
	}
	older := func(version string) bool { return glibc != "" && kit.GlibcMinor(glibc) < kit.GlibcMinor(version) }

	command := []string{"tracegap setup --download DIR --arch", runtime.GOARCH}
	if e.CUDA() || k.GPU && k.Arch == runtime.GOARCH {
		command = append(command, "--gpu")
	}
	if older(kit.DefaultGlibc) {
		command = append(command, "--glibc", glibc)
	}
	e.kit, e.target, e.kitCommand = k, &k.Target, strings.Join(append(command, runners...), " ")

	switch {
	case k.Arch != runtime.GOARCH:
		return e.misfit("the kit is for %s, and this machine is %s", k.Arch, runtime.GOARCH)
	case older(k.Glibc):
		return e.misfit("the kit needs glibc %s or later, and this machine has %s", k.Glibc, glibc)
	case e.CUDA() && !k.GPU:
		return e.misfit("the kit has no GPU builds for this machine's %s (to use its CPU instead, set CUDA_VISIBLE_DEVICES=-1)", e.GPUs[0].Name)
	}
	return nil
}

// misfit returns an error that says why the kit does not fit, and how to make one that does.
func (e *Env) misfit(format string, args ...any) error {
	return fmt.Errorf("%s: %s. Make a kit that fits, on a machine with a network and this version of tracegap:\n  %s",
		e.kit.Dir, fmt.Sprintf(format, args...), e.kitCommand)
}

// glibcVersion returns the version of this machine's glibc, or "" if it cannot tell. It
// returns an error if the machine has another C library.
func glibcVersion(ctx context.Context) (string, error) {
	getconf, err := exec.LookPath("getconf")
	if err != nil {
		getconf = "/usr/bin/getconf"
	}
	out, err := child.Command(ctx, getconf, "GNU_LIBC_VERSION").Output()
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return "", errors.New("the runtimes in a kit need glibc, and getconf finds another C library on this machine; use a container that has glibc")
	}
	if version := strings.TrimPrefix(strings.TrimSpace(string(out)), "glibc "); kit.GlibcMinor(version) > 0 {
		return version, nil
	}
	return "", nil
}

// KitHas reports whether the kit in use can install c.
func (e *Env) KitHas(c *Component) bool { return e.lackedByKit(c) == "" }

// lackedByKit returns one of c's requirements that the kit does not meet, or "".
func (e *Env) lackedByKit(c *Component) string {
	for _, requirement := range append([]string{pipRequirement}, c.requirements...) {
		if !slices.Contains(e.kit.Requirements, requirement) {
			return requirement
		}
	}
	return ""
}

// checkKit is [Component.Check] for a component that comes from the kit.
func (e *Env) checkKit(ctx context.Context, c *Component) error {
	if lacked := e.lackedByKit(c); lacked != "" {
		return e.misfit("the kit lacks %s (%s)", c.Title, lacked)
	}
	if c.needs != nil {
		if python := c.needs(ctx); python != nil && (e.kit.Python != fetchedPythonVersion || !python.Installed() && !e.KitHas(python)) {
			return e.misfit("the kit was made for a host that has Python %s, and none was found here", e.kit.Python)
		}
	}
	// A component that joins an environment must have wheels for that environment's Python.
	if venv := c.extends; venv != nil && venv.Installed() {
		if python, ok := describe(ctx, venv.Path()); ok && python.version != e.kit.Python {
			return fmt.Errorf("the kit has %s for Python %s, and the cache has %s for Python %s; delete %s, and the kit installs both",
				c.Title, e.kit.Python, venv.Title, python.version, venv.Dir)
		}
	}
	return nil
}

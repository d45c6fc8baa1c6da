package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tracegap/tracegap/capture/internal/clib"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

const (
	zigVersion = "0.17.1"

	// zigScript makes zig behave as a cc that writes only into its own folder. It
	// takes the default target, which a later -target replaces.
	zigScript = `#!/bin/sh
export ZIG_GLOBAL_CACHE_DIR="${0%%/*}/cache" ZIG_LOCAL_CACHE_DIR="${0%%/*}/cache"
exec "${0%%/*}/packages/ziglang/zig" cc -target %s "$@"
`
)

// processors gives the name that Linux, zig and pip have for each supported GOARCH.
var processors = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// zigTarget returns zig's name for Linux on a GOARCH. Its glibc is so old that the
// libraries load wherever the runtimes do.
func zigTarget(arch string) string { return processors[arch] + "-linux-gnu." + clib.OldestGlibc }

// CrossCompiler returns the command line of a C compiler that builds for Linux on a
// GOARCH. That is always zig, which it installs if the cache lacks it.
func (e *Env) CrossCompiler(ctx context.Context, arch string) ([]string, error) {
	if processors[arch] == "" {
		return nil, fmt.Errorf("the C libraries are built for amd64 and arm64, not for %s", arch)
	}
	zig := e.zigComponent()
	return []string{zig.Path(), "-target", zigTarget(arch)}, e.Ensure(ctx, []*Component{zig}, true)
}

// CompilerForKit returns the component of the C compiler that a kit brings, or nil if this
// program needs none. The host is likely to get this same program.
func (e *Env) CompilerForKit() *Component {
	if clib.Prebuilt() {
		return nil
	}
	return e.zigComponent()
}

// zig returns the zigComponent, or nil on a platform that cannot load what it builds.
func (e *Env) zig() *Component {
	if runtime.GOOS != "linux" || processors[runtime.GOARCH] == "" {
		return nil
	}
	return e.zigComponent()
}

// zigComponent returns the component for `zig cc`. Zig's makers publish it on PyPI,
// and it brings the C library's headers with it.
func (e *Env) zigComponent() *Component {
	c := &Component{
		Title: "the C compiler zig " + zigVersion, Dir: filepath.Join(e.Cache, "zig-"+zigVersion),
		Download: 100 * megabyte, Disk: 600 * megabyte, provides: "cc",
	}
	c.requirements = []string{"ziglang==" + zigVersion}
	c.download = wheelsOf(c.requirements...)
	if e.kit != nil { // The host may have no Python to run pip with.
		c.needs = func(ctx context.Context) *Component {
			_, fetched := e.pythonFor(ctx, nil)
			return fetched
		}
	}
	c.check = func(ctx context.Context) error {
		_, err := toolPython(ctx)
		return err
	}
	c.install = func(ctx context.Context, scratch string, task *progress.Task) error {
		python, err := e.toolVenv(ctx, scratch, task)
		if err != nil {
			return err
		}
		if err := e.pipInstall(ctx, python, scratch, task, "--no-compile", "--target", filepath.Join(c.Dir, "packages"), c.requirements[0]); err != nil {
			return err
		}
		if err := os.WriteFile(c.Path(), fmt.Appendf(nil, zigScript, zigTarget(runtime.GOARCH)), 0o777); err != nil {
			return err
		}
		// The first build takes some seconds, in which zig compiles its support libraries.
		task.Stage("trying the compiler")
		return compileTrial(ctx, []string{c.Path()}, scratch)
	}
	return c
}

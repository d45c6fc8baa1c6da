// Command prebuild compiles tracegap's C libraries for a release. The top-level
// internal/dist runs it, and embeds what it writes.
//
// Usage: prebuild GOARCH FOLDER
//
// It compiles with zig, which it fetches into tracegap's cache folder, so the libraries
// do not depend on this machine's compiler, processor or glibc.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tracegap/tracegap/capture/internal/clib"
	"github.com/tracegap/tracegap/capture/internal/inject"
	"github.com/tracegap/tracegap/capture/internal/install"
	"github.com/tracegap/tracegap/capture/internal/preload"
	"github.com/tracegap/tracegap/capture/internal/probe"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: prebuild GOARCH FOLDER")
		os.Exit(2)
	}
	if err := prebuild(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "prebuild:", err)
		os.Exit(1)
	}
}

func prebuild(ctx context.Context, arch, folder string) error {
	env, err := install.NewEnv(ctx, install.Own{}, progress.Log{W: os.Stderr})
	if err != nil {
		return err
	}
	compiler, err := env.CrossCompiler(ctx, arch)
	if err != nil {
		return err
	}
	// Debugging information would hold this machine's paths, and so differ between builds.
	compiler = append(compiler, "-s")
	for _, library := range []clib.Library{preload.Library, probe.Library, inject.Library} {
		if err := library.Compile(ctx, compiler, filepath.Join(folder, library.FileName())); err != nil {
			return err
		}
	}
	return nil
}

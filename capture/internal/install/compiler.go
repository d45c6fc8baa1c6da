package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/clib"
	"github.com/tracegap/tracegap/internal/plain"
)

// trialSource compiles and links only if the C library's development files are there.
const trialSource = "#include <pthread.h>\n#include <stdio.h>\nint trial(void) { return puts(\"\"); }\n"

// Compiler returns the command line of a C compiler that works: an absolute path,
// and any arguments that $CC has. If $CC is set, no other compiler is considered.
// Otherwise it is the machine's own or, failing that, the one in the cache. The
// error says how to get one.
func (e *Env) Compiler(ctx context.Context) ([]string, error) {
	if own := ownCompiler(); len(own) > 0 {
		argv, err := tryCompiler(ctx, own)
		if err != nil {
			return nil, fmt.Errorf("CC is set, and %w; correct it or unset it", err)
		}
		return argv, nil
	}
	problem := errors.New("there is no cc, gcc or clang on the PATH")
	for _, name := range []string{"cc", "gcc", "clang"} {
		argv, err := tryCompiler(ctx, []string{name})
		if err == nil {
			return argv, nil
		} else if !errors.Is(err, errNoSuchCompiler) {
			problem = err
		}
	}
	zig := e.zig()
	switch {
	case zig == nil:
		return nil, fmt.Errorf("%w; install a C compiler, or set CC", problem)
	case zig.Installed():
		return []string{zig.Path()}, nil
	case zig.Check(ctx) != nil:
		return nil, fmt.Errorf("%w; install a C compiler (on Debian or Ubuntu: apt install gcc libc6-dev), or set CC", problem)
	}
	return nil, fmt.Errorf("%w; add --install or run 'tracegap setup' to fetch a C compiler (%s), "+
		"or install one (on Debian or Ubuntu: apt install gcc libc6-dev)", problem, zig.Cost())
}

// CompilerComponent returns the component that gives this machine a C compiler. It
// is nil if the machine has one or needs none, if $CC is set, or if there is none for
// this platform.
func (e *Env) CompilerComponent(ctx context.Context) *Component {
	if clib.Prebuilt() || len(ownCompiler()) > 0 {
		return nil
	}
	if _, err := e.Compiler(ctx); err == nil {
		return nil
	}
	return e.zig()
}

func ownCompiler() []string { return strings.Fields(os.Getenv("CC")) }

var errNoSuchCompiler = errors.New("was not found")

// tryCompiler builds a small shared library with a command line. If that works, it
// returns the command line with an absolute path.
func tryCompiler(ctx context.Context, argv []string) ([]string, error) {
	path, err := exec.LookPath(argv[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", argv[0], errNoSuchCompiler)
	}
	argv = append([]string{path}, argv[1:]...)
	dir, err := os.MkdirTemp("", "tracegap-")
	if err != nil {
		return nil, fmt.Errorf("%s cannot be tried without a temporary folder (%w)", path, plain.Cause(err))
	}
	defer os.RemoveAll(dir)
	if compileTrial(ctx, argv, dir) != nil {
		return nil, fmt.Errorf("%s cannot build a shared library, as when the C library's headers are missing", path)
	}
	return argv, nil
}

// compileTrial compiles trialSource in dir.
func compileTrial(ctx context.Context, argv []string, dir string) error {
	if err := os.WriteFile(filepath.Join(dir, "trial.c"), []byte(trialSource), 0o666); err != nil {
		return err
	}
	cmd := child.Command(ctx, argv[0], argv[1:]...)
	cmd.Args, cmd.Dir = append(cmd.Args, "-O2", "-shared", "-fPIC", "-pthread", "-o", "trial.so", "trial.c"), dir
	return child.Run(cmd, nil)
}

package install

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
)

// A basePython is an interpreter from which virtual environments are made.
type basePython struct {
	path string
	// version is like "3.12". A free-threaded build, or one that is not CPython,
	// needs other wheels, and so has a suffix that matches no Package's versions.
	version string
	// bringsPip is set if its virtual environments get pip. Debian and Ubuntu leave
	// that to a package which is often not installed.
	bringsPip bool
}

// describePython prints a basePython's version and bringsPip.
const describePython = "import sys, venv, importlib.util as u; " +
	"other = sys.implementation.name != 'cpython'; " +
	"suffix = '-' + sys.implementation.name if other else 't' * ('t' in sys.abiflags); " +
	"print('%d.%d%s' % (*sys.version_info[:2], suffix), bool(u.find_spec('ensurepip')))"

// oldestToolPython is the oldest minor version of Python 3 that the pinned pip and py-rattler run on.
const oldestToolPython = 9

var errWindows = errors.New("set-up needs Linux or macOS; on Windows, use WSL")

// findPython returns an interpreter of the machine's that has one of the versions.
// It prefers one that brings pip.
func findPython(ctx context.Context, versions []string) (basePython, bool) {
	return firstPython(ctx, versions, func(p basePython) bool { return slices.Contains(versions, p.version) })
}

// toolPython returns an interpreter with which to fetch a compiler or another Python.
func toolPython(ctx context.Context) (basePython, error) {
	if runtime.GOOS == "windows" {
		return basePython{}, errWindows
	}
	p, ok := firstPython(ctx, slices.Concat(recentPythons, TensorFlow.pythons), func(p basePython) bool {
		var minor int
		_, _ = fmt.Sscanf(p.version, "3.%d", &minor) // any other version leaves it 0
		return minor >= oldestToolPython
	})
	if !ok {
		return p, fmt.Errorf("set-up needs Python 3.%d or later, and none was found; install one (on Debian or Ubuntu: apt install python3)", oldestToolPython)
	}
	return p, nil
}

// firstPython returns the first of the [pythonCandidates] that fits and brings pip,
// or else the first that fits.
func firstPython(ctx context.Context, versions []string, fits func(basePython) bool) (first basePython, found bool) {
	for path := range pythonCandidates(versions) {
		switch p, runs := describe(ctx, path); {
		case !runs || !fits(p):
		case p.bringsPip:
			return p, true
		case !found:
			first, found = p, true
		}
	}
	return first, found
}

// describe asks the interpreter at path what it is.
func describe(ctx context.Context, path string) (p basePython, runs bool) {
	out, err := child.Command(ctx, path, "-I", "-c", describePython).Output()
	version, bringsPip, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	return basePython{path, version, bringsPip == "True"}, err == nil
}

// pythonCandidates yields the interpreters that may have one of the versions: those
// on the PATH, and then those that pyenv, uv and conda keep out of its way.
func pythonCandidates(versions []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, suffix := range slices.Concat([]string{"3"}, versions, []string{""}) {
			if path, err := exec.LookPath("python" + suffix); err == nil && !yield(path) {
				return
			}
		}
		prefixes := pythonPrefixes()
		for _, version := range versions {
			for _, prefix := range prefixes {
				if path := filepath.Join(prefix, "bin", "python"+version); exists(path) && !yield(path) {
					return
				}
			}
		}
	}
}

// pythonPrefixes lists the folders into which pyenv, uv and conda have installed.
func pythonPrefixes() (prefixes []string) {
	home, _ := os.UserHomeDir()
	// under joins a path to a folder, unless the variable that names that is unset.
	under := func(dir, path string) string {
		if dir == "" {
			return ""
		}
		return filepath.Join(dir, path)
	}
	for _, dir := range []string{
		under(os.Getenv("PYENV_ROOT"), "versions"), under(home, ".pyenv/versions"),
		os.Getenv("UV_PYTHON_INSTALL_DIR"), under(os.Getenv("XDG_DATA_HOME"), "uv/python"), under(home, ".local/share/uv/python"),
	} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			prefixes = append(prefixes, filepath.Join(dir, entry.Name()))
		}
	}
	// conda, mamba and micromamba all list their environments in this file.
	list, _ := os.ReadFile(under(home, ".conda/environments.txt"))
	for line := range strings.Lines(string(list)) {
		prefixes = append(prefixes, strings.TrimSpace(line))
	}
	return slices.DeleteFunc(prefixes, func(dir string) bool { return !filepath.IsAbs(dir) })
}

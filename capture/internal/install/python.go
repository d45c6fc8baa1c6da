package install

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/plain"
)

// Venv returns the component for p's virtual environment, or nil if the user has
// their own Python.
func (e *Env) Venv(p *Package) *Component {
	if e.Own.Python != "" {
		return nil
	}
	dir, cuda := e.chooseBuild(p, p.Name+"-"+p.version)
	c, build := &Component{Title: p.title + " " + p.version, Dir: dir, provides: "venv/bin/python", setupName: p.setupName, gpuError: e.gpuError(p)}, p.cpu
	pins := p.pins
	if cuda {
		c.Title, build, pins = c.Title+" with CUDA", p.cuda, slices.Concat(pins, p.cudaPins)
	}
	c.Download, c.Disk = build.download*megabyte, build.disk*megabyte
	c.requirements, c.pythons = append([]string{build.requirement + "==" + p.version}, pins...), p.pythons
	c.download = wheelsOf(c.requirements...)
	c.needs = func(ctx context.Context) *Component {
		_, fetched := e.pythonFor(ctx, p.pythons)
		return fetched
	}
	c.check = func(ctx context.Context) error {
		if runtime.GOOS == "windows" {
			return errWindows
		}
		if fetched := c.needs(ctx); fetched != nil && !fetched.Installed() {
			if err := fetched.Check(ctx); err != nil {
				return fmt.Errorf("%w, or point --python at a Python that has %s", err, p.title)
			}
		}
		return nil
	}
	c.install = func(ctx context.Context, scratch string, task *progress.Task) error {
		base, _ := e.pythonFor(ctx, p.pythons)
		if _, err := e.makeVenv(ctx, base, filepath.Join(c.Dir, "venv"), scratch, task); err != nil {
			return err
		}
		return e.pipInstall(ctx, c.Path(), scratch, task, c.requirements...)
	}
	return c
}

// Interpreter returns the Python that p's runner uses, after checking that it has
// p and the runner's other imports.
func (e *Env) Interpreter(ctx context.Context, p *Package) (string, error) {
	for _, name := range append([]string{p.Name}, p.imports...) {
		if _, err := e.packageDir(ctx, p, name); err != nil {
			return "", err
		}
	}
	return e.python(p), nil
}

// python returns the Python that p's runner uses, without checking it.
func (e *Env) python(p *Package) string {
	if c := e.Venv(p); c != nil {
		return c.Path()
	}
	if inside := filepath.Join(e.Own.Python, "bin", "python"); exists(inside) {
		return inside // the user named the environment's folder
	}
	return e.Own.Python
}

// packageDir returns the folder of the package name in p's Python. It does not
// import the package, which can take seconds.
func (e *Env) packageDir(ctx context.Context, p *Package, name string) (string, error) {
	const probe = "import sys, importlib.util as u; sys.path = [p for p in sys.path if p]; " +
		"print(u.find_spec(sys.argv[1]).submodule_search_locations[0])"
	if c := e.Venv(p); c != nil && !c.Installed() {
		return "", errors.New(c.Title + " is not installed")
	}
	out, err := child.Command(ctx, e.python(p), "-c", probe, name).Output()
	if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil && len(out) == 0 {
		return "", fmt.Errorf("%s: this Python has no %s package", e.python(p), name)
	}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s: cannot run this Python: %w", e.python(p), plain.Cause(err))
	}
	return strings.TrimSpace(string(out)), nil
}

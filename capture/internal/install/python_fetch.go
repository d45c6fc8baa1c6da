package install

import (
	"context"
	_ "embed"
	"path/filepath"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

const (
	// fetchedPythonVersion is a version that every Package has wheels for.
	fetchedPythonVersion = "3.12"

	// rattlerVersion is the last version of py-rattler that runs on Python 3.9.
	// That is the library behind pixi, and installs conda packages without conda.
	rattlerVersion = "0.25.0"
)

//go:embed fetch_python.py
var fetchPythonScript string

// fetchedPython returns the component for conda-forge's Python, which serves on a
// machine whose own Pythons are too new or too old for a Package.
func (e *Env) fetchedPython() *Component {
	c := &Component{
		Title: "Python " + fetchedPythonVersion + " from conda-forge", Dir: filepath.Join(e.Cache, "python-"+fetchedPythonVersion),
		Download: 80 * megabyte, Disk: 450 * megabyte, provides: "prefix/bin/python" + fetchedPythonVersion,
		requirements: []string{"conda-forge::python=" + fetchedPythonVersion}, download: downloadPython,
	}
	c.check = func(ctx context.Context) error {
		_, err := toolPython(ctx)
		return err
	}
	c.install = func(ctx context.Context, scratch string, task *progress.Task) error {
		prefix := filepath.Join(c.Dir, "prefix")
		if e.kit != nil {
			return e.unpackPython(ctx, prefix, task)
		}
		python, err := e.toolVenv(ctx, scratch, task)
		if err != nil {
			return err
		}
		if err := e.pipInstall(ctx, python, scratch, task, "py-rattler=="+rattlerVersion); err != nil {
			return err
		}
		task.Stage("downloading Python %s", fetchedPythonVersion)
		return child.Run(child.Command(ctx, python, "-I", "-c", fetchPythonScript, fetchedPythonVersion, prefix, scratch), nil)
	}
	return c
}

// pythonFor returns the interpreter from which to make a virtual environment that has one
// of the versions, or the version that the kit's wheels are for. If the machine has none
// that fits, that is the fetched one, whose component it returns too.
func (e *Env) pythonFor(ctx context.Context, versions []string) (basePython, *Component) {
	if e.kit != nil {
		versions = []string{e.kit.Python}
	}
	if base, ok := findPython(ctx, versions); ok {
		return base, nil
	}
	c := e.fetchedPython()
	return basePython{c.Path(), fetchedPythonVersion, true}, c
}

package install

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

// These describe the pip that is fetched for a Python which brings none, and for a kit.
const (
	pipVersion     = "26.0.1"
	pipRequirement = "pip==" + pipVersion
	pipWheel       = "pip-" + pipVersion + "-py3-none-any.whl"
	pipURL         = "https://files.pythonhosted.org/packages/de/f0/c81e05b613866b76d2d1066490adf1a3dbc4ee9d9c839961c3fc8a6997af/" + pipWheel
	pipSHA256      = "bdb1b08f4274833d62c1aa29e20907365a2ceb950410df15fc9521bad440122b"
)

//go:embed fetch_pip.py
var fetchPipScript string

// pipProgress matches the lines of pip's output that the user is told about.
var pipProgress = regexp.MustCompile(`^\s*(Downloading) ([^-\s]+)\S* (\([\d.]+ MB\))|^(Installing) collected`)

// pipFlags are given to every `pip install` and `pip download` of a component.
var pipFlags = []string{"--no-cache-dir", "--no-input", "--disable-pip-version-check", "--only-binary=:all:"}

// makeVenv makes a virtual environment that has pip in dir, and returns its interpreter.
func (e *Env) makeVenv(ctx context.Context, base basePython, dir, scratch string, task *progress.Task) (string, error) {
	task.Stage("making a virtual environment")
	python := filepath.Join(dir, "bin", "python")
	if base.bringsPip && e.kit == nil { // A kit's wheels are installed by the pip that chose them.
		return python, child.Run(child.Command(ctx, base.path, "-I", "-m", "venv", dir), nil)
	}
	if err := child.Run(child.Command(ctx, base.path, "-I", "-m", "venv", "--without-pip", dir), nil); err != nil {
		return "", err
	}
	wheel, err := e.findPipWheel(ctx, base, scratch)
	if err != nil {
		return "", err
	}
	// pip can run from inside its wheel, and so install itself.
	pip := child.Command(ctx, python, slices.Concat([]string{"-I", filepath.Join(wheel, "pip"), "install", "--no-user", "--ignore-installed", wheel}, pipFlags)...)
	return python, runPip(offline(pip), scratch, task)
}

// findPipWheel returns the path of pip's own wheel: the kit's, or one that it downloads into scratch.
func (e *Env) findPipWheel(ctx context.Context, base basePython, scratch string) (string, error) {
	if e.kit != nil {
		return filepath.Join(e.kit.Dir, kit.Wheels, pipWheel), nil
	}
	// The machine's own pip comes first, if there is one, because it knows the user's mirror.
	wheel := filepath.Join(scratch, pipWheel)
	download := child.Command(ctx, base.path, "-I", "-m", "pip", "download", "--no-cache-dir", "--no-input", "--dest", scratch, pipRequirement)
	if download.Run() != nil {
		if err := child.Run(child.Command(ctx, base.path, "-I", "-c", fetchPipScript, pipURL, pipSHA256, wheel), nil); err != nil {
			return "", fmt.Errorf("%s lacks pip (on Debian or Ubuntu: apt install python%s-venv), and fetching that failed: %w", base.path, base.version, err)
		}
	}
	return wheel, nil
}

// toolVenv makes a temporary virtual environment in scratch, and returns its interpreter.
func (e *Env) toolVenv(ctx context.Context, scratch string, task *progress.Task) (_ string, err error) {
	var base basePython
	if e.kit != nil {
		base, _ = e.pythonFor(ctx, nil)
	} else if base, err = toolPython(ctx); err != nil {
		return "", err
	}
	return e.makeVenv(ctx, base, filepath.Join(scratch, "venv"), scratch, task)
}

// pipInstall runs `pip install` with args, from the kit if there is one.
func (e *Env) pipInstall(ctx context.Context, python, scratch string, task *progress.Task, args ...string) error {
	// Without -I, pip would take a package on PYTHONPATH to be installed already.
	pip := child.Command(ctx, python, slices.Concat([]string{"-I", "-u", "-m", "pip", "install", "--no-user"}, pipFlags, args)...)
	if e.kit != nil {
		pip = offline(pip, "--find-links", filepath.Join(e.kit.Dir, kit.Wheels))
	}
	return runPip(pip, scratch, task)
}

// offline adds args to a pip command, and keeps that off the network. --no-index alone would
// not, because the user's settings can name more places to search. So those are ignored.
func offline(pip *exec.Cmd, args ...string) *exec.Cmd {
	pip.Args = slices.Concat(pip.Args, []string{"--no-index", "--isolated"}, args)
	pip.Env = append(pip.Environ(), "PIP_CONFIG_FILE="+os.DevNull)
	return pip
}

// runPip runs a pip command with its temporary files in scratch, and shows its progress on task.
func runPip(pip *exec.Cmd, scratch string, task *progress.Task) error {
	pip.Env = append(pip.Environ(), "TMPDIR="+scratch)
	return child.Run(pip, func(line string) {
		if m := pipProgress.FindStringSubmatch(line); m != nil && m[1] != "" {
			task.Stage("downloading %s %s", m[2], m[3])
		} else if m != nil {
			task.Stage("unpacking")
		}
	})
}

//go:build linux && amd64

package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

func TestPythonOnThePath(t *testing.T) {
	for name, c := range map[string]struct {
		tools map[string]string
		p     *Package
		want  string // "" if one must be fetched
	}{
		"python3 fits":      {map[string]string{"python3": "3.14 True"}, ONNXRuntime, "python3"},
		"an older one fits": {map[string]string{"python3": "3.13 True", "python3.10": "3.10 True"}, TensorFlow, "python3.10"},
		"one brings pip":    {map[string]string{"python3": "3.12 False", "python3.10": "3.10 True"}, TensorFlow, "python3.10"},
		"none brings pip":   {map[string]string{"python3": "3.12 False"}, TensorFlow, "python3"},
		"too new":           {map[string]string{"python3": "3.14 True"}, TensorFlow, ""},
		"too old":           {map[string]string{"python3": "3.9 True"}, ONNXRuntime, ""},
		"free-threaded":     {map[string]string{"python3": "3.14t True"}, TVM, ""},
	} {
		dir, want := onlyTools(t, c.tools), ""
		if c.want != "" {
			want = filepath.Join(dir, c.want)
		}
		if got, _ := findPython(t.Context(), c.p.pythons); got.path != want {
			t.Errorf("%s: got %q, want %q", name, got.path, want)
		}
	}
}

func TestPythonInItsUsualHomes(t *testing.T) {
	for _, prefix := range []string{".pyenv/versions/3.11.7", ".local/share/uv/python/cpython-3.11.9-linux-x86_64-gnu", "my conda/envs/work"} {
		onlyTools(t, map[string]string{"python3": "3.14 True"})
		home := os.Getenv("HOME")
		want := filepath.Join(home, prefix, "bin/python3.11")
		writeScript(t, want, "echo 3.11 True")
		writeScript(t, filepath.Join(home, ".pyenv/versions/broken/bin/python3.12"), "exit 1")
		writeScript(t, filepath.Join(home, ".conda/environments.txt"), "/gone\n"+filepath.Join(home, "my conda/envs/work"))
		if got, fetched := newEnv(t).pythonFor(t.Context(), TensorFlow.pythons); got.path != want || fetched != nil {
			t.Errorf("got %q, and %v to fetch; want %q", got.path, fetched, want)
		}
	}
}

func TestPythonIsFetchedOnceAndOnlyIfAllowed(t *testing.T) {
	onlyTools(t, map[string]string{"python3": "3.15 True"})
	e := newEnv(t)
	components := []*Component{e.Venv(ONNXRuntime), e.Venv(TVM)}
	wantError(t, e.Ensure(t.Context(), components, false),
		"not installed: Python 3.12 from conda-forge and ONNX Runtime 1.32.0 and TVM 0.27.0.post1. Add --install or run 'tracegap setup onnxruntime tvm'")
	for _, p := range []*Package{TensorFlow, ONNXRuntime, Torch, TVM} {
		if !slices.Contains(p.pythons, fetchedPythonVersion) {
			t.Errorf("%s has no wheel for the fetched Python", p.title)
		}
	}

	fakeInstall(t, e.fetchedPython(), "echo the fetched one; exit 1")
	wantError(t, e.Ensure(t.Context(), components, false), "not installed: ONNX Runtime")
	wantError(t, e.Ensure(t.Context(), components[:1], true), "| the fetched one")
}

func TestNoPythonToStartFrom(t *testing.T) {
	onlyTools(t, map[string]string{"python3": "3.8 True"})
	wantError(t, newEnv(t).TensorFlow().Check(t.Context()), "needs Python 3.9 or later")
}

// realPython returns the file of the machine's Python, which runs whatever the PATH is.
func realPython(t *testing.T) string {
	out, err := exec.Command("python3", "-c", "import sys, os; print(os.path.realpath(sys.executable))").Output()
	if err != nil {
		t.Skip("needs python3:", err)
	}
	return strings.TrimSpace(string(out))
}

func TestPipsChecksumIsChecked(t *testing.T) {
	python, dir := realPython(t), t.TempDir()
	source, wheel := filepath.Join(dir, "source"), filepath.Join(dir, "wheel")
	if err := os.WriteFile(source, []byte("pip"), 0o666); err != nil {
		t.Fatal(err)
	}
	fetch := func(sum string) error {
		return child.Run(exec.Command(python, "-c", fetchPipScript, "file://"+source, sum, wheel), nil)
	}
	if wantError(t, fetch(pipSHA256), "wrong checksum"); exists(wheel) {
		t.Error("a wrong download was kept")
	}
	if err := fetch(fmt.Sprintf("%x", sha256.Sum256([]byte("pip")))); err != nil || !exists(wheel) {
		t.Errorf("a right download was not kept: %v", err)
	}
}

// TestFetchedPython fetches pip and then a Python, starting from an interpreter that has no pip at all.
func TestFetchedPython(t *testing.T) {
	if os.Getenv("TRACEGAP_TEST_SETUP") == "" {
		t.Skip("downloads 80 MB; run make test-setup")
	}
	bare := t.TempDir()
	if err := child.Run(exec.Command(realPython(t), "-m", "venv", "--without-pip", bare), nil); err != nil {
		t.Fatal(err)
	}
	writeScript(t, filepath.Join(onlyTools(t, nil), "python3"),
		`case "$3" in *ensurepip*) echo 3.14 False ;; *) exec '`+bare+`/bin/python' "$@" ;; esac`)
	e := newEnv(t)
	base, fetched := e.pythonFor(t.Context(), TensorFlow.pythons)
	if err := e.Ensure(t.Context(), []*Component{fetched}, true); err != nil {
		t.Fatal(err)
	}
	python, err := e.makeVenv(t.Context(), base, t.TempDir(), t.TempDir(), progress.Log{}.Start(1))
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(python, "-m", "pip", "--version").Output(); !strings.Contains(string(out), "(python 3.12)") {
		t.Errorf("its pip says %q, %v", out, err)
	}
	if left, _ := os.ReadDir(os.Getenv("HOME")); len(left) > 0 {
		t.Errorf("it wrote %v outside the cache", left)
	}
}

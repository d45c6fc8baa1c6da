package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tracegap/tracegap/analyze"
)

// These are parts of TestArchive. Each makes a kit with the released program, and then uses
// the two on a host that has nothing else.

func testONNXRuntimeOffline(t *testing.T, r release, program string) {
	if os.Getenv("CI") == "" && os.Getenv("TRACEGAP_TEST_OFFLINE") == "" {
		t.Skip("downloads 0.1 GB; run make test-offline")
	}
	h := newOfflineHost(t, program)
	h.installKit("onnxruntime")
	model := filepath.Join(r.root, "capture/testdata/affine.onnx")
	h.compare(2, "onnxruntime:threads=1", "onnxruntime:threads=2", "--model", model)
	h.record(h.located("onnxruntime"), filepath.Join(r.root, "internal/dist/testdata/affine.py"), model)
}

func testDefaultRunnersOffline(t *testing.T, r release, program string) {
	if os.Getenv("TRACEGAP_TEST_OFFLINE") == "" {
		t.Skip("downloads 0.9 GB; run make test-offline")
	}
	h := newOfflineHost(t, program)
	for _, tool := range []string{"javac", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			lacking(t, err)
		}
	}
	javac, _ := exec.LookPath("javac")
	if err := os.Symlink(javac, filepath.Join(h.tools, "javac")); err != nil {
		t.Fatal(err)
	}
	h.installKit()
	h.compare(3) // python, go and java
	python, scripts := h.located("python"), filepath.Join(r.root, "cmd/tracegap/testdata/record")
	h.run(python, filepath.Join(scripts, "make_model.py"), "model")
	h.record(python, filepath.Join(scripts, "session.py"), "model")
}

// An offlineHost runs commands with no network, an empty home folder, and an empty PATH. So
// they find no compiler, no Python, no pip and no Maven.
type offlineHost struct {
	*testing.T
	program     string
	home, tools string // tools is the only folder on the PATH
}

func newOfflineHost(t *testing.T, program string) *offlineHost {
	h := &offlineHost{T: t, program: program, home: filepath.Join(t.TempDir(), "a user's home"), tools: t.TempDir()}
	if err := os.Mkdir(h.home, 0o777); err != nil {
		t.Fatal(err)
	}
	table, err := h.command("/bin/cat", "/proc/net/route").Output()
	if err != nil {
		lacking(t, "cannot make a network namespace:", err)
	}
	if _, routes, _ := strings.Cut(string(table), "\n"); routes != "" {
		t.Fatalf("the host has routes to a network:\n%s", routes)
	}
	return h
}

// command returns a command that runs in a network namespace of its own, as under `unshare -n`.
func (h *offlineHost) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = h.home, []string{"HOME=" + h.home, "PATH=" + h.tools}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 { // Other users may make one only inside a user namespace.
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return cmd
}

// run runs a command that must succeed, and returns its standard output.
func (h *offlineHost) run(name string, args ...string) []byte {
	h.Helper()
	var log bytes.Buffer
	cmd := h.command(name, args...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		h.Fatalf("%v: %v\n%s", cmd, err, &log)
	}
	if name == h.program && args[0] == "setup" {
		h.Log(&log)
	}
	return out
}

// installKit makes a kit where there is a network, moves it to the host and installs it. It
// then deletes the kit, which nothing may depend on.
func (h *offlineHost) installKit(runtimes ...string) {
	h.Helper()
	made, moved := filepath.Join(h.TempDir(), "kit"), filepath.Join(h.home, "the kit")
	out, err := exec.Command(h.program, append([]string{"setup", "--download", made}, runtimes...)...).CombinedOutput()
	if h.Logf("%s", out); err != nil {
		h.Fatal(err)
	}
	if err := os.Rename(made, moved); err != nil {
		h.Fatal(err)
	}
	h.run(h.program, "setup", "--from", "the kit")
	if err := os.RemoveAll(moved); err != nil {
		h.Fatal(err)
	}
	if found := h.located("compiler"); !strings.HasPrefix(found, "not needed") {
		h.Errorf("doctor says of the compiler: %s", found)
	}
}

// located returns what doctor says of something that must be ready.
func (h *offlineHost) located(name string) string {
	h.Helper()
	report := h.run(h.program, "doctor")
	m := regexp.MustCompile(`(?m)^` + name + ` +ok +(.*)$`).FindSubmatch(report)
	if m == nil {
		h.Fatalf("%s is not ready:\n%s", name, report)
	}
	return string(m[1])
}

// compare runs a short comparison, and checks the bundle of each of its sides.
func (h *offlineHost) compare(sides int, args ...string) {
	h.Helper()
	h.run(h.program, append([]string{"compare", "--rounds=2", "--iterations=3", "--traces=1", "--warmup=1", "--save", "runs"}, args...)...)
	bundles, _ := filepath.Glob(filepath.Join(h.home, "runs", "*.tgap"))
	if len(bundles) != sides {
		h.Errorf("got the bundles %q, want %d", bundles, sides)
	}
	for _, path := range bundles {
		// Only the probe library can time the runtime's entry point.
		if a := h.analyze(path); a.TracedSteps == 0 || a.Phases == nil || a.Phases.Inside == nil {
			h.Errorf("%s has %d traced steps and the phases %+v; its notes are %q", path, a.TracedSteps, a.Phases, a.Notes)
		}
	}
}

// record records a program that makes at least 30 calls.
func (h *offlineHost) record(argv ...string) {
	h.Helper()
	h.run(h.program, append([]string{"record", "-o", "recorded.tgap", "--skip=2", "--every=3", "--limit=3", "--"}, argv...)...)
	if a := h.analyze("recorded.tgap"); a.TracedSteps == 0 {
		h.Errorf("the recording has no traced step; its notes are %q", a.Notes)
	}
}

func (h *offlineHost) analyze(path string) (a analyze.Analysis) {
	h.Helper()
	if err := json.Unmarshal(h.run(h.program, "analyze", path, "--format=json"), &a); err != nil {
		h.Fatal(err)
	}
	return a
}

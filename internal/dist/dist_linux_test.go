package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// lacking ends a test that cannot run on this machine. It fails in CI, and skips elsewhere.
func lacking(t *testing.T, why ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why...)
	}
	t.Skip(why...)
}

// testRelease returns the release of this clone. It leaves out -trimpath, which would
// compile every package again.
func testRelease(t *testing.T) release {
	t.Helper()
	if testing.Short() {
		t.Skip("builds the program")
	}
	r, err := newRelease("../..")
	if err != nil {
		lacking(t, "not in a clone:", err)
	}
	if _, err := exec.LookPath("python3"); err != nil {
		lacking(t, "fetching zig needs Python:", err)
	}
	return r
}

// TestArchive unpacks this machine's archive, and uses it as a user would.
func TestArchive(t *testing.T) {
	r, dir := testRelease(t), t.TempDir()
	if err := r.build(dir, []string{"linux/" + runtime.GOARCH}); err != nil {
		t.Fatal(err)
	}
	try := func(name string, args ...string) (string, error) {
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	want := func(text, name string, args ...string) {
		t.Helper()
		if out, err := try(name, args...); err != nil || !strings.Contains(out, text) {
			t.Fatalf("%s %v: %v; want %q in:\n%s", name, args, err, text, out)
		}
	}
	name := "tracegap-" + r.version + "-linux-" + runtime.GOARCH
	want(name+".tar.gz: OK", "sha256sum", "--check", "SHA256SUMS")
	want(name+"/docs/limits.md", "tar", "-xvf", name+".tar.gz")
	want("modernc.org/sqlite", "cat", name+"/THIRD-PARTY-LICENSES")
	want("MIT License", "cat", name+"/LICENSE")

	program := filepath.Join(dir, name, "tracegap")
	f, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the program is linked dynamically")
	}
	bundles := filepath.Join(r.root, "fixtures", "bundles")
	want(r.version, program, "--version")
	want("go:threads=1 is 60.6 ms slower", program, "diff", filepath.Join(bundles, "python.tgap"), filepath.Join(bundles, "go-one-thread.tgap"))

	t.Run("GoRunner", func(t *testing.T) {
		out, err := try(program, "capture", "go", "--rounds=1", "--iterations=2", "--traces=1", "--warmup=1", "-o", "go.tgap")
		if err != nil && strings.Contains(out, "not installed") {
			lacking(t, out)
		} else if err != nil {
			t.Fatal(out)
		}
		if out, err := try(program, "analyze", "go.tgap"); err != nil || !strings.Contains(out, "compute") {
			t.Errorf("analyze: %v; want compute in:\n%s", err, out)
		}
	})
	t.Run("OfflineONNXRuntime", func(t *testing.T) { testONNXRuntimeOffline(t, r, program) })
	t.Run("OfflineDefaultRunners", func(t *testing.T) { testDefaultRunnersOffline(t, r, program) })
}

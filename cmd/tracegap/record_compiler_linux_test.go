package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// TestRecordWithFetchedCompiler records on a machine that has a Python and no C compiler.
func TestRecordWithFetchedCompiler(t *testing.T) {
	if os.Getenv("TRACEGAP_TEST_SETUP") == "" {
		t.Skip("downloads 100 MB; run make test-setup")
	}
	t.Parallel()
	client, tools, userCache := buildClient(t), t.TempDir(), t.TempDir()
	python, err := filepath.EvalSymlinks(installed(t, "python"))
	if err == nil {
		err = os.Symlink(python, filepath.Join(tools, "python3"))
	}
	if err != nil {
		t.Fatal(err)
	}
	cache := filepath.Join(t.TempDir(), "a cache")
	env := append(os.Environ(), "PATH="+tools, "CC=", "TRACEGAP_CACHE="+cache, "XDG_CACHE_HOME="+userCache)

	record, path := recordTo(t, "--install", "--skip", "2", "--every", "3", "--limit", "3", client, "leak", "13")
	record.Env = env
	succeed(t, record)
	tt.Equal(t, "calls and traced steps", []int{len(iterationsIn(t, path)), analysisOfRecording(t, path).TracedSteps}, []int{13, 2})

	doctor := exec.Command("tracegap", "doctor")
	doctor.Env = env
	wantText(t, "compiler      ok       "+filepath.Join(cache, "zig-"), succeed(t, doctor))
	if left, _ := os.ReadDir(userCache); len(left) > 0 {
		t.Errorf("it wrote %v outside its cache", left)
	}
}

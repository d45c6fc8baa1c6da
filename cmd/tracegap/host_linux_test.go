package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/internal/tuning"
	"github.com/tracegap/tracegap/internal/wording"
)

// A hostTest has a host, and a local folder that its user cannot read.
type hostTest struct {
	*testHost
	dir                  string
	model, input         string // local files
	hostModel, hostEcho  string
	hostServer, hostLoad string
}

// TestHost runs the built program against a real sshd. The first subtest finds the user's home empty.
func TestHost(t *testing.T) {
	const model = "testdata/experiments/foldable.onnx"
	h := &hostTest{testHost: startTestHost(t), dir: t.TempDir(), input: "my data/x $HOME.npy"}
	h.model = filepath.Join(h.dir, `it's a "model"; really.onnx`)
	must(t, os.WriteFile(h.model, tracetest.ReadFile(t, model), 0o600))
	must(t, os.Mkdir(filepath.Join(h.dir, "my data"), 0o700))
	header := fmt.Sprintf("%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }")
	must(t, os.WriteFile(filepath.Join(h.dir, h.input), []byte("\x93NUMPY\x01\x00\x76\x00"+header+strings.Repeat("\x00\x00\x80\x3f", 12)), 0o600))
	h.hostModel, h.hostEcho = h.share(t, model), h.share(t, "testdata/host/echo.py")
	h.hostServer, h.hostLoad = h.share(t, "testdata/host/server.py"), h.share(t, "testdata/host/load.py")

	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"compare, then capture", h.compareThenCapture},
		{"cut connection", h.cutConnection},
		{"Ctrl-C", h.interrupt},
		{"record", h.record},
		{"record and Ctrl-C", h.interruptRecord},
		{"tune", h.tune},
		{"tune and a cut connection", h.cutTune},
		{"errors", h.errors},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(t)
			h.awaitNothingRunning(t)
		})
	}
}

// start starts a command of tracegap with --host.
func (h *hostTest) start(t *testing.T, command string, args ...string) *background {
	return start(t, h.command(h.dir, append([]string{command, "--host", h.name()}, args...)...))
}

// startRunners adds the flags for a quick capture of the local model.
func (h *hostTest) startRunners(t *testing.T, command string, args ...string) *background {
	return h.start(t, command, append(args, "--model", h.model, "--input", "x="+h.input, "--python", h.python, "--warmup", "0")...)
}

// rounds checks that a bundle opens, and returns how many rounds it has.
func (h *hostTest) rounds(t *testing.T, path string) (rounds int) {
	t.Helper()
	succeed(t, h.command(h.dir, "analyze", path))
	for _, it := range iterationsIn(t, filepath.Join(h.dir, path)) {
		rounds = max(rounds, it.Round+1)
	}
	return rounds
}

func (h *hostTest) wantNoFile(t *testing.T, pattern string) {
	t.Helper()
	if found, _ := filepath.Glob(filepath.Join(h.dir, pattern)); len(found) > 0 {
		t.Errorf("%q should not have been written", found)
	}
}

func (h *hostTest) compareThenCapture(t *testing.T) {
	const saved, report = `runs 'n "more"`, "the team's report.json"
	slow, gate := "onnxruntime:opt=none,model="+h.model, []string{"--fail-over", "5%", "--strict"}
	first := h.startRunners(t, "compare", append(gate, "onnxruntime", slow, "--rounds", "3", "--iterations", "30", "--traces", "3",
		"--save", saved, "--format", "json", "-o", report)...)
	eventually(t, first.stderr.String, func() bool { return isClosed(first.ended) })
	// The second side is hundreds of times slower. Noise decides only whether the gate is sure of that.
	code := first.ProcessState.ExitCode()
	if code != exitExceeded && code != exitDoubtful {
		t.Fatalf("got the exit code %d, want the gate's:\n%s", code, first.stderr.String())
	}
	start(t, h.command(h.dir, append([]string{"diff", saved + "/1-onnxruntime.tgap", saved + "/2-onnxruntime.tgap"}, gate...)...)).wantExit(t, code)
	for _, progress := range []string{"Sending tracegap", "Sending " + h.model, "Sending " + h.input, "round 3 of 3"} {
		wantText(t, progress, first.stderr.String())
	}
	if out := first.stdout.String(); out != "" {
		t.Errorf("standard output has %q", out)
	}
	var comparison analyze.Comparison
	must(t, json.Unmarshal(tracetest.ReadFile(t, filepath.Join(h.dir, report)), &comparison))
	if len(comparison.Diffs) != 1 || comparison.Diffs[0].B.Name != slow {
		t.Errorf("the report does not name the second side %q", slow)
	}
	sentFirst := h.relay.cut()

	second := h.startRunners(t, "capture", "onnxruntime", "--rounds", "1", "--iterations", "5", "--traces", "1", "-o", "one's own.tgap").wantExit(t, 0)
	if sent := h.relay.cut(); sent > 100_000 || sentFirst < 5_000_000 || strings.Contains(second.stderr.String(), "Sending") {
		t.Errorf("the first run sent %d bytes, and the second %d:\n%s", sentFirst, sent, second.stderr.String())
	}
	if rounds := h.rounds(t, "one's own.tgap"); rounds != 1 {
		t.Errorf("the bundle has %d rounds, want 1", rounds)
	}
	var manifest bundle.Manifest
	archive, err := zip.OpenReader(filepath.Join(h.dir, "one's own.tgap"))
	must(t, err)
	defer archive.Close()
	data, err := fs.ReadFile(archive, "manifest.json")
	must(t, err)
	must(t, json.Unmarshal(data, &manifest))
	if !slices.Contains(manifest.Flags, h.model) || !slices.ContainsFunc(manifest.Inputs, func(in bundle.Input) bool { return fmt.Sprint(in.Shape) == "[3 4]" }) {
		t.Errorf("the bundle has the flags %q and the inputs %v, want the model as it was typed and the input that was sent", manifest.Flags, manifest.Inputs)
	}
	// Both runs came home, so the host has kept neither.
	wantText(t, "no run to fetch", h.start(t, "fetch", "-o", "nothing").wantExit(t, exitFailed).stderr.String())
}

var offeredFetch = regexp.MustCompile(`(?m)^  (tracegap fetch .* -o (\S+))$`)

func (h *hostTest) cutConnection(t *testing.T) {
	run := h.startRunners(t, "compare", "onnxruntime", "--cmd", wording.ShellCommand([]string{h.python, h.hostServer, h.hostModel}),
		"--load", wording.ShellCommand([]string{h.python, h.hostLoad}), "--rounds", "5", "--iterations", "25", "--traces", "5", "--save", "cut", "-o", "cut.txt")
	run.await(t, func() bool { return strings.Contains(h.describeProcesses(), "hanging-load") })
	wantText(t, "server.py", h.describeProcesses())
	wantText(t, "sleep 86400", h.describeProcesses())
	h.relay.cut()
	run.wantExit(t, exitFailed)
	h.awaitNothingRunning(t)
	h.wantNoFile(t, "cut.txt")
	h.wantNoFile(t, "cut/*")

	wantText(t, "the connection was lost", run.stderr.String())
	offer := offeredFetch.FindStringSubmatch(run.stderr.String())
	if offer == nil {
		t.Fatalf("no fetch is offered in:\n%s", run.stderr.String())
	}
	pasted := h.command(h.dir)
	pasted.Path, pasted.Args = "/bin/sh", []string{"sh", "-c", offer[1]}
	succeed(t, pasted)
	bundles := []string{offer[2] + "/1-onnxruntime.tgap", offer[2] + "/2-the.tgap"}
	for _, path := range bundles {
		if rounds := h.rounds(t, path); rounds != 2 {
			t.Errorf("%s has %d rounds, want the 2 that had finished", path, rounds)
		}
	}
	succeed(t, h.command(h.dir, "diff", bundles[0], bundles[1]))
}

func (h *hostTest) interrupt(t *testing.T) {
	run := h.startRunners(t, "capture", "onnxruntime", "--rounds", "1000", "--iterations", "5000", "--traces", "1000", "-o", "interrupted.tgap")
	run.awaitText(t, "round 2 of")
	run.await(t, func() bool { return strings.Contains(h.describeProcesses(), "onnxruntime_runner") })
	run.pressCtrlC(t)
	run.wantExit(t, exitInterrupted)
	if left := h.describeProcesses(); strings.Contains(left, "onnxruntime_runner") {
		t.Errorf("tracegap exited before the runner had: %s", left)
	}
	h.wantNoFile(t, "interrupted.tgap")
	wantText(t, "The host keeps the rounds that had finished", run.stderr.String())
	h.start(t, "fetch", "-o", "latest").wantExit(t, 0)
	if h.rounds(t, "latest/interrupted.tgap") == 0 {
		t.Error("the bundle has no round")
	}
}

func (h *hostTest) record(t *testing.T) {
	args, input := []string{"", "two  words", `it's "quoted"`, "$HOME `id` *", "a\nb", "--host", `\`}, strings.Repeat("a line of input\n", 20_000)
	cmd := h.command(h.dir, append([]string{"record", "--host", h.name(), "-o", "my recording.tgap", "--", h.python, h.hostEcho, h.hostModel}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	run := start(t, cmd).wantExit(t, 7)
	var got []string
	if err := json.Unmarshal([]byte(run.stdout.String()), &got); err != nil || !slices.Equal(got, append(args, input)) {
		t.Errorf("the program got %.200q (%v), want %q and its input", got, err, args)
	}
	wantText(t, "tracegap: wrote my recording.tgap: 30 calls", run.stderr.String())
	succeed(t, h.command(h.dir, "analyze", "my recording.tgap"))
}

// interruptRecord goes through a shared connection, whose ssh handles Ctrl-C even if that was ignored.
func (h *hostTest) interruptRecord(t *testing.T) {
	cmd := h.command(h.dir, "record", "--host", h.name()+"-shared", "-o", "server.tgap", "--", h.python, h.hostEcho, h.hostModel)
	_, err := cmd.StdinPipe() // The program waits for its input to end.
	must(t, err)
	run := start(t, cmd)
	run.awaitText(t, "called the model")
	run.pressCtrlC(t)
	if run.wantExit(t, -1); run.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGINT {
		t.Errorf("got %v, want tracegap to die of the program's signal", run.ProcessState)
	}
	wantText(t, "KeyboardInterrupt", run.stderr.String())
	succeed(t, h.command(h.dir, "analyze", "server.tgap"))
}

func (h *hostTest) startTune(t *testing.T, rounds string) *background {
	return h.startRunners(t, "tune", "onnxruntime:opt=none", "--try", "opt=all", "--rounds", rounds, "--iterations", "6", "--traces", "1", "--budget", "1h", "--format", "json")
}

func (h *hostTest) tune(t *testing.T) {
	run := h.startTune(t, "2").wantExit(t, 0)
	var result tuning.Result
	must(t, json.Unmarshal([]byte(run.stdout.String()), &result))
	if len(result.Trials) != 1 || result.Trials[0].Saves == nil || *result.Trials[0].Saves <= 0 {
		t.Errorf("want one trial, which saves time:\n%s", run.stdout.String())
	}
	if logins := strings.Count(run.stderr.String(), "Authorised users only."); logins != 1 {
		t.Errorf("tune logged in %d times, want once", logins)
	}
}

// cutTune checks that a lost connection is not taken for a trial that failed, after which tune would exit with 0.
func (h *hostTest) cutTune(t *testing.T) {
	run := h.startTune(t, "1000")
	run.awaitText(t, "round 1 of 3")
	h.relay.cut()
	wantText(t, "the connection was lost", run.wantExit(t, exitFailed).stderr.String())
}

func (h *hostTest) errors(t *testing.T) {
	must(t, os.WriteFile(filepath.Join(h.dir, "bad.onnx"), []byte("nonsense"), 0o600))
	run := h.start(t, "capture", "onnxruntime", "--model", "bad.onnx", "-o", "bad.tgap").wantExit(t, exitFailed)
	wantText(t, "tracegap: "+h.name()+": bad.onnx: not an ONNX model", run.stderr.String())

	// This model is the host's own, so it is the shape that is wrong.
	run = h.start(t, "capture", "onnxruntime", "--model", "host:"+h.hostModel, "--shape", "x=1,2,3", "-o", "bad.tgap").wantExit(t, exitFailed)
	wantText(t, "1,2,3", run.stderr.String())
	h.wantNoFile(t, "bad.tgap")

	wantText(t, h.user.HomeDir, h.start(t, "doctor").wantExit(t, 0).stdout.String())
	wantText(t, "no-python", h.start(t, "setup", "onnxruntime", "--python", "no-python").wantExit(t, exitFailed).stderr.String())
}

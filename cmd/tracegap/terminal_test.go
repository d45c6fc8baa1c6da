//go:build unix

package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// onTerminal runs a command whose standard output is a terminal.
func onTerminal(t *testing.T, args ...string) (code int, shown string) {
	t.Helper()
	screen, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	read := make(chan []byte)
	go func() {
		data, _ := io.ReadAll(screen) // which ends in an error, once tty is closed
		read <- data
	}()
	code = run(t.Context(), args, tty, io.Discard)
	tty.Close()
	return code, string(<-read)
}

func TestColor(t *testing.T) {
	trace, file := tt.Fixture(t, "kineto/cuda.json"), filepath.Join(t.TempDir(), "report")
	for _, test := range []struct {
		term, noColor, format string
		want                  bool
	}{{"xterm", "", "text", true}, {"xterm", "1", "text", false}, {"dumb", "", "text", false}, {"xterm", "", "markdown", false}} {
		t.Setenv("TERM", test.term)
		t.Setenv("NO_COLOR", test.noColor)
		if code, shown := onTerminal(t, "analyze", trace, "--format", test.format); code != 0 || shown == "" || strings.Contains(shown, "\x1b[") != test.want {
			t.Errorf("%+v: exit code %d, and %q", test, code, shown)
		}
	}

	var piped strings.Builder
	run(t.Context(), []string{"analyze", trace}, &piped, io.Discard)
	onTerminal(t, "analyze", trace, "-o", file)
	if saved := string(tt.ReadFile(t, file)); saved != piped.String() || strings.Contains(saved, "\x1b") {
		t.Errorf("a file got %q, and a pipe %q", saved, &piped)
	}
}

func TestExportSparesTheTerminal(t *testing.T) {
	if code, shown := onTerminal(t, "export", tt.Fixture(t, "kineto/cuda.json"), "--to", "pprof"); code != exitUsage || shown != "" {
		t.Errorf("exit code %d, and %q", code, shown)
	}
}

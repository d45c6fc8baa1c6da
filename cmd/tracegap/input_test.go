package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/internal/tracetest"
)

// onRead is a reader that calls a function, and then blocks until the test ends.
type onRead struct {
	t    *testing.T
	call func()
}

func (r onRead) Read([]byte) (int, error) {
	r.call()
	<-r.t.Context().Done()
	return 0, io.EOF
}

func withStdin(ctx context.Context, r io.Reader) *cobra.Command {
	cmd := new(cobra.Command)
	cmd.SetContext(ctx)
	cmd.SetIn(r)
	cmd.SetErr(io.Discard)
	return cmd
}

// longHead begins a trace, and goes on past what tells a trace from other files.
var longHead = `{"traceEvents": [` + strings.Repeat(" ", 2*headSize)

func TestInterruptWhileBlockedOnInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := analyzeFiles(withStdin(ctx, onRead{t, cancel}), input{path: stdinPath})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}

func TestWhichErrorIsShown(t *testing.T) {
	late := tracetest.TempFile(t, "late", []byte(longHead+"}"))
	later := tracetest.TempFile(t, "later", []byte(longHead+longHead[17:]+"}"))
	for _, c := range []struct{ a, b, want string }{
		{"absent", "gone", "absent"}, {late, "absent", "absent"}, {later, late, later},
		// These end only if one side's error stops the other.
		{"absent", stdinPath, "absent"}, {stdinPath, "absent", "absent"}, {late, stdinPath, late},
	} {
		for range 3 {
			stdin := io.MultiReader(strings.NewReader(longHead), onRead{t, func() {}})
			_, err := analyzeFiles(withStdin(t.Context(), stdin), input{path: c.a}, input{path: c.b})
			if err == nil || !strings.HasPrefix(err.Error(), c.want+": ") {
				t.Errorf("%s against %s: error %v", c.a, c.b, err)
			}
		}
	}
}

func TestBarState(t *testing.T) {
	b := startBar(io.Discard, 2)
	want := func(text string, done int64) {
		t.Helper()
		gotText, gotDone := b.state()
		tracetest.Equal(t, "state", []any{gotText, gotDone}, []any{text, done})
	}
	want("", -1)
	b.parts[0].set(1e9, 3e9)
	b.parts[1].set(5e8, 0)
	want("Reading, 1.5 GB so far", -1)
	b.parts[1].set(1e9, 0)
	b.parts[1].whole.Store(true)
	want("Reading 4 GB", barSteps/2)
	b.parts[0].whole.Store(true)
	want("Analysing 4 GB", barSteps-1)
}

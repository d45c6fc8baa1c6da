package main

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/tracegap/tracegap/internal/tracetest"
)

func TestInterruptWhileWritingKeepsTheOldFile(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output := outputFlags{path: tracetest.TempFile(t, "report", []byte("old"))}
	err := output.write(withStdin(ctx, nil), func(w io.Writer) error {
		_, first := io.WriteString(w, "one half, ")
		interrupt()
		_, second := io.WriteString(w, "and the other")
		return errors.Join(first, second)
	})
	tracetest.Equal(t, "interrupted", errors.Is(err, context.Canceled), true)
	tracetest.Equal(t, "the file", string(tracetest.ReadFile(t, output.path)), "old")
}

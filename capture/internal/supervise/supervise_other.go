//go:build !linux

// Package supervise runs a user's program, on Linux.
package supervise

import (
	"context"
	"errors"
	"os/exec"
)

// Serve returns at once.
func Serve(string) (args []string, orphaned bool) { return nil, false }

// A Supervisor cannot be had here.
type Supervisor struct{}

// Start fails.
func Start(context.Context, string, ...string) (*Supervisor, error) {
	return nil, errors.ErrUnsupported
}

// Run fails.
func (*Supervisor) Run(*exec.Cmd) error { return errors.ErrUnsupported }

// Close does nothing.
func (*Supervisor) Close() {}

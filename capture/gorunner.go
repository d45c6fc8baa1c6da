//go:build !static || !linux

package capture

import "os"

// goRunner returns the program that is the go runner: this one.
func goRunner(_, _ string) (string, error) { return os.Executable() }

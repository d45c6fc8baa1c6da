//go:build !linux

package main

import (
	"os"
	"syscall"
)

// dieOf exits with the code that a shell gives a program which a signal ended.
func dieOf(signal syscall.Signal) { os.Exit(128 + int(signal)) }

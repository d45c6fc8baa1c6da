//go:build !linux

package main

import "os"

func endAs(state *os.ProcessState) { os.Exit(state.ExitCode()) }

// Command gorunner is the go runner alone, for a static tracegap to carry.
package main

import (
	"os"

	"github.com/tracegap/tracegap/capture/internal/capi"
)

func main() { capi.Serve(os.Getenv(capi.LibraryVariable), os.Stdin, os.Stdout) }

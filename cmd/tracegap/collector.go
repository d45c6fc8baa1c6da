package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// postponeFirstCollection lets the heap grow to 16 MB, and not 4, before garbage is first
// collected. Most of what a reader allocates stays in use, so earlier collections would free
// little, and each of them halts all the cores twice. A GOGC in the environment is left alone.
func postponeFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

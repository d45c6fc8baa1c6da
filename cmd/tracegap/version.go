package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version may be set with -ldflags "-X main.version=...".
var version string

// describeVersion falls back on what Go stamps a build in a clone with.
func describeVersion() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", cmp.Or(version, stamped, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

//go:build static && linux

package clib

import (
	"embed"
	"io/fs"
)

// The folder prebuilt is not in the repository: the top-level internal/dist has
// ../prebuild compile the libraries, and supplies them with go build -overlay.
//
//go:embed prebuilt/*.so
var embedded embed.FS

var prebuiltFiles fs.FS = embedded

//go:build !static || !linux

package clib

import "io/fs"

// prebuiltFiles has the built libraries in a folder named prebuilt. It is nil, except in a
// release for Linux.
var prebuiltFiles fs.FS

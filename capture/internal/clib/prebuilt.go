package clib

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// OldestGlibc is the version of glibc that the prebuilt libraries are linked against.
// They load under it and every later one.
const OldestGlibc = "2.17"

// glibcLoader is the dynamic linker that a machine has if its programs use glibc. Tests replace it.
var glibcLoader = map[string]string{"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}[runtime.GOARCH]

// Prebuilt reports whether this program carries libraries that load on this machine, and so
// needs no C compiler. On a machine with another C library, such as Alpine's musl, even a
// release compiles them.
func Prebuilt() bool {
	if prebuiltFiles == nil {
		return false
	}
	_, err := os.Stat(glibcLoader)
	return err == nil
}

// unpack writes the prebuilt library into the cache folder, unless an intact copy is
// there, and returns its path.
func (l Library) unpack(cache string) (string, error) {
	data, err := fs.ReadFile(prebuiltFiles, "prebuilt/"+l.FileName())
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	path := l.pathIn(cache, sum[:])
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return path, nil
	}
	scratch, err := scratchBeside(path)
	whole := filepath.Join(scratch, l.FileName())
	if err == nil {
		defer os.RemoveAll(scratch)
		err = os.WriteFile(whole, data, 0o777)
	}
	if err == nil {
		err = os.Rename(whole, path)
	}
	if err != nil {
		return "", cacheError(path, err)
	}
	return path, nil
}

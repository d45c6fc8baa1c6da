// Package clib puts tracegap's C libraries into the cache folder.
//
// A release for Linux carries them already built; see [Prebuilt]. Any other build of
// tracegap has only their source, so that it needs no C compiler itself, and compiles
// each library on its first use.
package clib

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/internal/plain"
)

// A Library is the source of a shared library.
type Library struct {
	Name    string   // one word, for the names of its folder and file
	Title   string   // its name in messages
	Sources embed.FS // has the source files in a folder named c
}

// A Compiler returns a C compiler's command line, which starts with an absolute path.
type Compiler func(context.Context) ([]string, error)

// FileName returns the name of the library's file.
func (l Library) FileName() string { return "libtracegap-" + l.Name + ".so" }

// Build returns the library's path in the cache folder. It asks for a compiler only if the
// libraries are not [Prebuilt], and this version of the source has not been compiled yet.
// Two processes may build at once.
func (l Library) Build(ctx context.Context, cache string, findCompiler Compiler) (string, error) {
	if Prebuilt() {
		return l.unpack(cache)
	}
	sum := sha256.New()
	for _, name := range l.sourceNames() {
		data, _ := l.Sources.ReadFile(name)
		sum.Write(data)
	}
	path := l.pathIn(cache, sum.Sum(nil))
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return path, nil
	}
	compiler, err := findCompiler(ctx)
	if err != nil {
		return "", err
	}
	return path, l.Compile(ctx, compiler, path)
}

// Compile builds the library with a compiler's command line, and moves the whole file to path.
func (l Library) Compile(ctx context.Context, compiler []string, path string) error {
	scratch, err := scratchBeside(path)
	if err == nil {
		defer os.RemoveAll(scratch)
		err = os.CopyFS(scratch, l.Sources)
	}
	if err != nil {
		return cacheError(path, err)
	}
	cmd := child.Command(ctx, compiler[0], slices.Concat(compiler[1:],
		[]string{"-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-o", l.FileName()},
		slices.DeleteFunc(l.sourceNames(), func(name string) bool { return !strings.HasSuffix(name, ".c") }), []string{"-ldl"})...)
	cmd.Dir = scratch
	if err := child.Run(cmd, nil); err != nil {
		return fmt.Errorf("%s cannot compile %s, which needs the C library's headers (libc6-dev): %w", compiler[0], l.Title, err)
	}
	return os.Rename(filepath.Join(scratch, l.FileName()), path)
}

func (l Library) sourceNames() []string {
	names, _ := fs.Glob(l.Sources, "c/*") // the pattern is valid
	return names
}

// pathIn returns the path in the cache folder of the version of l that has a checksum.
func (l Library) pathIn(cache string, sum []byte) string {
	return filepath.Join(cache, fmt.Sprintf("%s-%s-%.6x", l.Name, runtime.GOARCH, sum), l.FileName())
}

// scratchBeside makes a temporary folder from which a file can be renamed to path.
func scratchBeside(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(filepath.Dir(path), "scratch")
}

// cacheError describes a failure to write a path that [Library.pathIn] returned.
func cacheError(path string, err error) error {
	cache := filepath.Dir(filepath.Dir(path))
	return fmt.Errorf("%s: cannot write to the cache folder: %w; set TRACEGAP_CACHE to another", cache, plain.Cause(err))
}

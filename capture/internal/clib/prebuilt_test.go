package clib

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestPrebuiltLibraryNeedsACompilerOnlyWithoutGlibc(t *testing.T) {
	defer func(files fs.FS, loader string) { prebuiltFiles, glibcLoader = files, loader }(prebuiltFiles, glibcLoader)
	library, cache := Library{Name: "thing"}, t.TempDir()
	prebuiltFiles = fstest.MapFS{"prebuilt/" + library.FileName(): {Data: []byte("machine code")}}
	errNoCompiler := errors.New("no compiler")
	build := func() (string, error) {
		return library.Build(t.Context(), cache, func(context.Context) ([]string, error) { return nil, errNoCompiler })
	}

	glibcLoader = t.TempDir()
	for _, state := range []string{"an empty cache", "a damaged copy"} {
		path, err := build()
		if data, _ := os.ReadFile(path); err != nil || string(data) != "machine code" {
			t.Fatalf("with %s: got %q, %v", state, data, err)
		}
		if err := os.WriteFile(path, []byte("machine"), 0o666); err != nil {
			t.Fatal(err)
		}
	}

	glibcLoader = filepath.Join(glibcLoader, "missing")
	if _, err := build(); !errors.Is(err, errNoCompiler) {
		t.Errorf("without glibc: got %v, want it to ask for a compiler", err)
	}
}

package main

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestLibrariesLoadUnderAnOldGlibc reads the C libraries of both architectures, of which this
// machine can run only one.
func TestLibrariesLoadUnderAnOldGlibc(t *testing.T) {
	r := testRelease(t)
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		paths, err := r.libraries(arch, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		// Each package that has C sources is one library, and a release that lacks one cannot compile it.
		if sources, _ := filepath.Glob(filepath.Join(r.root, "capture/internal/*/c")); len(paths) != len(sources) || len(paths) == 0 {
			t.Errorf("%s: built %q from %q", arch, paths, sources)
		}
		for _, path := range paths {
			t.Run(arch+"/"+filepath.Base(path), func(t *testing.T) { checkLibrary(t, path, machine) })
		}
	}
}

func checkLibrary(t *testing.T, path string, machine elf.Machine) {
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if f.Machine != machine || f.Type != elf.ET_DYN {
		t.Errorf("it is an %v for %v, want a shared library for %v", f.Type, f.Machine, machine)
	}
	needed, _ := f.ImportedLibraries()
	for _, name := range needed {
		if !slices.Contains([]string{"libc.so.6", "libdl.so.2", "libpthread.so.0"}, name) && !strings.HasPrefix(name, "ld-linux") {
			t.Errorf("it needs %s, which a host may lack", name)
		}
	}
	symbols, err := f.ImportedSymbols()
	if len(symbols) == 0 {
		t.Fatalf("it imports nothing: %v", err)
	}
	// The linker lets a function that the old glibc lacks through, with no version at all.
	for _, symbol := range symbols {
		var minor int
		if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err != nil || minor > 17 {
			t.Errorf("it imports %s at version %q, which glibc 2.17 lacks", symbol.Name, symbol.Version)
		}
	}
}

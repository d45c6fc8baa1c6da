package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tracegap/tracegap/internal/plain"
)

// This file finds the build of tracegap that can run on a host.

// programVariable names a build for hosts, or a release archive that holds one.
const programVariable = "TRACEGAP_HOST_PROGRAM"

// An architecture is a processor that releases are built for.
type architecture struct {
	name    string // as Go has it
	machine elf.Machine
}

// architectures goes by what `uname -sm` prints.
var architectures = map[string]architecture{
	"Linux x86_64":  {"amd64", elf.EM_X86_64},
	"Linux aarch64": {"arm64", elf.EM_AARCH64},
}

// A program is a build of tracegap, with the file that it came from.
type program struct {
	source string
	data   []byte
}

// programFor returns the program for a host's system, as `uname -sm` prints it.
func (h *Host) programFor(system string) (program, error) {
	arch, known := architectures[system]
	if !known {
		return program{}, fmt.Errorf("it is a %.40q machine, and a host must run Linux on x86-64 or 64-bit Arm", system)
	}
	if named := os.Getenv(programVariable); named != "" {
		return readProgram(named, arch)
	}
	self, err := os.Executable()
	if err != nil {
		return program{}, err
	}
	if runtime.GOOS == "linux" && runtime.GOARCH == arch.name {
		return readProgram(self, arch)
	}
	if actual, err := filepath.EvalSymlinks(self); err == nil {
		self = actual
	}
	return findRelease(filepath.Dir(self), h.version, arch)
}

// findRelease looks for a release's archive, packed or not, in dir and in the folder above.
// The latter is where it lies if the archives of two systems were unpacked side by side.
func findRelease(dir, version string, arch architecture) (program, error) {
	release := fmt.Sprintf("tracegap-%s-linux-%s", version, arch.name)
	for _, folder := range []string{dir, filepath.Dir(dir)} {
		for _, file := range []string{filepath.Join(folder, release+".tar.gz"), filepath.Join(folder, release, "tracegap")} {
			if _, err := os.Stat(file); err == nil {
				return readProgram(file, arch)
			}
		}
	}
	return program{}, fmt.Errorf("it needs a tracegap for linux/%s, and this one is for %s/%s. Put the release's %s.tar.gz in %s, "+
		"or build an archive in a clone with `make dist TARGETS=linux/%[1]s` and set %[6]s to its path",
		arch.name, runtime.GOOS, runtime.GOARCH, release, dir, programVariable)
}

// readProgram reads a program or a release archive, and checks that it is for Linux on arch.
func readProgram(file string, arch architecture) (program, error) {
	data, err := os.ReadFile(file)
	if err == nil && strings.HasSuffix(file, ".tar.gz") {
		data, err = unpackProgram(data)
	}
	if err != nil {
		return program{}, fmt.Errorf("%s: %w", file, plain.Cause(err))
	}
	if header, err := elf.NewFile(bytes.NewReader(data)); err != nil || header.Machine != arch.machine {
		return program{}, fmt.Errorf("%s is not a tracegap for linux/%s, which the host needs", file, arch.name)
	}
	return program{file, data}, nil
}

func unpackProgram(archive []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for entries := tar.NewReader(unzipped); ; {
		switch entry, err := entries.Next(); {
		case errors.Is(err, io.EOF):
			return nil, errors.New("the archive holds no tracegap")
		case err != nil:
			return nil, err
		case entry.Typeflag == tar.TypeReg && path.Base(entry.Name) == "tracegap":
			return io.ReadAll(entries)
		}
	}
}

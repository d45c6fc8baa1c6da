// Command dist builds the release archives and their checksums into ./dist.
// Run it from the top of a clone, with `make dist`. It takes targets such as
// linux/amd64, and by default builds all.
//
// The archives depend only on the commit and the version of Go. Those for Linux carry
// the C libraries, so building one fetches zig into tracegap's cache folder.
package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	targets := os.Args[1:]
	if len(targets) == 0 {
		targets = allTargets
	}
	r, err := newRelease(".")
	if err == nil {
		r.flags = []string{"-trimpath"}
		err = r.build("dist", targets)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// A release is the commit that archives are built from.
type release struct {
	root    string    // the top of the clone, as an absolute path
	version string    // $VERSION, or else what git describe says
	date    time.Time // the commit's, which dates every file in the archives
	flags   []string  // for go build
}

func newRelease(root string) (r release, err error) {
	if r.root, err = filepath.Abs(root); err != nil {
		return r, err
	}
	described, err := r.run(nil, "git", "describe", "--tags", "--always", "--abbrev=12", "--dirty")
	if err != nil {
		return r, err
	}
	committed, err := r.run(nil, "git", "log", "-1", "--no-show-signature", "--format=%ct")
	if err != nil {
		return r, err
	}
	seconds, err := strconv.ParseInt(committed, 10, 64)
	r.version, r.date = cmp.Or(os.Getenv("VERSION"), described), time.Unix(seconds, 0).UTC()
	return r, err
}

// run runs a command at the top of the clone, with env added, and returns its
// output.
func (r release) run(env []string, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.root, append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// build writes an archive for each target into dir, and their checksums.
func (r release) build(dir string, targets []string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		name, archive, err := r.archive(target)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o666)
}

// archive returns the file name and the contents of one target's archive.
func (r release) archive(target string) (name string, data []byte, err error) {
	system, arch, _ := strings.Cut(target, "/")
	// Fix these settings, so that the caller's environment cannot change the build
	// or make it need a newer processor.
	env := []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOAMD64=v1", "GOARM64=v8.0"}
	program, err := r.compile(env, system, arch)
	if err != nil {
		return "", nil, err
	}
	files, err := r.documents(env)
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("tracegap-%s-%s-%s", r.version, system, arch)
	if system == "windows" {
		data, err = zipArchive(name, append(files, file{"tracegap.exe", 0o755, program}), r.date)
		return name + ".zip", data, err
	}
	data, err = tarArchive(name, append(files, file{"tracegap", 0o755, program}), r.date)
	return name + ".tar.gz", data, err
}

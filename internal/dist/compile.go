package main

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// compile builds tracegap and returns the executable. The one for Linux is static, and
// embeds the files that [release.embeddedFiles] builds.
func (r release) compile(env []string, system, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "tracegap-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "tracegap")
	args := []string{"-o", program}
	if system == "linux" {
		files, err := r.embeddedFiles(env, arch, dir)
		if err != nil {
			return nil, err
		}
		overlay := filepath.Join(dir, "overlay.json")
		text, _ := json.Marshal(map[string]any{"Replace": files}) // strings cannot fail
		if err := os.WriteFile(overlay, text, 0o600); err != nil {
			return nil, err
		}
		args = append(args, "-tags=static", "-overlay="+overlay)
	}
	if err := r.goBuild(env, append(args, "./cmd/tracegap")...); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
}

// embeddedFiles builds, in dir, the files that a release for Linux carries. It returns
// their paths, by the path in the clone at which go:embed looks for each.
//
// One is the go runner, linked dynamically, because a static program cannot load
// TensorFlow. The others are the C libraries, so that a host needs no compiler.
func (r release) embeddedFiles(env []string, arch, dir string) (map[string]string, error) {
	const runnerPackage, librariesFolder = "./capture/internal/gorunner", "capture/internal/clib/prebuilt"
	runner := filepath.Join(dir, "runner")
	if err := r.goBuild(env, "-o", runner, runnerPackage); err != nil {
		return nil, err
	}
	files := map[string]string{filepath.Join(r.root, runnerPackage, "program"): runner}
	libraries, err := r.libraries(arch, filepath.Join(dir, "libraries"))
	for _, path := range libraries {
		files[filepath.Join(r.root, librariesFolder, filepath.Base(path))] = path
	}
	return files, err
}

// libraries compiles the C libraries for Linux on a GOARCH into a new folder, and returns their paths.
func (r release) libraries(arch, dir string) (paths []string, err error) {
	// The command runs on this machine, whatever target the caller's environment names.
	if _, err := r.run([]string{"GOOS=", "GOARCH=", "CGO_ENABLED=0"}, "go", "run", "./capture/internal/prebuild", arch, dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths, err
}

func (r release) goBuild(env []string, args ...string) error {
	common := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w -X main.version=" + r.version}, r.flags...)
	_, err := r.run(env, "go", append(common, args...)...)
	return err
}

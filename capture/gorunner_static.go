//go:build static && linux

package capture

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tracegap/tracegap/internal/atomicfile"
)

// A static program cannot load TensorFlow, so it carries one that can.
// internal/dist builds that, and lays it over this path.
//
//go:embed internal/gorunner/program
var goRunnerProgram []byte

// goRunner returns the program that is the go runner. It writes that to the
// cache or, if the cache is not this user's to write, to the folder scratch.
func goRunner(cache, scratch string) (path string, err error) {
	sum := sha256.Sum256(goRunnerProgram)
	for _, dir := range []string{cache, scratch} {
		path = filepath.Join(dir, fmt.Sprintf("go-runner-%x", sum[:8]))
		if err = placeProgram(path); err == nil {
			break
		}
	}
	return path, err
}

func placeProgram(path string) error {
	if old, err := os.ReadFile(path); err != nil || !bytes.Equal(old, goRunnerProgram) {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		err := atomicfile.Write(path, func(w io.Writer) error {
			_, err := w.Write(goRunnerProgram)
			return err
		})
		if err != nil {
			return err
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() == 0o755 {
		return err
	}
	return os.Chmod(path, 0o755)
}

package install

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/conda"
	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

// This file puts conda-forge's Python into a kit, and installs it from there.

//go:embed solve_python.py
var solvePythonScript string

// condaPlatforms gives conda's name for Linux on each GOARCH.
var condaPlatforms = map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}

// packageTimeout ends a download that has stalled. The largest package has about 30 MB.
const packageTimeout = 20 * time.Minute

// downloadPython downloads the packages of Python, and of the libraries that it needs.
func downloadPython(ctx context.Context, m *KitMaker) error {
	if err := m.Env.pipInstall(ctx, m.python, m.draft.Scratch, m.task, "py-rattler=="+rattlerVersion); err != nil {
		return err
	}
	target := m.Env.target
	m.task.Stage("downloading Python %s", target.Python)
	var packages [][]string
	solve := child.Command(ctx, m.python, "-I", "-c", solvePythonScript, target.Python, condaPlatforms[target.Arch], target.Glibc, m.draft.Scratch)
	err := child.Run(solve, func(line string) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == "package" {
			packages = append(packages, fields)
		}
	})
	for _, fields := range packages {
		if err == nil {
			err = downloadFile(ctx, fields[2], fields[1], filepath.Join(m.draft.Dir, kit.Python))
		}
	}
	if err != nil {
		return fmt.Errorf("%w\nName a mirror of conda-forge in CONDA_CHANNEL_ALIAS, or use the host's own Python by giving its --python-version", err)
	}
	return nil
}

// downloadFile saves a URL's file in dir, and returns an error unless it has the SHA-256.
func downloadFile(ctx context.Context, url, sum, dir string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: packageTimeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, path.Base(request.URL.Path)))
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), response.Body)
	if err = errors.Join(err, file.Close()); err == nil && hex.EncodeToString(hash.Sum(nil)) != sum {
		err = errors.New("the download has the wrong checksum")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", request.URL.Redacted(), err)
	}
	return nil
}

// unpackPython installs the kit's Python into prefix.
func (e *Env) unpackPython(ctx context.Context, prefix string, task *progress.Task) error {
	task.Stage("unpacking")
	for _, file := range e.kit.Files(kit.Python) {
		if err := errors.Join(conda.Unpack(file, prefix), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

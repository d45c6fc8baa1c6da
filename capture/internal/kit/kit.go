// Package kit reads and writes kits. A kit is a folder that holds everything which set-up
// would download, for a host that has no network:
//
//	kit.json     the [Manifest]
//	wheels/      pip, and the wheels of every Python runtime
//	jars/        TensorFlow Java
//	python/      conda-forge's packages of Python, unless the host's own is to be used
//	SHA256SUMS   the checksum of every other file, in the format of sha256sum
//
// To make one, call [NewDraft], fill the draft's folders, and call [Draft.Finish]. [Open]
// returns a kit only if every file is intact. Package install decides what goes in.
package kit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tracegap/tracegap/internal/plain"
)

// These are the folders of a kit.
const (
	Wheels = "wheels"
	Jars   = "jars"
	Python = "python"
)

const (
	manifestFile = "kit.json"
	// format is the version of the layout. It changes only if an older tracegap would misread a kit.
	format = 1
)

// A Manifest says which hosts a kit is for, and what it can install.
type Manifest struct {
	Format int `json:"format"`
	Target
	Runners []string `json:"runners"` // the names that it was made for
	// Requirements has pip's requirements and Maven's coordinates, with their versions. A tracegap
	// of any version can use the kit if its own are among them.
	Requirements []string `json:"requirements"`
}

// A Kit is a folder whose files all matched their checksums when it was opened.
type Kit struct {
	Manifest
	Dir   string   // an absolute path
	files []string // sorted, relative to Dir, and with forward slashes
}

// Open checks every file in dir against the checksums, and reads the manifest. Its error
// names the first file that is damaged, missing or not part of the kit.
func Open(ctx context.Context, dir string) (*Kit, error) {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; a kit is the folder that 'tracegap setup --download' makes", dir, plain.Cause(err))
	}
	sums, err := readSums(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: this file is missing, so the folder is no kit, or its download or copy did not finish; "+
			"copy the whole kit, or make one with 'tracegap setup --download'", filepath.Join(dir, sumsFile))
	} else if err != nil {
		return nil, err
	}
	if err := verify(ctx, dir, sums); err != nil {
		return nil, err
	}
	k := &Kit{Dir: absolute, files: slices.Sorted(maps.Keys(sums))}
	if k.Manifest, err = readManifest(dir); err != nil {
		return nil, fmt.Errorf("%s: %w; make the kit again with this version of tracegap", filepath.Join(dir, manifestFile), plain.Cause(err))
	}
	return k, nil
}

func readManifest(dir string) (m Manifest, err error) {
	data, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	switch {
	case err != nil:
		return m, err
	case m.Format != format:
		return m, fmt.Errorf("the kit has format %d, and this tracegap reads format %d", m.Format, format)
	case len(m.Runners) == 0:
		return m, errors.New("it names no runner")
	}
	return m, m.Check()
}

// Files returns the absolute paths of the files in one of the kit's folders.
func (k *Kit) Files(folder string) (paths []string) {
	for _, name := range k.files {
		if path.Dir(name) == folder {
			paths = append(paths, filepath.Join(k.Dir, filepath.FromSlash(name)))
		}
	}
	return paths
}

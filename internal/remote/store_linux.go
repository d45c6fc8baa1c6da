package remote

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/tracegap/tracegap/internal/atomicfile"
)

// A store is the agent's folder on the host. It holds:
//
//	programs/HASH/tracegap  the builds that bootstrap.sh has stored
//	trees/ID/               the copies of the user's files
//	hashes/SHA256           a link to some file of a tree that has those contents
//	runs/ID/                a run's lock, request and outcome, and its folder of bundles
//
// A tree is named by its contents, and each file appears whole or not at all. So runs can share
// the store, and a transfer that was cut goes on with the next file.
type store struct{ root string }

// keepTime is how long the store keeps what is not used.
const keepTime = 30 * 24 * time.Hour

func (s store) path(elements ...string) string {
	return filepath.Join(s.root, filepath.Join(elements...))
}

// markUsed keeps a folder from being pruned.
func markUsed(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) }

// prune removes what has not been used for keepTime, as far as it can.
func (s store) prune() {
	for _, part := range []string{"programs", "trees", "runs", "hashes"} {
		entries, _ := os.ReadDir(s.path(part))
		for _, entry := range entries {
			info, err := os.Stat(s.path(part, entry.Name()))
			if errors.Is(err, os.ErrNotExist) || err == nil && info.IsDir() && time.Since(info.ModTime()) > keepTime {
				_ = os.RemoveAll(s.path(part, entry.Name()))
			}
		}
	}
}

// plant makes the folders of a tree, and fills in the files that other trees have too. They are
// copied, since ONNX's loaders refuse weights that are links.
func (s store) plant(t tree) (treeState, error) {
	state := treeState{Dir: s.path("trees", t.id())}
	folders := []string{s.path("hashes"), state.Dir}
	for _, name := range t.Folders {
		folders = append(folders, filepath.Join(state.Dir, name))
	}
	for _, f := range t.Files {
		folders = append(folders, filepath.Dir(filepath.Join(state.Dir, f.Path)))
	}
	for _, folder := range slices.Compact(folders) {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return state, err
		}
	}
	markUsed(state.Dir)
	for i, f := range t.Files {
		if info, err := os.Stat(filepath.Join(state.Dir, f.Path)); err == nil && info.Size() == f.Size {
			continue
		}
		if s.write(state.Dir, f, func(w io.Writer) error { return readInto(w, s.path("hashes", f.SHA256)) }) != nil {
			state.Missing = append(state.Missing, i)
		}
	}
	return state, nil
}

func readInto(w io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}

// write stores a file of the tree in dir, if what fill writes has the file's hash.
func (s store) write(dir string, f fileInfo, fill func(io.Writer) error) error {
	path := filepath.Join(dir, f.Path)
	err := atomicfile.Write(path, func(w io.Writer) error {
		sum := sha256.New()
		if err := fill(io.MultiWriter(w, sum)); err != nil {
			return err
		}
		if fmt.Sprintf("%x", sum.Sum(nil)) != f.SHA256 {
			return errors.New("the file changed while it was being sent")
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Without this link, the file is only sent once more.
	_ = os.Remove(s.path("hashes", f.SHA256))
	_ = os.Symlink(path, s.path("hashes", f.SHA256))
	if f.Executable {
		return os.Chmod(path, 0o755)
	}
	return nil
}

// A runFolder is the folder of one run.
type runFolder string

func (s store) run(id string) (runFolder, error) {
	return runFolder(s.path("runs", id)), CheckRunID(id)
}

func (r runFolder) path(name string) string { return filepath.Join(string(r), name) }

func (r runFolder) bundle(name string) string { return filepath.Join(string(r), "bundles", name) }

// lock returns the lock that the run's agent holds until nothing of the run is running.
func (r runFolder) lock() *flock.Flock { return flock.New(r.path("lock")) }

func (r runFolder) isRunning() bool {
	lock := r.lock()
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (r runFolder) bundles() (names []string) {
	entries, _ := os.ReadDir(r.bundle("")) // A run that is gone has none.
	for _, entry := range entries {
		if isBundleName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// find describes a run. An empty id stands for the latest that is running or has bundles.
func (s store) find(id string) keptRun {
	entries, _ := os.ReadDir(s.path("runs")) // There may never have been a run.
	for _, entry := range slices.Backward(entries) {
		folder, err := s.run(entry.Name())
		if err != nil || id != "" && id != entry.Name() {
			continue
		}
		if folder.isRunning() {
			return keptRun{ID: entry.Name(), Running: true}
		}
		if bundles := folder.bundles(); len(bundles) > 0 {
			return keptRun{ID: entry.Name(), Bundles: bundles}
		}
	}
	return keptRun{}
}

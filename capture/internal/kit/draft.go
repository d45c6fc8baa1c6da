package kit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/tracegap/tracegap/internal/plain"
)

// draftFolder is the folder, inside a kit's, in which a download takes place.
const draftFolder = ".downloading"

// parts lists the entries of a kit's folder, in the order in which they are put in place.
var parts = []string{Wheels, Jars, Python, manifestFile, sumsFile}

// A Draft is a kit that is being made. Any kit that its folder already holds stays whole
// until [Draft.Finish] replaces it.
type Draft struct {
	Dir     string // the absolute path under which to fill the folders Wheels, Jars and Python
	Scratch string // a folder for temporary files

	destination string
	created     bool // The destination did not exist before.
	lock        *flock.Flock
}

// NewDraft starts a kit in dir, which must be new, empty, or a kit's already. The caller
// must close the draft.
func NewDraft(dir string) (*Draft, error) {
	entries, err := os.ReadDir(dir)
	d := &Draft{created: errors.Is(err, fs.ErrNotExist)}
	if name := foreignEntry(entries); name != "" {
		return nil, fmt.Errorf("%s: this folder holds %s, which is not part of a kit; name a new or empty folder", dir, name)
	}
	if err == nil || d.created {
		err = d.start(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot make a kit here: %w", dir, plain.Cause(err))
	}
	return d, nil
}

// foreignEntry returns the name of an entry that tracegap did not write, or "". A folder
// that is merely named like a kit's, such as the user's own "wheels", is foreign too.
func foreignEntry(entries []fs.DirEntry) string {
	isKit := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == manifestFile || e.Name() == draftFolder })
	for _, e := range entries {
		if name := e.Name(); name != draftFolder && !isFinderFile(name) && (!isKit || !slices.Contains(parts, name)) {
			return name
		}
	}
	return ""
}

// start takes the lock, and clears what a download that was killed has left.
func (d *Draft) start(dir string) (err error) {
	if d.destination, err = filepath.Abs(dir); err != nil {
		return err
	}
	work := filepath.Join(d.destination, draftFolder)
	d.Dir, d.Scratch, d.lock = filepath.Join(work, "kit"), filepath.Join(work, "scratch"), flock.New(filepath.Join(work, "lock"))
	if err := os.MkdirAll(work, 0o777); err != nil {
		return err
	}
	// Some file systems, such as those of removable disks, have no locks. The download then goes on without one.
	if locked, err := d.lock.TryLock(); err == nil && !locked {
		return errors.New("another tracegap is downloading into it")
	}
	for _, folder := range []string{d.Dir, d.Scratch} {
		if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o777)); err != nil {
			d.Close()
			return err
		}
	}
	return nil
}

// Finish adds the manifest and the checksums, and moves the kit into place. It returns the kit's size in bytes.
func (d *Draft) Finish(ctx context.Context, m Manifest) (size int64, err error) {
	m.Format = format
	text, _ := json.MarshalIndent(m, "", "  ") // a Manifest cannot fail
	if err := os.WriteFile(filepath.Join(d.Dir, manifestFile), append(text, '\n'), 0o666); err != nil {
		return 0, err
	}
	if size, err = writeSums(ctx, d.Dir); err != nil {
		return 0, err
	}
	// The old checksums go first and the new ones come last, so no mixture passes for a kit.
	for _, part := range slices.Backward(parts) {
		if err := os.RemoveAll(filepath.Join(d.destination, part)); err != nil {
			return 0, err
		}
	}
	for _, part := range parts {
		if err := os.Rename(filepath.Join(d.Dir, part), filepath.Join(d.destination, part)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
	}
	return size, nil
}

// Close removes the draft's temporary files. If the kit was not finished, that leaves its
// folder as NewDraft found it.
func (d *Draft) Close() {
	os.RemoveAll(d.Dir)
	os.RemoveAll(d.Scratch)
	_ = d.lock.Unlock() // On NFS, a folder cannot be removed while a file in it is open.
	os.RemoveAll(filepath.Join(d.destination, draftFolder))
	if d.created {
		os.Remove(d.destination) // fails if it holds the finished kit
	}
}

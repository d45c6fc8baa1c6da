// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tracegap/tracegap/internal/plain"
)

// Write replaces the file at path with what fill writes, unless fill fails.
// A symbolic link is followed; a device or pipe is written to directly, and so is
// a file that this process has open as its standard output or error.
func Write(path string, fill func(io.Writer) error) error {
	return describe(path, write(path, fill))
}

// Check reports early whether Write could create path.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return describe(path, errors.New("it is a folder"))
	} else if err == nil && (!info.Mode().IsRegular() || standardStream(info) != nil) {
		return nil
	}
	d, err := newDraft(resolve(path))
	if err == nil {
		d.discard()
	}
	return describe(path, err)
}

func write(path string, fill func(io.Writer) error) error {
	old, statErr := os.Stat(path)
	if statErr == nil {
		if stream := standardStream(old); stream != nil {
			return fill(stream)
		}
		if !old.Mode().IsRegular() {
			f, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(fill(f), f.Close())
		}
	}

	path = resolve(path)
	d, err := newDraft(path)
	if err != nil {
		return err
	}
	defer d.discard()
	if statErr == nil {
		keepOwner(d.File, old)
		_ = d.Chmod(old.Mode().Perm()) // not every file system has modes
	}
	if err := fill(d.File); err != nil {
		return err
	}
	if err := d.Sync(); err != nil {
		return err
	}
	if d.name == "" {
		name := nameBeside(path)
		if err := giveName(d.File, name); err != nil {
			return err
		}
		d.name = name
	}
	if err := d.Close(); err != nil {
		return err
	}
	return os.Rename(d.name, path)
}

func standardStream(info os.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(open, info) {
			return stream
		}
	}
	return nil
}

// maxLinks is as many as Linux follows.
const maxLinks = 40

// resolve follows links, even to a file that is not there yet.
func resolve(path string) string {
	for range maxLinks {
		dir, name := filepath.Split(path)
		if actual, err := filepath.EvalSymlinks(dir + "."); err == nil && name != "" {
			path = filepath.Join(actual, name)
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		path = target
	}
	return path
}

// A draft is a file under way. Where the system allows, it has no name until it
// is whole, so that not even a kill leaves it behind.
type draft struct {
	*os.File
	name string
}

func newDraft(path string) (*draft, error) {
	// Renaming would replace a file that is protected from writing.
	if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_ = f.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if f := createNameless(filepath.Dir(path)); f != nil {
		return &draft{File: f}, nil
	}
	// This leaves the mode to the umask, which os.CreateTemp does not.
	name := nameBeside(path)
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return &draft{f, name}, err
}

func (d *draft) discard() {
	if _ = d.Close(); d.name != "" {
		_ = os.Remove(d.name)
	}
}

func nameBeside(path string) string {
	return filepath.Join(filepath.Dir(path), ".tracegap-"+rand.Text()[:10]+".tmp")
}

func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot write: %w", path, plain.Cause(err))
}

package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// This file decides which of the user's files a capture needs on the host.

// hostPrefix marks the path of a model or an input that is on the host already.
const hostPrefix = "host:"

var (
	// savedModelParts lists what TensorFlow reads in a SavedModel's folder. The rest of it stays at home.
	savedModelParts = []string{"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb", "variables", "assets", "assets.extra"}
	// inputExtensions lists the files that are read in a folder of inputs.
	inputExtensions = []string{".npy", ".npz", ".txt"}
)

// A localFile is a path that the user typed, with the function that says what belongs to it.
type localFile struct {
	typed string
	parts partsFunc
}

// A partsFunc returns the files and folders to send for an absolute path, relative to the folder
// root. The path itself must lie under root.
type partsFunc func(abs string, info fs.FileInfo) (root string, parts []string, err error)

// filesOf lists the files that a capture reads.
func filesOf(cfg capture.Config, sides []side) (files []localFile) {
	for _, s := range sides {
		if s.IsCommand {
			continue
		}
		name, text, _ := strings.Cut(s.Text, ":")
		syntax, _ := runnerspec.Find(name) // It has been parsed.
		options := runnerspec.Unchecked(text)
		if model := cmp.Or(options["model"], cfg.Model); model != "" && !slices.Contains(runnerspec.Models, model) {
			files = append(files, localFile{model, modelParts})
		}
		for _, option := range syntax.Options() {
			if file := options[option.Name]; option.Type == runnerspec.File && file != "" {
				files = append(files, localFile{file, whole})
			}
		}
	}
	for _, input := range cfg.Inputs {
		if _, file, named := strings.Cut(input, "="); named && !strings.HasPrefix(input, hostPrefix) {
			if _, err := os.Stat(input); err != nil {
				input = file
			}
		}
		files = append(files, localFile{input, inputParts})
	}
	return files
}

// inAllItsRoles returns f with the parts of every one of the files that has the same path. A path
// has one copy, and a SavedModel's folder may hold its inputs too.
func (f localFile) inAllItsRoles(files []localFile) localFile {
	return localFile{f.typed, func(abs string, info fs.FileInfo) (root string, all []string, err error) {
		for _, other := range files {
			if other.typed != f.typed {
				continue
			}
			var parts []string
			if root, parts, err = other.parts(abs, info); err != nil {
				return "", nil, err
			}
			all = append(all, parts...)
		}
		return root, all, nil
	}}
}

func whole(abs string, _ fs.FileInfo) (string, []string, error) {
	return filepath.Dir(abs), []string{filepath.Base(abs)}, nil
}

func modelParts(abs string, info fs.FileInfo) (root string, parts []string, err error) {
	if !info.IsDir() && !strings.HasPrefix(info.Name(), "saved_model.pb") {
		return filepath.Dir(abs), append(onnxWeightFiles(abs, info), filepath.Base(abs)), nil
	}
	if !info.IsDir() {
		abs = filepath.Dir(abs)
	}
	root, parts, err = entriesOf(abs, func(name string) bool { return slices.Contains(savedModelParts, name) })
	if err == nil && !slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(path.Base(part), "saved_model.pb") }) {
		err = errors.New("not a SavedModel, which is a folder that holds saved_model.pb")
	}
	return root, parts, err
}

func inputParts(abs string, info fs.FileInfo) (root string, parts []string, err error) {
	if !info.IsDir() {
		return whole(abs, info)
	}
	root, parts, err = entriesOf(abs, func(name string) bool {
		return slices.Contains(inputExtensions, strings.ToLower(filepath.Ext(name))) && !strings.HasPrefix(name, ".")
	})
	if err == nil && len(parts) == 0 {
		err = errors.New("it holds no input; save arrays as .npy or .npz files, or text as lines")
	}
	return root, parts, err
}

// entriesOf returns some of a folder's entries, as a partsFunc does.
func entriesOf(dir string, wanted func(name string) bool) (root string, parts []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if wanted(entry.Name()) {
			parts = append(parts, path.Join(filepath.Base(dir), entry.Name()))
		}
	}
	return filepath.Dir(dir), parts, plain.Cause(err)
}

// A parcel is a tree with its place on this machine.
type parcel struct {
	tree
	typed  string // the user's name for it
	root   string // the folder that the tree's paths count from
	target string // the path in the tree that the user's name stands for
}

// pack lists the files of a parcel, but does not read them yet.
func (f localFile) pack() (*parcel, error) {
	abs, err := filepath.Abs(f.typed)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(f.typed)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such file on this machine; for one that is on the host, write %s%[1]s", f.typed, hostPrefix)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", f.typed, plain.Cause(err))
	}
	root, parts, err := f.parts(abs, info)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.typed, err)
	}
	target, err := filepath.Rel(root, abs)
	p := &parcel{typed: f.typed, root: root, target: filepath.ToSlash(target)}
	slices.Sort(parts)
	for _, part := range slices.Compact(parts) {
		if err == nil {
			err = p.add(part, nil)
		}
	}
	return p, err
}

func (p *parcel) localPath(name string) string {
	return filepath.Join(p.root, filepath.FromSlash(name))
}

// add adds a file, or a folder with all that it holds. It follows symbolic links. Within lists the folders that led here.
func (p *parcel) add(name string, within []fs.FileInfo) error {
	local := p.localPath(name)
	info, err := os.Stat(local)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", local, plain.Cause(err))
	case info.Mode().IsRegular():
		p.Files = append(p.Files, fileInfo{Path: name, Size: info.Size(), Executable: info.Mode()&0o100 != 0})
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s: only files and folders can be sent to a host, not pipes or devices", local)
	case slices.ContainsFunc(within, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }):
		return fmt.Errorf("%s: it links to a folder that it is in", local)
	}
	entries, err := os.ReadDir(local)
	if err != nil {
		return fmt.Errorf("%s: %w", local, plain.Cause(err))
	}
	p.Folders = append(p.Folders, name)
	for _, entry := range entries {
		if err := p.add(path.Join(name, entry.Name()), append(within, info)); err != nil {
			return err
		}
	}
	return nil
}

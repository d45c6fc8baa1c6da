// Package conda unpacks conda packages, so that a host with neither conda nor Python can
// install the Python that a kit brings. It runs none of a package's scripts.
package conda

import (
	"archive/tar"
	"archive/zip"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Unpack installs a .conda or .tar.bz2 package into the folder prefix, which must be an
// absolute path. Whatever the package holds, nothing is written outside that folder.
func Unpack(file, prefix string) error {
	if err := os.MkdirAll(prefix, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(prefix)
	if err != nil {
		return err
	}
	defer root.Close()
	if strings.HasSuffix(file, ".conda") {
		err = extractZip(file, root)
	} else {
		err = extractBzip2(file, root)
	}
	if err == nil {
		err = relocate(root)
	}
	if err == nil {
		err = root.RemoveAll("info") // Every package keeps its metadata under this name.
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// extractZip extracts a .conda file, which is a zip of two compressed tar files.
func extractZip(file string, root *os.Root) error {
	z, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer z.Close()
	for _, member := range z.File {
		if strings.HasSuffix(member.Name, ".tar.zst") {
			if err := extractZstd(member, root); err != nil {
				return err
			}
		}
	}
	return nil
}

func extractZstd(member *zip.File, root *os.Root) error {
	compressed, err := member.Open()
	if err != nil {
		return err
	}
	defer compressed.Close()
	r, err := zstd.NewReader(compressed)
	if err != nil {
		return err
	}
	defer r.Close()
	return extractTar(r, root)
}

func extractBzip2(file string, root *os.Root) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return extractTar(bzip2.NewReader(f), root)
}

func extractTar(r io.Reader, root *os.Root) error {
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := extractEntry(header, entries, root); err != nil {
			return err
		}
	}
}

func extractEntry(header *tar.Header, content io.Reader, root *os.Root) error {
	name := path.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o777)
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	_ = root.Remove(name) // If two packages have the same file, the later one wins, as with conda.
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

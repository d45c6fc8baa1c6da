package kit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/plain"
)

// sumsFile is written last, so a folder that lacks it is never taken for a kit.
const sumsFile = "SHA256SUMS"

var (
	sumLine = regexp.MustCompile(`^([0-9a-f]{64}) [ *](.+)$`)
	// kitPath matches every path that a kit can have. None leads out of its folder, and none
	// is a web page, whose links pip would follow.
	kitPath = regexp.MustCompile(`^(kit\.json|wheels/[^/\\]+\.whl|jars/[^/\\]+\.jar|python/[^/\\]+\.(conda|tar\.bz2))$`)
)

// readSums returns the checksum that each of the kit's files must have, by its path in the kit.
func readSums(dir string) (map[string]string, error) {
	file := filepath.Join(dir, sumsFile)
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, plain.Cause(err))
	}
	sums, number := map[string]string{}, 0
	for line := range strings.Lines(string(text)) {
		number++
		m := sumLine.FindStringSubmatch(strings.TrimRight(line, "\r\n"))
		switch {
		case m == nil:
			return nil, fmt.Errorf("%s: line %d is damaged; copy the kit again", file, number)
		case !kitPath.MatchString(m[2]):
			return nil, fmt.Errorf("%s: line %d names %q, which cannot be part of a kit; copy the kit again", file, number, m[2])
		}
		sums[m[2]] = m[1]
	}
	if sums[manifestFile] == "" {
		return nil, fmt.Errorf("%s: it is damaged, and does not list %s; copy the kit again", file, manifestFile)
	}
	return sums, nil
}

// verify returns an error unless dir holds exactly the files in sums, and each is intact.
// The checks that read no file's content come first.
func verify(ctx context.Context, dir string, sums map[string]string) error {
	present, err := listFiles(dir)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if !slices.Contains(present, name) {
			return fmt.Errorf("%s: this file of the kit is missing; copy it again", filepath.Join(dir, name))
		}
	}
	for _, name := range present {
		if sums[name] == "" {
			return fmt.Errorf("%s: this file is not part of the kit, since %s does not list it; remove it, or copy the kit again", filepath.Join(dir, name), sumsFile)
		}
	}
	for _, name := range present {
		file := filepath.Join(dir, name)
		if sum, err := checksum(ctx, file); err != nil {
			return err
		} else if sum != sums[name] {
			return fmt.Errorf("%s: this file is damaged, since its checksum is not the one in %s; copy it again", file, sumsFile)
		}
	}
	return nil
}

// listFiles returns the paths of the files in dir that need a checksum.
func listFiles(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == draftFolder && entry.IsDir(): // A later download was killed, which leaves this kit whole.
			return fs.SkipDir
		case err != nil:
			return fmt.Errorf("%s: %w", filepath.Join(dir, name), plain.Cause(err))
		case !entry.IsDir() && name != sumsFile && !isFinderFile(name):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// isFinderFile reports whether a path is that of the metadata which macOS adds to the
// folders that it shows or copies.
func isFinderFile(name string) bool {
	folder, base := path.Split(name)
	described, isSidecar := strings.CutPrefix(base, "._")
	return base == ".DS_Store" || isSidecar && (folder == "" || kitPath.MatchString(folder+described))
}

// checksum returns a file's SHA-256 in hexadecimal.
func checksum(ctx context.Context, file string) (sum string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", file, plain.Cause(err))
		}
	}()
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() { // Opening a pipe would block.
		return "", errors.New("it is not a regular file")
	}
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })() // A wheel can have gigabytes, so Ctrl-C must not wait for its end.
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// writeSums writes the checksums of the files in dir, and returns their total size.
func writeSums(ctx context.Context, dir string) (size int64, err error) {
	names, err := listFiles(dir)
	if err != nil {
		return 0, err
	}
	var text []byte
	for _, name := range names {
		file := filepath.Join(dir, name)
		if !kitPath.MatchString(name) {
			return 0, fmt.Errorf("%s was downloaded, and cannot be part of a kit", name)
		}
		sum, err := checksum(ctx, file)
		if err != nil {
			return 0, err
		}
		if info, err := os.Stat(file); err == nil {
			size += info.Size()
		}
		text = fmt.Appendf(text, "%s  %s\n", sum, name)
	}
	return size, os.WriteFile(filepath.Join(dir, sumsFile), text, 0o666)
}

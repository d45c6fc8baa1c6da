//go:build unix

package conda

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

var placeholder = "/build/" + strings.Repeat("placehold_", 25)

// An entry is a file of a package, or a symbolic link if it has a link.
type entry struct{ name, content, link string }

// writePackage writes a .conda file in which "settings" and "program" hold the placeholder.
func writePackage(t *testing.T, more ...entry) string {
	paths := fmt.Sprintf(`{"paths": [{"_path": "lib/settings", "prefix_placeholder": %q, "file_mode": "text"},
		{"_path": "bin/program", "prefix_placeholder": %[1]q, "file_mode": "binary"}]}`, placeholder)
	var file bytes.Buffer
	outer := zip.NewWriter(&file)
	member, _ := outer.Create("pkg-thing.tar.zst")
	compressed, _ := zstd.NewWriter(member)
	w := tar.NewWriter(compressed)
	for _, e := range append([]entry{
		{name: "info/paths.json", content: paths},
		{name: "lib/settings", content: "prefix = '" + placeholder + "'"},
		{name: "bin/program", content: "code\x00" + placeholder + "/lib\x00more code"},
	}, more...) {
		header := &tar.Header{Name: e.name, Mode: 0o755, Size: int64(len(e.content)), Linkname: e.link}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := w.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(w, e.content)
	}
	path := filepath.Join(t.TempDir(), "thing.conda")
	if err := errors.Join(w.Close(), compressed.Close(), outer.Close(), os.WriteFile(path, file.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPrefixIsWrittenWhereItFits(t *testing.T) {
	file := writePackage(t, entry{name: "bin/alias", link: "program"})
	plain, quoted, long := t.TempDir(), filepath.Join(t.TempDir(), "o'brien"), filepath.Join(t.TempDir(), strings.Repeat("x", 250))
	for _, c := range []struct{ prefix, inText, inBinary string }{{plain, plain, plain}, {quoted, placeholder, quoted}, {long, long, placeholder}} {
		if err := Unpack(file, c.prefix); err != nil {
			t.Fatal(err)
		}
		padding := strings.Repeat("\x00", len(placeholder)-len(c.inBinary))
		for name, want := range map[string]string{
			"lib/settings": "prefix = '" + c.inText + "'",
			"bin/alias":    "code\x00" + c.inBinary + "/lib" + padding + "\x00more code",
		} {
			if got, err := os.ReadFile(filepath.Join(c.prefix, name)); string(got) != want {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
			}
		}
	}
}

func TestNothingIsWrittenOutsideThePrefix(t *testing.T) {
	for _, entries := range [][]entry{
		{{name: "../outside"}},
		{{name: "door", link: ".."}, {name: "door/outside"}},
	} {
		dir := t.TempDir()
		err := Unpack(writePackage(t, entries...), filepath.Join(dir, "prefix"))
		if _, missing := os.Lstat(filepath.Join(dir, "outside")); err == nil || missing == nil {
			t.Errorf("%v: Unpack gave %v, and looking for the file outside gave %v", entries, err, missing)
		}
	}
}

package kit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var manifest = Manifest{Target: Target{Arch: "amd64", Python: "3.12", Glibc: "2.28"}, Runners: []string{"python"}}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// startKit returns a draft in dir that has some files.
func startKit(t *testing.T, dir string, files ...string) *Draft {
	t.Helper()
	d, err := NewDraft(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		write(t, filepath.Join(d.Dir, name), "the content of "+name)
	}
	return d
}

func makeKit(t *testing.T, dir string, m Manifest, files ...string) {
	t.Helper()
	d := startKit(t, dir, files...)
	defer d.Close()
	if _, err := d.Finish(t.Context(), m); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), part) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, part)
	}
}

// wantWheel checks that dir is a kit with just one wheel.
func wantWheel(t *testing.T, dir, name string) {
	t.Helper()
	k, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := k.Files(Wheels); len(got) != 1 || got[0] != filepath.Join(dir, Wheels, name) {
		t.Errorf("got the wheels %q, want only %s", got, name)
	}
}

func TestEachFaultNamesItsFile(t *testing.T) {
	put := func(name, content string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { write(t, filepath.Join(dir, name), content) }
	}
	remove := func(name string) func(*testing.T, string) {
		return func(_ *testing.T, dir string) { os.RemoveAll(filepath.Join(dir, name)) }
	}
	edit := func(name string, change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			old, _ := os.ReadFile(filepath.Join(dir, name))
			write(t, filepath.Join(dir, name), string(change(old)))
		}
	}
	list := func(path string) func(*testing.T, string) {
		return edit(sumsFile, func(old []byte) []byte { return append(old, strings.Repeat("0", 64)+"  "+path+"\n"...) })
	}
	for name, c := range map[string]struct {
		spoil func(t *testing.T, dir string)
		want  string
	}{
		"one bit flipped":      {edit("wheels/a.whl", func(old []byte) []byte { old[3] ^= 1; return old }), "wheels/a.whl: this file is damaged"},
		"an empty file":        {put("jars/b.jar", ""), "jars/b.jar: this file is damaged"},
		"an edited manifest":   {edit(manifestFile, func(old []byte) []byte { return bytes.Replace(old, []byte("amd64"), []byte("arm64"), 1) }), "kit.json: this file is damaged"},
		"a missing file":       {remove("wheels/a.whl"), "wheels/a.whl: this file of the kit is missing"},
		"a missing folder":     {remove("jars"), "jars/b.jar: this file of the kit is missing"},
		"an extra wheel":       {put("wheels/c.whl", ""), "wheels/c.whl: this file is not part of the kit"},
		"a hidden web page":    {put("wheels/._index.html", ""), "wheels/._index.html: this file is not part of the kit"},
		"no checksums":         {remove(sumsFile), "SHA256SUMS: this file is missing"},
		"empty checksums":      {put(sumsFile, ""), "SHA256SUMS: it is damaged"},
		"checksums cut short":  {edit(sumsFile, func(old []byte) []byte { return old[:100] }), "SHA256SUMS: line 2 is damaged"},
		"a path that goes up":  {list("wheels/../../c.whl"), `line 4 names "wheels/../../c.whl"`},
		"an absolute path":     {list("/wheels/c.whl"), `line 4 names "/wheels/c.whl"`},
		"no folder whatsoever": {remove("."), "a kit is the folder that"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			makeKit(t, dir, manifest, "wheels/a.whl", "jars/b.jar")
			wantWheel(t, dir, "a.whl")
			c.spoil(t, dir)
			_, err := Open(t.Context(), dir)
			wantError(t, err, c.want)
		})
	}
}

func TestKitCopiedByAMacIsWhole(t *testing.T) {
	dir := t.TempDir()
	makeKit(t, dir, manifest, "wheels/a.whl")
	for _, name := range []string{".DS_Store", "._wheels", "wheels/._a.whl"} {
		write(t, filepath.Join(dir, name), "metadata")
	}
	wantWheel(t, dir, "a.whl")
}

func TestManifestIsChecked(t *testing.T) {
	dir, odd := t.TempDir(), manifest
	odd.Python = "3.12; reboot"
	makeKit(t, dir, odd)
	_, err := Open(t.Context(), dir)
	wantError(t, err, "kit.json: the version of Python must be like")

	write(t, filepath.Join(dir, manifestFile), `{"format": 2}`)
	if _, err := writeSums(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	_, err = Open(t.Context(), dir)
	wantError(t, err, "the kit has format 2")
}

func TestUnfinishedDownloadIsNoKit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "kit")
	startKit(t, dir, "wheels/a.whl").Close()
	if _, err := os.Stat(dir); err == nil {
		t.Error("a download that failed left its folder")
	}

	killed := startKit(t, dir, "wheels/a.whl")
	_, err := NewDraft(dir)
	wantError(t, err, "another tracegap is downloading")
	_ = killed.lock.Unlock() // The system does no more than that for a process that is killed.
	_, err = Open(t.Context(), dir)
	wantError(t, err, "did not finish")

	makeKit(t, dir, manifest, "wheels/b.whl")
	wantWheel(t, dir, "b.whl")
}

func TestKitIsReplacedOnlyByAWholeOne(t *testing.T) {
	dir := t.TempDir()
	makeKit(t, dir, manifest, "wheels/old.whl", "jars/old.jar")
	failing := startKit(t, dir, "wheels/new.whl")
	wantWheel(t, dir, "old.whl")
	failing.Close()
	wantWheel(t, dir, "old.whl")

	makeKit(t, dir, manifest, "wheels/new.whl")
	wantWheel(t, dir, "new.whl")
}

func TestUsersFolderIsNotOverwritten(t *testing.T) {
	for _, name := range []string{"notes.txt", "wheels/mine.whl"} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, name), "mine")
		_, err := NewDraft(dir)
		wantError(t, err, "name a new or empty folder")
	}
}

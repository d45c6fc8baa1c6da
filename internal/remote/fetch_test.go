package remote

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mockHost returns a host whose agent offers the given bundles. Each holds "new". In the
// middle of the one named cutAt, it hangs up.
func mockHost(t *testing.T, cutAt string, bundles ...string) *Host {
	near, far := linkPair(t, unchanged)
	go func() {
		for {
			select {
			case <-far.lost:
				return
			case m := <-far.received:
				var b bundleName
				if m.kind == kindFind {
					_ = far.send(t.Context(), kindReply, keptRun{ID: newRunID(), Bundles: bundles})
				} else if _ = m.decode(&b); b.Name != cutAt {
					_ = far.sendFile(t.Context(), strings.NewReader("new"))
				} else {
					_ = far.sendBytes(t.Context(), kindChunk, []byte("ne"))
					near.close()
				}
			}
		}
	}()
	h := NewHost("mock", "test", io.Discard, io.Discard)
	h.conn = &connection{link: near}
	return h
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o777)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.40q (%v), want %.40q", path, got, err, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestFetchWritesOnlyBundlesInItsFolder(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "out")
	for _, name := range []string{"../x.tgap", filepath.Join(root, "x.tgap"), "sub/x.tgap", `..\x.tgap`, "C:x.tgap", ".profile", "x.sh", "x.tgap\n", ""} {
		_, err := mockHost(t, "none", "1-go.tgap", name).Fetch(t.Context(), "", dir)
		wantError(t, err, "not the name of a bundle")
	}
	if written, _ := os.ReadDir(root); len(written) > 0 {
		t.Fatalf("refused fetches wrote %v", written)
	}

	if _, err := mockHost(t, "none", "1-go.tgap").Fetch(t.Context(), "", dir); err != nil {
		t.Fatal(err)
	}
	wantFile(t, filepath.Join(dir, "1-go.tgap"), "new")

	outside := writeFile(t, filepath.Join(root, "outside"), "old")
	if err := os.Symlink(outside, filepath.Join(dir, "link.tgap")); err != nil {
		t.Skip(err)
	}
	_, err := mockHost(t, "none", "link.tgap").Fetch(t.Context(), "", dir)
	wantError(t, err, "not a plain file")
	wantFile(t, outside, "old")
}

func TestCutDownloadLeavesTheOldBundles(t *testing.T) {
	dir := t.TempDir()
	first, second := writeFile(t, filepath.Join(dir, "1-a.tgap"), "old"), writeFile(t, filepath.Join(dir, "2-b.tgap"), "old")
	err := mockHost(t, "2-b.tgap").bringHome(t.Context(), "20270131-093000-k3xq", []download{{"1-a.tgap", first}, {"2-b.tgap", second}})
	wantError(t, err, "tracegap fetch --host mock 20270131-093000-k3xq")
	wantFile(t, first, "old")
	wantFile(t, second, "old")
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
}

package pages

import (
	"bytes"
	"os"
	"testing"
)

func TestReleaseDropsOnlyPagesInsideTheSlice(t *testing.T) {
	const from, to = 1001, 1<<20 - 77
	all := bytes.Repeat([]byte{1}, 1<<20)
	Release(all[from:to])
	if bytes.IndexByte(all[:from], 0) >= 0 || bytes.IndexByte(all[to:], 0) >= 0 {
		t.Error("bytes outside the slice were cleared")
	}
	if dropped := bytes.Count(all, []byte{0}); dropped < to-from-2*os.Getpagesize() {
		t.Errorf("only %d of %d bytes were dropped", dropped, to-from)
	}
}

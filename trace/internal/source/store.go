package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/plain"
)

// maxInMemory is the size from which a stream is copied to a temporary file rather than
// to memory.
const maxInMemory = 16 << 20

// Stored gives random access to a Source's content, for a format that cannot be read
// from front to back. It uses the input file itself if possible, and otherwise a copy.
type Stored struct {
	Size int64
	Path string // where the content can be opened by name, or "" if nowhere

	src     *Source
	content io.ReaderAt
	isInput bool // whether content is the input file rather than a copy
	close   func()
}

// Store makes all of s available for random access. Nothing may have been read from s
// yet. The caller must close the result.
func (s *Source) Store() (*Stored, error) {
	if s.plainFile != nil {
		stored := &Stored{Size: s.plainFile.size, Path: s.plainFile.path(), src: s, content: s.plainFile.file, isInput: true, close: func() {}}
		return stored, s.budget.Check(limit.Size, stored.Size)
	}
	head, err := io.ReadAll(io.LimitReader(s, maxInMemory))
	if err != nil {
		return nil, err
	}
	if len(head) < maxInMemory {
		return &Stored{Size: int64(len(head)), src: s, content: bytes.NewReader(head), close: func() {}}, nil
	}
	return s.spool(io.MultiReader(bytes.NewReader(head), s))
}

// Rereader returns a function that gives the content again from its start, without disturbing
// s and without charging the budget. It returns nil unless the content is a plain file.
func (s *Source) Rereader() func() io.Reader {
	if s.plainFile == nil {
		return nil
	}
	return func() io.Reader {
		return budgetReader{s.ctx, io.NewSectionReader(s.plainFile.file, 0, math.MaxInt64), nil}
	}
}

// spool copies r to a temporary file. It unlinks the file at once
// where the system allows, so nothing is left behind even if the process is killed.
func (s *Source) spool(r io.Reader) (*Stored, error) {
	failed := func(err error) error {
		return fmt.Errorf("cannot make a temporary copy in %s: %w", os.TempDir(), plain.Cause(err))
	}
	f, err := os.CreateTemp("", "tracegap-*")
	if err != nil {
		return nil, failed(err)
	}
	stored := &Stored{src: s, content: f}
	remove := func() { _ = os.Remove(f.Name()) }
	// Windows cannot unlink an open file. A read from r may block for ever, so cancellation
	// tries again without waiting for it.
	stop := context.AfterFunc(s.ctx, remove)
	stored.close = func() {
		stop()
		_ = f.Close()
		remove()
	}
	remove()
	if stored.Size, err = io.Copy(f, r); err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == f.Name() {
			err = failed(err)
		}
		stored.Close()
		return nil, err
	}
	return stored, nil
}

// ReadAt implements io.ReaderAt. It fails once the Source's context is done.
func (s *Stored) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.content.ReadAt(p, offset)
	s.Advance(int64(n))
	if err := s.src.ctx.Err(); err != nil {
		return 0, err
	}
	return n, err
}

// Advance records that about n bytes were read. A caller that opens Path itself uses it
// to report its progress.
func (s *Stored) Advance(n int64) {
	if s.isInput {
		s.src.plainFile.advance(n)
	}
}

// Close removes the copy, if there is one.
func (s *Stored) Close() { s.close() }

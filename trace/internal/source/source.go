// Package source gives readers the plain content of a trace. It removes gzip, zstd, xz and
// bzip2 compression, and converts text with a byte order mark to plain UTF-8. It also charges
// what is read to the input's budget, and provides random access for the formats that
// need it.
package source

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/plain"
)

const (
	// prefixSize is how many bytes are available for recognising a format.
	prefixSize = 64 << 10

	// maxLayers bounds the layers of an input, counting the content itself. More than
	// one compression is allowed because a browser may compress a .gz again.
	maxLayers = 4

	// zstdWindow is the largest window that the zstd command accepts by default.
	zstdWindow = 128 << 20
)

// A Source reads the decompressed content of a trace.
type Source struct {
	io.Reader
	Prefix []byte // the first bytes that Reader will give; never empty

	ctx         context.Context
	budget      *limit.Budget
	hasChecksum bool   // whether the content is compressed, or comes out of an archive
	plainFile   *Input // the input, if it is a regular file that needs no decoding; otherwise nil
}

// compressions lists the formats of compression, which are recognised by their first
// bytes.
var compressions = []struct {
	name, magic string
	open        func(io.Reader, *limit.Budget) (io.Reader, error)
}{
	{"gzip", "\x1f\x8b", func(r io.Reader, _ *limit.Budget) (io.Reader, error) { return gzip.NewReader(r) }},
	{"zstd", "\x28\xb5\x2f\xfd", openZstd},
	{"zstd", "\x50\x2a\x4d\x18", openZstd}, // pzstd begins with a skippable frame.
	{"xz", "\xfd7zXZ\x00", openXZ},
	{"bzip2", "BZh", func(r io.Reader, _ *limit.Budget) (io.Reader, error) { return bzip2.NewReader(r), nil }},
}

// openZstd returns a decoder that starts no goroutines, and so need not be closed.
func openZstd(r io.Reader, budget *limit.Budget) (io.Reader, error) {
	window := uint64(min(max(zstdWindow, budget.Max(limit.Event)), 1<<40))
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(window))
}

// openXZ returns a decoder whose dictionary has the same bound as zstd's window.
func openXZ(r io.Reader, budget *limit.Budget) (io.Reader, error) {
	dictionary := min(max(zstdWindow, budget.Max(limit.Event)), math.MaxInt32)
	// The decoder asks for one byte at a time.
	return xz.ReaderConfig{DictCap: int(dictionary)}.NewReader(bufio.NewReader(r))
}

var byteOrderMarks = []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}

// ErrEmpty is returned for input with no content.
var ErrEmpty = errors.New("the file is empty")

// Open removes the compression and encoding around r. The bytes of every layer are
// charged to budget, and reading fails with ctx's error once ctx is done.
//
// If compressed data is truncated, the Source gives what it can, and then an error that
// wraps io.ErrUnexpectedEOF.
func Open(ctx context.Context, r io.Reader, budget *limit.Budget) (*Source, error) {
	for range maxLayers {
		in, isInput := r.(*Input)
		src, err := peek(budgetReader{ctx, r, budget})
		if err != nil {
			return nil, err
		}
		inner, err := decompress(src, budget)
		if err != nil {
			return nil, err
		}
		if inner != nil {
			r = inner
			continue
		}
		if slices.ContainsFunc(byteOrderMarks, src.begins) {
			if src, err = peek(transform.NewReader(src, unicode.BOMOverride(transform.Nop))); err != nil {
				return nil, err
			}
		} else if isInput && in.file != nil {
			src.plainFile = in
		}
		src.ctx, src.budget, src.hasChecksum = ctx, budget, !isInput
		return src, nil
	}
	return nil, fmt.Errorf("compressed %d times over, or more", maxLayers)
}

func (s *Source) begins(magic string) bool { return bytes.HasPrefix(s.Prefix, []byte(magic)) }

// Damage reads the rest of compressed content, and returns the error if that proves to be damaged.
// Damaged data may decompress to nonsense long before its checksum fails, so a caller that has
// met nonsense asks this before it blames the content.
func (s *Source) Damage() error {
	if !s.hasChecksum {
		return nil
	}
	_, err := io.Copy(io.Discard, s.Reader)
	if _, overLimit := errors.AsType[*limit.Error](err); overLimit || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// Extend reads ahead until the Prefix is size bytes long, or is the whole content. It
// reports whether the Prefix grew. Nothing may have been read from s yet.
func (s *Source) Extend(size int64) (grew bool, err error) {
	prefix, err := io.ReadAll(io.LimitReader(s.Reader, size))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) { // A later read reports a cut again.
		return false, plain.Cause(err)
	}
	if grew = len(prefix) > len(s.Prefix); grew {
		s.Prefix = prefix
	}
	s.Reader = io.MultiReader(bytes.NewReader(prefix), s.Reader)
	return grew, nil
}

// Part returns a Source of r, which gives a part of the content of s.
func (s *Source) Part(r io.Reader) (*Source, error) {
	part, err := peek(r)
	if err == nil {
		part.ctx, part.budget = s.ctx, s.budget
	}
	return part, err
}

// decompress returns a reader of the data that is compressed in src, or nil if src is
// not compressed.
func decompress(src *Source, budget *limit.Budget) (io.Reader, error) {
	for _, c := range compressions {
		if src.begins(c.magic) {
			z, err := c.open(src, budget)
			if err != nil {
				return nil, decompressError(c.name, err)
			}
			return &decompressor{name: c.name, r: z}, nil
		}
	}
	return nil, nil
}

// peek returns a Source for r with its Prefix filled in.
func peek(r io.Reader) (*Source, error) {
	buffered := bufio.NewReaderSize(r, prefixSize)
	prefix, err := buffered.Peek(prefixSize)
	readable := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) && len(prefix) > 0
	if err != nil && !readable {
		return nil, plain.Cause(err)
	}
	if len(prefix) == 0 {
		return nil, ErrEmpty
	}
	return &Source{Reader: buffered, Prefix: bytes.Clone(prefix)}, nil
}

// A decompressor reads one layer of compression, and rewords its errors for the user.
type decompressor struct {
	name string
	r    io.Reader
	err  error // returned by every later Read, so that truncation never looks like a clean end
}

func (l *decompressor) Read(p []byte) (int, error) {
	if l.err != nil {
		return 0, l.err
	}
	n, err := l.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = decompressError(l.name, err)
	}
	l.err = err
	return n, err
}

// decompressError rewords an error from the named format of compression.
func decompressError(name string, err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errors.New("the zstd data is damaged, or needs too large a window; if it was made with --long, allow that with --max event=2GiB")
	}
	if _, ok := errors.AsType[*lzma.ErrDictSize](err); ok {
		return errors.New("the xz data is damaged, or needs too large a dictionary; allow that with --max event=2GiB")
	}
	return limit.ErrorOr(err, fmt.Errorf("the %s data is cut short or damaged: %w", name, err))
}

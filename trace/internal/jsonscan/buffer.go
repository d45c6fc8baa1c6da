package jsonscan

import (
	"bytes"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"
)

// bufferAhead is how many blocks a Buffer compresses, or parses again, at once.
const bufferAhead = 4

// A Buffer is the History of input that cannot be read twice. It keeps the records' text
// compressed, since it may have to hold a whole document, and parses it on each reading.
// Both happen on goroutines that end by themselves, so there is nothing to close.
type Buffer struct {
	schema *Schema
	count  int
	full   []*storedBlock
	recent []byte // the text after those blocks; a comma follows each record
}

// A storedBlock is the text of some whole records.
type storedBlock struct {
	compressed []byte
	ready      sync.WaitGroup
	// A later block reuses this memory.
	text, scratch []byte
}

// NewBuffer returns an empty Buffer whose records are read by the given schema.
func NewBuffer(schema *Schema) *Buffer { return &Buffer{schema: schema} }

// All Buffers share one encoder and one decoder. Creating them fails only on invalid options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(blockSize))
		return z
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		z, _ := zstd.NewReader(nil)
		return z
	})
)

// Add appends a copy of r.
func (b *Buffer) Add(r *Record) {
	b.count++
	if b.recent = append(append(b.recent, r.Raw()...), ','); len(b.recent) < blockSize {
		return
	}
	stored := &storedBlock{text: b.recent}
	if b.recent = nil; len(b.full) >= bufferAhead {
		earlier := b.full[len(b.full)-bufferAhead]
		earlier.ready.Wait()
		b.recent, stored.scratch = earlier.text[:0], earlier.scratch
		earlier.text, earlier.scratch = nil, nil
	}
	stored.ready.Go(func() {
		stored.scratch = encoder().EncodeAll(stored.text, stored.scratch[:0])
		stored.compressed = bytes.Clone(stored.scratch)
	})
	b.full = append(b.full, stored)
}

// Len returns the number of records.
func (b *Buffer) Len() int { return b.count }

// Err returns nil, since a Buffer cannot fail.
func (*Buffer) Err() error { return nil }

// Records yields the records in the order in which they were added.
func (b *Buffer) Records(yield func(*Record) bool) {
	var blocks [bufferAhead]block
	// Clearing the text exposes a caller that fails to clone a string, even on small inputs.
	defer func() {
		for i := range blocks {
			blocks[i].parsed.Wait()
			clear(blocks[i].buf)
		}
	}()
	var r Record
	for i, begun := 0, 0; i <= len(b.full); i++ {
		for ; begun <= len(b.full) && begun < i+bufferAhead; begun++ {
			n, into := begun, &blocks[begun%bufferAhead]
			into.parsed.Go(func() { b.parseAgain(n, into) })
		}
		current := &blocks[i%bufferAhead]
		current.parsed.Wait()
		for k := range current.elements {
			if r.set(&current.parser, &current.elements[k]); !yield(&r) {
				return
			}
		}
	}
}

// parseAgain parses the full block with the index n or, after the last of those, the recent text.
func (b *Buffer) parseAgain(n int, into *block) {
	if n == len(b.full) {
		into.buf = append(into.buf[:0], b.recent...)
	} else {
		b.full[n].ready.Wait()
		into.buf, _ = decoder().DecodeAll(b.full[n].compressed, into.buf[:0]) // Add compressed it, so it is valid.
	}
	into.schema, into.maxDepth, into.text = b.schema, maxRecursion, unsafe.String(unsafe.SliceData(into.buf), len(into.buf))
	into.elements, into.members = into.elements[:0], into.members[:0]
	for i := 0; i < len(into.text); i++ {
		into.elements = append(into.elements, element{})
		i = into.element(i, &into.elements[len(into.elements)-1])
	}
}

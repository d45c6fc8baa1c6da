package chrome

import (
	"bytes"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"
)

// A backlog holds events while their producer is unknown, which for a generic
// trace is to its end. It compresses their text, and parses it again when asked.
type backlog struct {
	count   int
	packed  [][]byte
	scratch []byte
	recent  []byte // events, each followed by a comma
}

// Their options are sound, so neither can fail to be made.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(blockSize))
		return z
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		z, _ := zstd.NewReader(nil)
		return z
	})
)

func (b *backlog) add(e *Event) {
	b.count++
	if b.recent = append(append(b.recent, e.Raw...), ','); len(b.recent) >= blockSize {
		b.scratch = packer().EncodeAll(b.recent, b.scratch[:0])
		b.packed = append(b.packed, bytes.Clone(b.scratch))
		b.recent = b.recent[:0]
	}
}

// events yields the events in order.
func (b *backlog) events(yield func(*Event) bool) {
	var (
		e  Event
		el element
		p  = parser{maxDepth: deepest}
		ts = threads{all: map[[2]string]*thread{}}
	)
	replay := func(text []byte) bool {
		p.text = unsafe.String(unsafe.SliceData(text), len(text))
		for i := 0; i < len(text); i++ {
			p.members = p.members[:0]
			i = p.element(i, &el)
			if e.set(&p, &el, &ts); !yield(&e) {
				return false
			}
		}
		return true
	}
	var text []byte
	defer func() { clear(text) }() // so that a string wrongly kept shows on small files too
	for _, packed := range b.packed {
		text, _ = unpacker().DecodeAll(packed, text[:0]) // it is our own
		if !replay(text) {
			return
		}
	}
	text = append(text[:0], b.recent...)
	replay(text)
}

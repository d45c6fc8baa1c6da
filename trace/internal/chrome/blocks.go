package chrome

import (
	"io"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

const (
	// blockSize leaves a block and its elements in a core's cache.
	blockSize = 256 << 10
	// maxAhead is the most blocks in flight. One consumer cannot keep up with more.
	maxAhead = 16
)

// A block is a stretch of the input, with the objects that lie wholly inside it.
//
// Where an event begins is only known once all before it is read, so a block is
// parsed on a guess. That is safe: the scanner uses an element only on finding
// that an event begins at its very byte, and else parses the event itself.
type block struct {
	parser
	buf      []byte // the memory of text, which is used again for a later block
	elements []element
	parsed   sync.WaitGroup
}

func (b *block) parse() {
	b.elements, b.members = b.elements[:0], b.members[:0]
	for i := guessEvent(b.text, 0); i < len(b.text); {
		b.elements = append(b.elements, element{})
		end := b.element(i, &b.elements[len(b.elements)-1])
		if end < 0 {
			b.elements = b.elements[:len(b.elements)-1]
			i = guessEvent(b.text, max(^end, i+1))
		} else if i = next(b.text, end, ']'); i < 0 || b.text[i] != '{' {
			i = guessEvent(b.text, end)
		}
	}
}

// guessEvent returns the first index from i where an object follows another in
// an array, or the length of text.
func guessEvent(text string, i int) int {
	for {
		n := strings.IndexByte(text[i:], '}')
		if n < 0 {
			return len(text)
		}
		i += n + 1
		if at := next(text, i, ']'); at >= 0 && text[at] == '{' {
			return at
		}
	}
}

// A blockReader reads ahead, and parses each block on a goroutine of its own.
// Those end by themselves, so there is nothing to close.
type blockReader struct {
	r              io.Reader
	size, maxDepth int

	queue []*block // the first is the scanner's
	err   error    // what comes after the queue
}

// next returns the next block, which is not empty. The last one's text is overwritten.
func (br *blockReader) next() (*block, error) {
	var spare *block
	if len(br.queue) > 0 {
		spare, br.queue = br.queue[0], br.queue[1:]
		if br.err != nil {
			clear(spare.buf[:len(spare.text)]) // so that a string wrongly kept shows on small files too
		}
	}
	for ahead := min(5*runtime.GOMAXPROCS(0), maxAhead); br.err == nil && len(br.queue) < ahead; spare = nil {
		b := spare
		if b == nil {
			b = &block{buf: make([]byte, br.size), parser: parser{maxDepth: br.maxDepth}}
		}
		n := 0
		for n < len(b.buf) && br.err == nil { // io.ReadFull would hide which end it met
			var read int
			read, br.err = br.r.Read(b.buf[n:])
			n += read
		}
		if n > 0 {
			b.text = unsafe.String(&b.buf[0], n)
			b.parsed.Go(b.parse)
			br.queue = append(br.queue, b)
		}
	}
	if len(br.queue) == 0 {
		return nil, br.err
	}
	br.queue[0].parsed.Wait()
	return br.queue[0], nil
}

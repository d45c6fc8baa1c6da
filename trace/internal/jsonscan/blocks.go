package jsonscan

import (
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tracegap/tracegap/internal/pages"
)

const (
	// blockSize is small enough for a block and its elements to stay in a core's cache.
	blockSize = 256 << 10
	// maxAhead is the most blocks that are read ahead. More would not help, because a
	// single goroutine consumes them.
	maxAhead = 16
	// usualRecordSize is how many bytes most records have at least.
	usualRecordSize = 128
)

// A block is a stretch of the input, with the records that lie wholly inside it.
//
// Blocks are parsed in parallel, but where a record begins is known for certain only
// when everything before it has been read. So a block is parsed speculatively, from
// places that look like the start of a record. A wrong guess does no harm: the scanner
// uses an element only if it arrives at that element's first byte, and otherwise parses
// the record itself.
type block struct {
	parser
	buf      []byte // the memory behind parser.text, which a later block reuses
	elements []element
	err      error // the error that ended the reading, in this block or an earlier one
	parsed   sync.WaitGroup
}

// parse fills b.elements. After anything that is not a valid record, it guesses again.
func (b *block) parse() {
	b.elements, b.members = b.elements[:0], b.members[:0]
	b.forgetStaleOpenings()
	for i := guessRecord(b.text, 0); i < len(b.text); {
		b.elements = append(b.elements, element{})
		end := b.element(i, &b.elements[len(b.elements)-1])
		if end < 0 {
			b.elements = b.elements[:len(b.elements)-1]
			i = guessRecord(b.text, max(^end, i+1))
		} else if i = nextItem(b.text, end, ']'); i < 0 || b.text[i] != '{' {
			i = guessRecord(b.text, end)
		} else {
			b.elements[len(b.elements)-1].next = int32(i)
		}
	}
}

// guessRecord returns the first index from i on where an object seems to follow another
// in an array, as in `}, {`. It returns len(text) if there is none.
func guessRecord(text string, i int) int {
	for {
		n := strings.IndexByte(text[i:], '}')
		if n < 0 {
			return len(text)
		}
		i += n + 1
		if at := nextItem(text, i, ']'); at >= 0 && text[at] == '{' {
			return at
		}
	}
}

// A blockReader reads ahead. Each block is read and parsed by one goroutine, so that its
// text is still in the cache when it is parsed. The goroutines read in turn.
type blockReader struct {
	r        io.Reader
	size     int
	schema   *Schema
	maxDepth int

	queue   []*block    // the scanner's current block, and then those read ahead
	unread  chan *block // the blocks of queue that no goroutine has begun to read
	stopped atomic.Bool

	reading sync.Mutex // guards r and err
	err     error
}

// next returns the next block, parsed and never empty. It reuses the memory of the block
// that it returned before.
func (br *blockReader) next() (*block, error) {
	if len(br.queue) == 0 {
		br.unread = make(chan *block, maxAhead)
		br.readAhead(nil)
	} else if done := br.queue[0]; done.err != nil {
		// This exposes a caller that fails to clone a string, even on small inputs.
		clear(done.buf[:len(done.text)])
		return nil, done.err
	} else {
		br.queue = br.queue[1:]
		br.readAhead(done)
	}
	b := br.queue[0]
	if b.parsed.Wait(); b.text == "" {
		return nil, b.err
	}
	// The queue grows only once the input has filled a block, so that a small one takes little memory.
	for b.err == nil && len(br.queue) < min(2*runtime.GOMAXPROCS(0), maxAhead) {
		br.readAhead(nil)
	}
	return b, nil
}

// readAhead adds a block to the queue, and has it read and parsed. It makes one if b is nil.
func (br *blockReader) readAhead(b *block) {
	if b == nil {
		b = &block{parser: parser{schema: br.schema, maxDepth: br.maxDepth}}
	}
	br.queue = append(br.queue, b)
	b.parsed.Add(1)
	br.unread <- b
	// Goroutines start in any order, so this one may read an earlier block than b. If it were
	// bound to b, it would often have to wait for another to start.
	go func() {
		oldest := br.readOldest()
		oldest.parse()
		oldest.parsed.Done()
	}()
}

// readOldest fills the first block that is unread, and returns it.
func (br *blockReader) readOldest() *block {
	br.reading.Lock()
	defer br.reading.Unlock()
	b, n := <-br.unread, 0
	// io.ReadFull would hide whether the reader itself returned io.EOF or
	// io.ErrUnexpectedEOF.
	for n < br.size && br.err == nil && !br.stopped.Load() {
		if b.buf == nil {
			b.buf, b.elements = make([]byte, br.size), make([]element, 0, br.size/usualRecordSize)
		}
		var read int
		read, br.err = br.r.Read(b.buf[n:])
		n += read
	}
	b.text, b.err = unsafe.String(unsafe.SliceData(b.buf), n), br.err
	return b
}

// stop ends the reading ahead, and gives up the blocks' memory. It returns once nothing uses the reader.
func (br *blockReader) stop() {
	br.stopped.Store(true)
	for _, b := range br.queue {
		b.parsed.Wait()
		pages.Release(b.buf)
		pages.Release(b.elements[:cap(b.elements)])
	}
}

package chrome

import (
	"encoding/binary"
	"unsafe"

	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// A Memo keeps what a reader works out from an event's category, its name and some of its
// arguments. The events of every step repeat those, so they can share the work and the result.
type Memo[T any] struct {
	// Args are the keys of all the arguments that the result depends on.
	Args []string

	known repeat.Map[string, T]
	key   []byte // scratch space for a key of known
}

// Of returns the result for e. It calls describe only if no earlier event was like e.
func (m *Memo[T]) Of(e *Event, describe func(*Event) T) T {
	m.key = appendText(appendText(m.key[:0], e.Category), e.Name)
	for _, arg := range m.Args {
		m.key = appendText(m.key, e.Arg(arg))
	}
	result, ok := m.known.Get(unsafe.String(&m.key[0], len(m.key)))
	if !ok {
		result = describe(e)
		m.known.Put(string(m.key), result)
	}
	return result
}

// appendText appends text after its length, so that different lists never give the same bytes.
func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

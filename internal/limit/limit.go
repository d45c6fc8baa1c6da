// Package limit bounds what one input may make tracegap read and hold.
// docs/limits.md lists the limits.
package limit

import (
	"fmt"
	"sync/atomic"
)

// A Kind is one thing that is limited.
type Kind uint8

// The kinds.
const (
	Size    Kind = iota // bytes, once decompressed
	Event               // bytes of one event, line or other value
	Depth               // levels of nesting
	Entries             // files in a zip or folder
	Spans               // events
	NumKinds
)

var kinds = [NumKinds]struct {
	name, excess string
	standard     int64
}{
	Size:    {"size", "it holds over %d bytes", 32 << 30},
	Event:   {"event", "one event or value is over %d bytes long", 64 << 20},
	Depth:   {"depth", "it is nested over %d deep", 1000},
	Entries: {"entries", "it holds over %d files", 100_000},
	Spans:   {"spans", "it holds over %d events", 100_000_000},
}

func (k Kind) String() string { return kinds[k].name }

// A Budget holds the limits of one input, and what it has used of them. The
// zero value has the standard limits. It is safe for concurrent use.
type Budget struct {
	Raised [NumKinds]int64 // zero keeps the standard limit
	used   [NumKinds]atomic.Int64
}

// Max returns the limit on k. A nil Budget has the standard ones.
func (b *Budget) Max(k Kind) int64 {
	if b != nil && b.Raised[k] > 0 {
		return b.Raised[k]
	}
	return kinds[k].standard
}

// Check returns an *Error if n is past the limit on k.
func (b *Budget) Check(k Kind, n int64) error {
	if n > b.Max(k) {
		return &Error{k, b.Max(k)}
	}
	return nil
}

// Spend adds n to the input's total of k, and checks that.
func (b *Budget) Spend(k Kind, n int64) error {
	if b != nil {
		n = b.used[k].Add(n)
	}
	return b.Check(k, n)
}

// An Error refuses input that is past a limit.
type Error struct {
	Kind Kind
	Max  int64
}

func (e *Error) Error() string {
	return fmt.Sprintf(kinds[e.Kind].excess+"; if that is right, raise the limit with --max %s=N", e.Max, e.Kind)
}

// Package limit bounds the time and memory that one input can take, so that a damaged
// file or a decompression bomb is refused with a clear error.
//
// Each input has one [Budget], which its readers charge for what they read and keep.
// docs/limits.md lists the limits for users.
package limit

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// A Kind is a quantity that has a limit.
type Kind uint8

// These are the quantities that have limits.
const (
	Size    Kind = iota // bytes of the input, after decompression
	Event               // bytes of one event, line or other value
	Depth               // levels of nesting
	Entries             // files in a zip or folder
	Spans               // events, rows or lines
	Ratio               // bytes unpacked for each byte that was read of the stored input
	NumKinds
)

// kinds gives each Kind its name, the message for exceeding it, and its standard limit.
var kinds = [NumKinds]struct {
	name, message string
	standard      int64
}{
	Size:    {"size", "it holds over %d bytes", 32 << 30},
	Event:   {"event", "one event or value is over %d bytes long", 64 << 20},
	Depth:   {"depth", "it is nested over %d deep", 1000},
	Entries: {"entries", "it holds over %d files", 100_000},
	Spans:   {"spans", "it holds over %d events", 100_000_000},
	Ratio:   {"ratio", "it unpacks to over %d times its size", 500},
}

// String returns the name by which the user sets the limit.
func (k Kind) String() string { return kinds[k].name }

const (
	// ItemBytes is how many bytes an event, or another item that stays in memory, adds
	// to the Ratio. An item takes about this much memory even if it takes only two bytes
	// of the file.
	ItemBytes = 100

	// freeBytes is how much any input may unpack to before the Ratio applies.
	freeBytes = 32 << 20
)

// A Budget holds the limits of one input, and what it has used of them. The
// zero value has the standard limits. It is safe for concurrent use.
type Budget struct {
	Raised [NumKinds]int64 // zero keeps the standard limit

	used [NumKinds]atomic.Int64 // the totals so far; for Ratio, the bytes unpacked
	read atomic.Int64           // the bytes read of the stored input
}

// Max returns the limit on k. A nil Budget has the standard limits.
func (b *Budget) Max(k Kind) int64 {
	if b != nil && b.Raised[k] > 0 {
		return b.Raised[k]
	}
	return kinds[k].standard
}

// Check returns an *Error if n exceeds the limit on k. It adds nothing to the totals.
func (b *Budget) Check(k Kind, n int64) error {
	if n > b.Max(k) {
		return &Error{k, b.Max(k)}
	}
	return nil
}

// Spend adds n to the input's total of k, and returns an *Error if the total exceeds the
// limit. Size and Spans also count towards the Ratio. A nil Budget keeps no totals, and
// checks n alone.
func (b *Budget) Spend(k Kind, n int64) error {
	if b == nil {
		return b.Check(k, n)
	}
	switch err := b.Check(k, b.used[k].Add(n)); {
	case err != nil:
		return err
	case k == Size:
		return b.SpendUnpacked(n)
	case k == Spans:
		return b.SpendUnpacked(n * ItemBytes)
	}
	return nil
}

// A Tally charges events to a Budget some at a time, which is much cheaper than one by one.
type Tally struct {
	Budget  *Budget
	pending int64
}

// tallyBatch is how many events may be read beyond a limit before it is noticed.
const tallyBatch = 256

// Add counts one event. The caller must call Flush after the last.
func (t *Tally) Add() error {
	if t.pending++; t.pending < tallyBatch {
		return nil
	}
	return t.Flush()
}

// Flush charges the events that have not been charged yet.
func (t *Tally) Flush() error {
	n := t.pending
	t.pending = 0
	return t.Budget.Spend(Spans, n)
}

// CountRead records that n more bytes of the stored input were read. Under the limit on the
// Ratio, that allows more to be unpacked.
func (b *Budget) CountRead(n int64) {
	if b != nil {
		b.read.Add(n)
	}
}

// SpendUnpacked charges bytes of memory or work to the Ratio, and to no other limit.
func (b *Budget) SpendUnpacked(bytes int64) error {
	if b == nil {
		return nil
	}
	return b.Check(Ratio, (b.used[Ratio].Add(bytes)-freeBytes)/max(1, b.read.Load()))
}

// LongName is a length that real names do not reach, even those of C++ kernels.
const LongName = 16 << 10

// SpendReference charges for one use of a string that the input stores once and may refer to many
// times. Each use costs time in proportion to the string's length, so a small file could
// otherwise take very long to read. Strings of ordinary length are free.
func (b *Budget) SpendReference(text string) error {
	if len(text) <= LongName {
		return nil
	}
	return b.SpendUnpacked(int64(len(text)))
}

// ReadValue reads all of r, for a format that must be parsed in memory. The whole of it
// counts as one value under the limit on Event.
func (b *Budget) ReadValue(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, max(b.Max(Event), b.Max(Event)+1)))
	if err != nil {
		return nil, err
	}
	return data, b.Check(Event, int64(len(data)))
}

// An Error reports that an input exceeds a limit.
type Error struct {
	Kind Kind
	Max  int64
}

func (e *Error) Error() string {
	return fmt.Sprintf(kinds[e.Kind].message+"; if that is right, raise the limit with --max %s=N", e.Max, e.Kind)
}

// ErrorOr returns the *Error that err wraps, or other if it wraps none. Readers use it so
// that they do not report an input as damaged when it is only too large.
func ErrorOr(err, other error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return other
}

// Package chrome streams the events of a Chrome trace to the reader for the
// program that wrote it.
package chrome

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
)

// A Producer is a program that writes Chrome traces.
type Producer struct {
	// Wrote reports whether e can only have come from this producer.
	Wrote func(e *Event) bool
	// Fits is asked of a file in which no event gave its producer away.
	// Either of the two may be nil.
	Fits func(f *File, events iter.Seq[*Event]) bool
	// Start returns a Consumer that reads into run.
	Start func(run *model.Run) Consumer
}

// A Consumer is given every event of one file, in the file's order.
type Consumer interface {
	Event(e *Event)
	Finish(f *File) error
}

// A File is what is known of the JSON around the events.
type File struct {
	Members map[string]gjson.Result // of the outer object, but for traceEvents

	// Cut is set when the input stops before its events do.
	Cut bool
	// Unclosed is set for a bare array that lacks its bracket, as Chrome's format allows.
	Unclosed bool

	hasEvents bool
	short     bool // it stops early, perhaps after the last event
	size      int64
	repaired  int
}

// CutError refuses a file that stops early, for the given reason.
func (f *File) CutError(reason string) error {
	return fmt.Errorf("the JSON is cut short at byte %d, and %s", f.size, reason)
}

// ErrForeign is wrapped by the error for JSON of some other purpose.
var ErrForeign = errors.New("JSON, but not a trace")

// Is reports whether a file that begins with prefix is a JSON object or array.
func Is(prefix []byte) bool {
	prefix = bytes.TrimSpace(prefix)
	if len(prefix) == 0 || prefix[0] != '{' && prefix[0] != '[' {
		return false
	}
	rest := bytes.TrimSpace(prefix[1:])
	return len(rest) == 0 || bytes.ContainsAny(rest[:1], `"{}]`)
}

// Reader returns a function that reads a trace by any of the producers.
// Events are held back only until one of them gives its producer away.
func Reader(producers ...Producer) func(io.Reader, *model.Run) error {
	return func(r io.Reader, run *model.Run) error {
		var consumer Consumer
		held := &backlog{}
		offer := func(wrote func(Producer) bool) {
			if i := slices.IndexFunc(producers, wrote); i >= 0 {
				consumer = producers[i].Start(run)
				for e := range held.events {
					consumer.Event(e)
				}
				held = &backlog{}
			}
		}
		f, err := newScanner(r, run.Budget, blockSize).scan(func(e *Event) error {
			if consumer == nil {
				offer(func(p Producer) bool { return p.Wrote != nil && p.Wrote(e) })
			}
			if consumer != nil {
				consumer.Event(e)
			} else {
				held.add(e)
			}
			return run.Budget.Spend(limit.Spans, 1)
		})
		if err != nil {
			return err
		}
		if run.Capture != nil && (f.short || f.Unclosed) {
			return f.CutError("a bundle's traces must be whole")
		}
		if f.repaired > 0 {
			run.Losses[lossRepaired] += f.repaired
		}
		if f.short {
			run.Losses[model.CutShort]++
		}
		if consumer == nil {
			offer(func(p Producer) bool { return p.Fits != nil && p.Fits(f, held.events) })
		}
		switch {
		case consumer != nil:
			err = consumer.Finish(f)
		case f.Cut, f.hasEvents && held.count == 0:
			err = model.ErrNoSpans
		case f.hasEvents:
			err = fmt.Errorf("%w: no element of its array is a trace event", ErrForeign)
		default:
			err = fmt.Errorf("%w: it has no traceEvents", ErrForeign)
		}
		if f.Cut && errors.Is(err, model.ErrNoSpans) {
			return f.CutError("no timed event comes before the cut")
		}
		return err
	}
}

// Package chrome reads files in Chrome's trace event format, which many profilers write,
// each with its own meaning for the events.
//
// The package for each such profiler declares a [Producer]. [Reader] finds out which of
// them wrote a file, and streams the file's events to that producer's [Consumer].
package chrome

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/jsonscan"
)

// A Producer says how to recognise and read the files of one program. Either of its two
// tests may be nil.
type Producer struct {
	// MatchesEvent reports whether e can only have come from this program.
	MatchesEvent func(e *Event) bool
	// MatchesFile reports whether the whole file looks like this program's. It is called
	// only if no event matched any producer.
	MatchesFile func(f *File, events iter.Seq[*Event]) bool
	// Start returns a Consumer that reads into run.
	Start func(run *model.Run) Consumer
	// Tentative says that the Consumer leaves run alone until Finish. It is then given the
	// events while the producer is still unknown, which saves reading them again if it is
	// this one. At most one producer may set it.
	Tentative bool
}

// A Consumer receives every event of one file, in the file's order, and then one call of
// Finish. By the end of that call it has set the run's format and appended its timelines.
type Consumer interface {
	Event(e *Event)
	Finish(f *File) error
}

// A File describes the JSON around the events: the other top-level members, and whether
// the file is complete. Chrome's format allows an array that is Unclosed.
type File struct{ jsonscan.Document }

// TruncatedError returns the error that refuses an incomplete file. The reason says why
// the part that is there cannot be used.
func (f *File) TruncatedError(reason string) error {
	return fmt.Errorf("the JSON is cut short at byte %d, and %s", f.EndOffset, reason)
}

// ErrForeign is wrapped by the error for a JSON file that is not a trace.
var ErrForeign = errors.New("JSON, but not a trace")

var lossRepaired = model.Loss{Name: "repaired_json", Meaning: "value read after mending: it has a decimal comma, or a bare inf, nan, quote, backslash or control character"}

// Is reports whether prefix begins a JSON object, or a JSON array of objects or strings.
func Is(prefix []byte) bool {
	prefix = bytes.TrimSpace(prefix)
	if len(prefix) == 0 || prefix[0] != '{' && prefix[0] != '[' {
		return false
	}
	rest := bytes.TrimSpace(prefix[1:])
	return len(rest) == 0 || bytes.ContainsAny(rest[:1], `"{}]`)
}

// Reader returns a function that reads a file from any of the producers, which are tried
// in order. The events before the first that matches a producer are read a second time.
func Reader(producers ...Producer) func(io.Reader, *model.Run) error {
	return func(r io.Reader, run *model.Run) error {
		d, e, events := newDispatcher(producers, r, run), new(Event), limit.Tally{Budget: run.Budget}
		doc, err := jsonscan.Scan(r, schema, run.Budget, func(record *jsonscan.Record) error {
			if e.set(record); d.consumer == nil {
				if err := d.offer(e); err != nil {
					return err
				}
			}
			if d.consumer != nil {
				d.consumer.Event(e)
			}
			return events.Add()
		})
		err = cmp.Or(err, events.Flush())
		if errors.Is(err, jsonscan.ErrSeveral) && d.consumer == nil && d.history.Len() == 0 {
			return fmt.Errorf("%w: it is a series of objects, as in JSON Lines, and the first has no traceEvents", ErrForeign)
		} else if err != nil {
			return err
		}
		f := &File{*doc}
		if run.Capture != nil && (f.EndsEarly || f.Unclosed) {
			return f.TruncatedError("a bundle's traces must be whole")
		}
		if f.Repaired > 0 {
			run.Losses[lossRepaired] += f.Repaired
		}
		if f.EndsEarly {
			run.Losses[model.CutShort]++
		}
		if d.consumer == nil {
			if err := d.chooseByFile(f); err != nil {
				return err
			}
		}
		switch {
		case d.consumer != nil:
			err = d.consumer.Finish(f)
		case f.Truncated, f.HasArray && d.history.Len() == 0:
			err = model.ErrNoSpans
		case f.HasArray:
			err = fmt.Errorf("%w: no element of its array is a trace event", ErrForeign)
		default:
			err = fmt.Errorf("%w: it has no traceEvents", ErrForeign)
		}
		if f.Truncated && errors.Is(err, model.ErrNoSpans) {
			return f.TruncatedError("no timed event comes before the cut")
		}
		return err
	}
}

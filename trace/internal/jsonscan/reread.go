package jsonscan

import (
	"errors"
	"io"

	"github.com/tracegap/tracegap/internal/limit"
)

// A History gives back the records that a scan has passed.
type History interface {
	// Add notes the scan's next record.
	Add(r *Record)
	// Len returns the number of records.
	Len() int
	// Records yields the records in the order in which they were added.
	Records(yield func(*Record) bool)
	// Err returns the error, if any, that kept Records from yielding them all.
	Err() error
}

// A rereader is a History that stores nothing, and scans its input again.
type rereader struct {
	open   func() io.Reader
	schema *Schema
	budget *limit.Budget
	count  int
	err    error
}

// NewRereader returns the History of input that open gives again from its start. It must be
// told of every record from the first.
func NewRereader(open func() io.Reader, schema *Schema, budget *limit.Budget) History {
	return &rereader{open: open, schema: schema, budget: budget}
}

func (h *rereader) Add(*Record) { h.count++ }
func (h *rereader) Len() int    { return h.count }
func (h *rereader) Err() error  { return h.err }

var (
	errEnough  = errors.New("no more records are wanted")
	errChanged = errors.New("the file changed while it was read")
)

func (h *rereader) Records(yield func(*Record) bool) {
	left := h.count
	if left == 0 {
		return
	}
	_, err := Scan(h.open(), h.schema, h.budget, func(r *Record) error {
		if left--; !yield(r) || left == 0 {
			return errEnough
		}
		return nil
	})
	if err == nil {
		h.err = errChanged
	} else if !errors.Is(err, errEnough) {
		h.err = err
	}
}

package sqlitedb

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/tracegap/tracegap/internal/pages"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 4096
	batchBytes = 1 << 20
)

// A batch holds the values of some rows, one row after another.
type batch struct {
	values []driver.Value
	bytes  int64 // the size of the strings and blobs among them
}

// query runs a statement that yields the given number of columns, and calls visit for
// each row. It charges the strings and blobs to the budget, and reports them as progress, with
// rowBytes more for each row. SQLite takes about as long over a row as visit does, so it reads ahead on a goroutine of its own.
func (db *DB) query(ctx context.Context, text string, columns, rowBytes int, visit func(Row) error) error {
	ctx, cancel := context.WithCancel(ctx)
	full, spare := make(chan batch, 2), make(chan []driver.Value, 4)
	defer func() {
		cancel()
		for range full { //nolint:revive // This waits for the reading to end.
		}
	}()
	var readErr error
	go func() {
		defer close(full)
		readErr = db.conn.Raw(func(conn any) error { return readBatches(ctx, conn, text, columns, full, spare) })
	}()
	values := 0
	for b := range full {
		values += len(b.values)
		if db.stored.Advance(b.bytes + int64(len(b.values)/columns*rowBytes)); b.bytes > 0 {
			if err := db.budget.SpendUnpacked(b.bytes); err != nil {
				return err
			}
		}
		for i := 0; i < len(b.values); i += columns {
			if err := visit(b.values[i : i+columns]); err != nil {
				return err
			}
		}
		spare <- b.values[:0]
	}
	pages.ReleaseGarbage(8 * values) // The driver allocates each value.
	return readErr
}

// readBatches sends the statement's rows to full, and reuses the memory that comes back through
// spare. It calls the driver directly, since database/sql takes several locks for each row.
func readBatches(ctx context.Context, conn any, text string, columns int, full chan<- batch, spare <-chan []driver.Value) error {
	queryer, ok := conn.(driver.QueryerContext)
	if !ok {
		return errors.ErrUnsupported
	}
	// The driver would look at ctx for each row, which is slow. This looks at it after each batch.
	rows, err := queryer.QueryContext(context.WithoutCancel(ctx), text, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make([]driver.Value, columns)
	for err == nil {
		var b batch
		select {
		case b.values = <-spare:
		default:
		}
		for len(b.values) < batchRows*columns && b.bytes < batchBytes {
			if err = rows.Next(row); err != nil {
				break
			}
			b.values, b.bytes = append(b.values, row...), b.bytes+textBytes(row)
		}
		if full <- b; ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// textBytes returns the size of a row's strings and blobs.
func textBytes(row []driver.Value) (size int64) {
	for _, value := range row {
		switch v := value.(type) {
		case string:
			size += int64(len(v))
		case []byte:
			size += int64(len(v))
		}
	}
	return size
}

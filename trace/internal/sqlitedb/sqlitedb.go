// Package sqlitedb reads the plain tables of an SQLite database, which may be damaged or
// hostile, within the limits on input. Several profilers write such databases, and the
// reader for each of them turns the rows into events.
package sqlitedb

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite" // the driver, which needs no cgo
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/trace/internal/source"
)

// Is reports whether prefix begins an SQLite database.
func Is(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte("SQLite format 3\x00")) }

// Open opens a file that Is accepts. The caller must close the result.
func Open(ctx context.Context, src *source.Source, budget *limit.Budget) (_ *DB, err error) {
	db := &DB{budget: budget}
	if db.stored, err = src.Store(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			db.Close()
		}
	}()
	uri, err := db.uri()
	if err != nil {
		return nil, err
	}
	if db.pool, err = sql.Open("sqlite", uri); err != nil {
		return nil, err
	}
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return nil, db.readError("its header", err)
	}
	if err := db.readSchema(ctx); err != nil {
		return nil, db.readError("its schema", err)
	}
	return db, nil
}

// uri returns the name by which SQLite opens the database.
func (db *DB) uri() (string, error) {
	// Immutable keeps SQLite from locking the file, or writing beside it.
	const options = "mode=ro&immutable=1"
	if db.stored.Path == "" {
		system, err := registerCopies()
		db.copyName = copies.add(db.stored)
		return "file:" + db.copyName + "?" + options + "&vfs=" + system, err
	}
	path, err := filepath.Abs(db.stored.Path)
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return uri.String(), err
}

// Close releases the database, and any copy of it.
func (db *DB) Close() {
	if db.conn != nil {
		_ = db.conn.Close()
	}
	if db.pool != nil {
		_ = db.pool.Close()
	}
	copies.remove(db.copyName)
	db.stored.Close()
}

// Has reports whether the database has a table or view with the given name.
func (db *DB) Has(table string) bool {
	_, exists := db.isPlainTable[strings.ToLower(table)]
	return exists
}

// Suffixes returns, in order, the rest of the name of each plain table that begins with
// prefix, which must be in lower case.
func (db *DB) Suffixes(prefix string) (suffixes []string) {
	for name, isPlain := range db.isPlainTable {
		if suffix, ok := strings.CutPrefix(name, prefix); ok && isPlain {
			suffixes = append(suffixes, suffix)
		}
	}
	slices.Sort(suffixes)
	return suffixes
}

// A DB is an open database. Its queries are charged to the input's budget.
type DB struct {
	pool     *sql.DB
	copyName string // its name in copies, if SQLite cannot open the input itself
	conn     *sql.Conn
	stored   *source.Stored
	budget   *limit.Budget

	// isPlainTable has an entry for each name in the schema, in lower case. The entry is
	// true for an ordinary table. A view or a virtual table is never read, because it
	// may compute without end.
	isPlainTable map[string]bool
}

// schemaTime is how long SQLite may take to load a schema, which normally takes
// milliseconds. Loading yields no rows that a limit could count, so only a timeout can
// stop it on a damaged file.
const schemaTime = 10 * time.Second

// readSchema limits the length of values, and fills db.isPlainTable.
func (db *DB) readSchema(ctx context.Context) error {
	if _, err := sqlite.Limit(db.conn, sqlite3.SQLITE_LIMIT_LENGTH, int(min(db.budget.Max(limit.Event), math.MaxInt32))); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, schemaTime, errors.New("it has no end"))
	defer cancel()
	// This loads the schema. The driver can interrupt that only if it happens in a later
	// statement of a script, which is why BEGIN comes first.
	if _, err := db.conn.ExecContext(ctx, "BEGIN; SELECT 1 FROM sqlite_master LIMIT 0; END"); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	db.isPlainTable = map[string]bool{}
	err := db.query(ctx, "SELECT lower(name), sql LIKE 'CREATE TABLE %' FROM sqlite_master", 2, 0, func(r Row) error {
		_, twice := db.isPlainTable[r.Text(0)]
		db.isPlainTable[r.Text(0)] = !twice && r.Int(1) == 1
		return db.budget.SpendUnpacked(limit.ItemBytes)
	})
	return cmp.Or(context.Cause(ctx), err)
}

// readError words an error that occurred while reading the named part of the database.
func (db *DB) readError(what string, err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code() == sqlite3.SQLITE_TOOBIG {
		return &limit.Error{Kind: limit.Event, Max: db.budget.Max(limit.Event)}
	} else if ok && e.Code() == sqlite3.SQLITE_NOMEM {
		return fmt.Errorf("out of memory while reading %s", what)
	}
	return limit.ErrorOr(err, fmt.Errorf("the database is cut short or damaged: reading %s: %w", what, err))
}

// A Row holds the columns that were asked for. Those that are NULL, or that this
// version of the format lacks, are nil.
type Row []driver.Value

// Int returns column i, or 0 if it holds no integer.
func (r Row) Int(i int) int64 {
	n, _ := r[i].(int64)
	return n
}

// ByteCount is like Int, but returns -1 for a value that is neither an integer nor NULL,
// so that it is counted as a bad amount.
func (r Row) ByteCount(i int) int64 {
	if _, ok := r[i].(int64); !ok && r[i] != nil {
		return -1
	}
	return r.Int(i)
}

// Text returns column i, or "" if it holds no text.
func (r Row) Text(i int) string {
	s, _ := r[i].(string)
	return s
}

// cellBytes estimates the bytes of the file that a row takes for each column that is
// asked for, including a share of the other columns. SQLite reads the file itself, so
// progress can only be estimated.
const cellBytes = 6

// Each calls visit for every row of a table, with the given columns, which are separated
// by spaces. A table that does not exist has no rows. The row is reused between calls,
// and visit must not use db.
func (db *DB) Each(ctx context.Context, table, columns string, visit func(Row) error) error {
	if isPlainTable, exists := db.isPlainTable[strings.ToLower(table)]; !exists {
		return nil
	} else if !isPlainTable {
		return fmt.Errorf("the database is not as its profiler wrote it: %s is not a plain table", table)
	}
	quoted := `"` + strings.ReplaceAll(table, `"`, `""`) + `"`
	// table_info leaves out generated columns, which could also compute without end.
	present := map[string]bool{}
	err := db.query(ctx, "PRAGMA table_info("+quoted+")", 6, 0, func(r Row) error { present[r.Text(1)] = true; return nil })
	if err != nil {
		return db.readError(table, err)
	}
	// Missing columns are left out of the query, which is faster than selecting NULL for
	// them.
	wanted := strings.Fields(columns)
	var selected []string
	var places []int
	for i, column := range wanted {
		if present[column] {
			selected, places = append(selected, `"`+column+`"`), append(places, i)
		}
	}
	if len(selected) == 0 {
		selected, places = []string{"NULL"}, []int{0}
	}
	values, rows := make(Row, len(wanted)), limit.Tally{Budget: db.budget}
	err = db.query(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+quoted, len(selected), cellBytes*len(wanted), func(r Row) error {
		for i, value := range r {
			values[places[i]] = value
		}
		return cmp.Or(rows.Add(), visit(values))
	})
	if err = cmp.Or(err, rows.Flush()); err != nil {
		return db.readError(table, err)
	}
	return nil
}

package htmltimeline

import (
	"cmp"
	"encoding/base64"
	"slices"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
)

// A StepLedger is the rows of one step.
type StepLedger struct {
	Index  int // its place in its run, from 0
	Remark int // the number of what the page says of it
	Rows   []drilldown.RowTime
}

func (s StepLedger) length() (total model.Time) {
	for _, r := range s.Rows {
		total += r.Time
	}
	return total
}

// Ledgers holds the ledgers of a run's steps, without rounding them.
type Ledgers struct {
	// Rows names the rows that have time in any step, in the order of a report's ledger.
	Rows []string `json:"rows"`
	// Data has varints for each step: how far its index is from the last, its remark, and the time of each row in Units.
	Data []byte     `json:"data"`
	Unit model.Time `json:"unit"`

	// Kept has the indexes of the steps in Data. Group is 1 if those are all. Otherwise
	// they are the slowest of each Group consecutive steps.
	Kept  []int `json:"-"`
	Group int   `json:"-"`
}

// Size returns how many bytes the data takes in a page.
func (l *Ledgers) Size() int { return base64.StdEncoding.EncodedLen(len(l.Data)) }

// PackLedgers packs steps, which are in order, into about so many bytes. It always keeps the one with the index keep.
func PackLedgers(steps []StepLedger, bytes, keep int) *Ledgers {
	l := &Ledgers{Rows: []string{}}
	buckets := map[string]model.Bucket{}
	for _, s := range steps {
		for _, r := range s.Rows {
			if _, seen := buckets[r.Row]; !seen {
				buckets[r.Row], l.Rows = bucketNamed(r.Bucket), append(l.Rows, r.Row)
			}
			l.Unit = greatestCommonDivisor(l.Unit, r.Time)
		}
	}
	l.Unit = max(l.Unit, 1)
	slices.SortFunc(l.Rows, func(a, b string) int { return cmp.Or(cmp.Compare(buckets[a], buckets[b]), cmp.Compare(a, b)) })
	if l.encode(steps, 1, keep); l.Size() > bytes {
		l.encode(steps, l.Size()/max(bytes, 1)+1, keep)
	}
	return l
}

func (l *Ledgers) encode(steps []StepLedger, group, keep int) {
	l.Data, l.Kept, l.Group = []byte{}, nil, group
	times, last := make([]model.Time, len(l.Rows)), 0
	for neighbours := range slices.Chunk(steps, group) {
		slowest := slices.MaxFunc(neighbours, func(a, b StepLedger) int { return cmp.Compare(a.length(), b.length()) })
		for _, s := range neighbours {
			if s.Index != slowest.Index && s.Index != keep {
				continue
			}
			clear(times)
			for _, r := range s.Rows {
				times[slices.Index(l.Rows, r.Row)] = r.Time / l.Unit
			}
			l.Data = appendVarints(appendVarints(l.Data, model.Time(s.Index-last), model.Time(s.Remark)), times...)
			l.Kept, last = append(l.Kept, s.Index), s.Index
		}
	}
}

// bucketNamed returns model.NumBuckets for the unresolved time.
func bucketNamed(name string) (b model.Bucket) {
	for b < model.NumBuckets && b.String() != name {
		b++
	}
	return b
}

func greatestCommonDivisor(a, b model.Time) model.Time {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

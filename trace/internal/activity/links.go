package activity

import (
	"errors"
	"math"
	"math/bits"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// pageSize is the number of consecutive correlation IDs in a page, which is one uint64
// with a bit for each.
const pageSize = 64

// links turns correlation IDs into LinkIDs that count from 1 without gaps. Tracers hand
// out nearly consecutive IDs, so a bitmap of those seen takes far less memory and time
// than a map.
//
// It works in two passes: provisional is called as each event is read, and renumber at
// the end.
type links struct {
	pages map[ID]int // the number of each page, by the first ID that it can hold
	seen  []uint64   // the bitmap, by page number
	count int        // the number of distinct IDs, set by renumber

	// These cache the last look-up in pages.
	lastID   ID
	lastPage int
}

// provisional records id, and returns its position in the bitmap as a temporary LinkID.
func (l *links) provisional(id ID) model.LinkID {
	if id.Correlation == 0 {
		return 0
	}
	bit := id.Correlation & (pageSize - 1)
	if id.Correlation -= bit; id != l.lastID || l.pages == nil {
		if l.pages == nil {
			l.pages, l.seen = map[ID]int{}, []uint64{0} // Page 0 is unused, so that link 0 means none.
		}
		if l.lastID, l.lastPage = id, l.pages[id]; l.lastPage == 0 {
			l.lastPage, l.seen = len(l.seen), append(l.seen, 0)
			l.pages[id] = l.lastPage
		}
	}
	l.seen[l.lastPage] |= 1 << bit
	return model.LinkID(l.lastPage*pageSize + int(bit))
}

// renumber replaces each provisional link by its rank among the IDs that were seen.
func (l *links) renumber(spans []span) error {
	if len(l.seen) > math.MaxInt32/pageSize {
		return errors.New("its correlation IDs are too many and too far apart")
	}
	before := make([]int, len(l.seen))
	for page, seen := range l.seen {
		before[page] = l.count
		l.count += bits.OnesCount64(seen)
	}
	lists.ForParts(spans, model.MinSpansPerWorker, func(part []span) {
		for i := range part {
			if s := &part[i]; s.Link != 0 {
				page, bit := uint32(s.Link)/pageSize, uint32(s.Link)%pageSize
				s.Link = model.LinkID(1 + before[page] + bits.OnesCount64(l.seen[page]&(1<<bit-1)))
			}
		}
	})
	l.pages, l.seen = nil, nil
	return nil
}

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

// groupSize is the number of consecutive pages that one look-up in a map finds.
const groupSize = 8

// links turns correlation IDs into LinkIDs that count from 1 without gaps. Tracers hand
// out nearly consecutive IDs, so a bitmap of those seen takes far less memory and time
// than a map.
//
// It works in two passes: provisional is called as each event is read, and renumber at
// the end.
type links struct {
	groups map[ID]int // where each group begins in pages, by the first ID that it can hold
	pages  []int32    // for one group after another, the number of each page, or 0 if it is empty
	seen   []uint64   // the bitmap, by page number
	count  int        // the number of distinct IDs, set by renumber

	// These cache the last look-up in groups.
	lastID    ID
	lastGroup int
}

// provisional records id, and returns its position in the bitmap as a temporary LinkID.
func (l *links) provisional(id ID) model.LinkID {
	if id.Correlation == 0 {
		return 0
	}
	inGroup := int(id.Correlation & (groupSize*pageSize - 1))
	if id.Correlation -= int64(inGroup); id != l.lastID || l.groups == nil {
		l.turnTo(id)
	}
	page, bit := &l.pages[l.lastGroup+inGroup/pageSize], inGroup%pageSize
	if *page == 0 {
		*page, l.seen = int32(len(l.seen)), append(l.seen, 0)
	}
	l.seen[*page] |= 1 << bit
	return model.LinkID(int(*page)*pageSize + bit)
}

// turnTo makes the group that begins with the given ID the last one, and adds it if it is new.
func (l *links) turnTo(first ID) {
	if l.groups == nil {
		l.groups, l.seen = map[ID]int{}, []uint64{0} // Page 0 is unused, so that link 0 means none.
	}
	group, ok := l.groups[first]
	if !ok {
		group, l.pages = len(l.pages), append(l.pages, make([]int32, groupSize)...)
		l.groups[first] = group
	}
	l.lastID, l.lastGroup = first, group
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
	l.groups, l.pages, l.seen = nil, nil, nil
	return nil
}

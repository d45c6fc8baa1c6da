package jsonscan

import "strings"

// An opening is the text of a record from its brace up to the value of its first decimal, such as
// `{"item": "bolt", "price": `. What a record is tends to come before its numbers, so the same
// openings recur, and often in the same order. The parser caches them with what it found
// in them, and tries the one that came next the last time before it parses.
type opening struct {
	text    string
	parsed  element    // what a record is known to hold once text is parsed
	last    *separator // the one that text ends with
	layouts layoutCache
	// These are the openings of the two records that followed it most recently. The second helps
	// where every other record opens alike, as a launch does between two ops.
	next, afterNext *opening

	note any // This belongs to the caller of Scan, and parsing never touches it.
}

// These bound the cache of each parser, so that input with ever new names cannot fill the memory.
const (
	maxOpenings     = 2048
	maxOpeningBytes = 256 << 10 // of all together

	// maxRefused is how many records a full cache turns away before it is emptied. What filled it may
	// never recur, as the names of numbered steps do not. Filling it again costs little beside so many.
	maxRefused = 16 * maxOpenings
)

// openings is a parser's cache of them.
type openings struct {
	all     []*opening
	byText  map[string]*opening
	bytes   int
	refused int // the records whose openings found no room
	// These are the openings of the last two records, or nil.
	latest, beforeLatest *opening
}

// predicted returns the opening that text begins with, if it is one that was expected.
func (c *openings) predicted(text string) *opening {
	var o *opening
	switch {
	case c.latest != nil && c.latest.next.begins(text):
		o = c.latest.next
	case c.beforeLatest != nil && c.beforeLatest.afterNext.begins(text):
		o = c.beforeLatest.afterNext
	default:
		return nil
	}
	c.follow(o)
	return o
}

// begins reports whether text begins with o, which may be nil, and goes on with a value.
func (o *opening) begins(text string) bool {
	return o != nil && len(text) > len(o.text) && text[:len(o.text)] == o.text && text[len(o.text)] > ' '
}

// follow notes that the next record has the opening o.
func (c *openings) follow(o *opening) {
	if c.latest != nil && c.latest.next != o {
		c.latest.next = o
	}
	if c.beforeLatest != nil && c.beforeLatest.afterNext != o {
		c.beforeLatest.afterNext = o
	}
	c.latest, c.beforeLatest = o, c.latest
}

// learn notes that el, which is parsed up to the end of the separator last, has the opening text.
// It returns the number of that opening, which is one more than its index, or 0 if the cache is full.
func (c *openings) learn(text string, el *element, last *separator, escaped bool) int32 {
	o := c.byText[text]
	if o == nil {
		if len(c.all) >= maxOpenings || c.bytes+len(text) > maxOpeningBytes {
			c.latest, c.beforeLatest, c.refused = nil, nil, c.refused+1
			return 0
		}
		o = &opening{text: strings.Clone(text), parsed: *el, last: last}
		o.parsed.opening, o.parsed.escaped = int32(len(c.all)+1), escaped
		if c.byText == nil {
			c.byText = map[string]*opening{}
		}
		c.all, c.byText[o.text], c.bytes = append(c.all, o), o, c.bytes+len(text)
	}
	c.follow(o)
	return o.parsed.opening
}

// forgetStaleOpenings empties the cache if it has long been too full. No element that p has
// parsed may be used afterwards, since those refer to the cache.
func (p *parser) forgetStaleOpenings() {
	if p.openings.refused > maxRefused {
		p.openings, p.budget = openings{}, layoutBudget{}
	}
}

// Note returns a place for whatever the caller works out from the record's Values. Some later
// records with the same Values give the same place. It returns nil if r has none.
func (r *Record) Note() *any {
	if r.el.opening == 0 {
		return nil
	}
	return &r.parser.openings.all[r.el.opening-1].note
}

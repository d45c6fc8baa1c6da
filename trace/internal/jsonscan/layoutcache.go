package jsonscan

// A layoutCache holds the layouts that have followed one opening.
type layoutCache struct {
	// known has the newest first. It takes several, because the number of digits in a duration varies.
	known [4]*layout
	// misses grows with each record that fits none, and shrinks with each that does. If it gets
	// too large, the opening's records vary too much, and the next of them are not tried.
	misses, toSkip int
}

const (
	maxMisses       = 32
	skippedAtMisses = 512
)

// A layoutBudget bounds the memory of a parser's layouts, and the time that it spends on making them.
// Records that never recur therefore cost only a little more than they would without layouts.
type layoutBudget struct {
	bytes int
	// credit pays for new layouts. Each record earns some, and one that fits earns more, since that saves time.
	credit int
}

const (
	maxLayoutBytes = 512 << 10

	creditOfMiss  = 1
	creditOfFit   = 8
	priceOfLayout = 128
)

// elementAfter does what parser.element does, for a record that begins with the opening o.
func (p *parser) elementAfter(o *opening, i int, el *element) int {
	c := &o.layouts
	if c.toSkip > 0 {
		c.toSkip--
		return p.parseElement(i, el, o)
	}
	for _, l := range &c.known {
		if l != nil && l.fits(p.text[i+len(o.text):]) {
			if p.budget.credit += creditOfFit; c.misses > 0 {
				c.misses--
			}
			return p.apply(l, i, el)
		}
	}
	if c.misses++; c.misses > maxMisses {
		c.misses, c.toSkip = maxMisses/2, skippedAtMisses
	}
	end := p.parseElement(i, el, o)
	if p.budget.credit += creditOfMiss; p.budget.credit > 0 && end >= 0 {
		c.add(&Record{p, el}, len(o.text), &p.budget)
	}
	return end
}

// add puts the layout of a record in place of the oldest, if there is memory for it.
func (c *layoutCache) add(record *Record, openingLength int, budget *layoutBudget) {
	budget.credit -= priceOfLayout
	others := budget.bytes - c.known[len(c.known)-1].size()
	if others+2*len(record.Raw()) > maxLayoutBytes {
		return
	}
	if l := newLayout(record, openingLength); l != nil {
		copy(c.known[1:], c.known[:])
		c.known[0], budget.bytes = l, others+l.size()
	}
}

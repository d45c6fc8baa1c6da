package jsonscan

// An extent is the range of bytes [from, to) in a text. The zero extent stands for a
// value that is absent.
type extent struct{ from, to int32 }

func (x extent) of(text string) string { return text[x.from:x.to] }

// A member is the position in its record of a key, without its quotes, and of its value.
type member struct{ key, value extent }

// maxMembers is how many members of a record's nested object are indexed. Record.Member
// searches the text for any others.
const maxMembers = 256

// An element is the parsed form of one record: the positions of its parts in the text.
// It holds no pointers, so the garbage collector does not scan a slice of them.
type element struct {
	whole     extent
	slots     [numSlots]extent // counted from the record's first byte
	members   extent           // the nested object's members, as a range of indexes into parser.members
	decimals  [MaxDecimals]int64
	integers  [MaxIntegers]int32 // one more than each, or 0 if it was not converted
	next      int32              // where the array's next element begins, if that is known to be an object
	opening   int32              // the number of its opening, if that is cached and holds all its Values
	isDecimal [MaxDecimals]bool
	escaped   bool // whether any string in the record has an escape
}

// A parser validates JSON and finds the values that a Schema names, in one pass.
//
// Its methods take the index of a value's first byte, and return the index after its
// last. If the value is invalid or incomplete they return ^i, which is negative, where
// i is the index that they reached.
type parser struct {
	schema   *Schema
	maxDepth int

	text    string
	members []member // the indexed members of every record that was parsed from text
	start   int      // the index at which the current record begins
	escaped bool     // whether the current record has had an escape so far

	separators map[string]*separator // the cache, by text
	// byHead holds the cached separators between members, by a hash of their first eight
	// bytes. It finds those that cannot be predicted, because the order of the keys varies.
	byHead [1 << headBits]candidates
	// These empty separators stand before the opening brace of a record, of the schema's
	// Object and of any other object. Each predicts that object's first separator.
	beforeRecord, beforeIndexed, beforeOther separator
	// uncached is the latest separator that did not fit in the cache. Parsing a nested
	// object may overwrite it.
	uncached separator

	openings openings
	budget   layoutBudget
}

// element parses the record at i into el.
func (p *parser) element(i int, el *element) int {
	if o := p.openings.predicted(p.text[i:]); o != nil {
		return p.elementAfter(o, i, el)
	}
	return p.parseElement(i, el, nil)
}

// parseElement does what parser.element does, without trying any layout. Unless o is nil, the record begins with it.
func (p *parser) parseElement(i int, el *element, o *opening) int {
	text, start, firstMember := p.text, i, len(p.members)
	sep, inOpening := &p.beforeRecord, true
	if p.start = start; o != nil {
		*el, sep, i, inOpening, p.escaped = o.parsed, o.last, i+len(o.text), false, o.parsed.escaped
	} else if *el, p.escaped = (element{}), false; i >= len(text) || text[i] != '{' {
		i = p.value(i, 0)
		el.whole = extent{int32(start), int32(i)}
		return i
	} else if sep, i = p.separator(i, sep); i < 0 {
		return i
	}
	for !sep.closes {
		from, slot := i, sep.slot
		switch d := slot - firstDecimalSlot; { // d wraps around for the earlier slots.
		case d < MaxDecimals:
			if inOpening && sep != &p.uncached && el.slots[objectSlot].to == 0 {
				el.opening = p.openings.learn(text[start:i], el, sep, p.escaped)
			}
			inOpening = false
			el.decimals[d], el.isDecimal[d], i = p.decimal(i)
		case text[i] == '"':
			i = p.string(i)
		case slot == objectSlot && text[i] == '{':
			p.members = p.members[:firstMember] // The key may occur twice.
			i = p.object(i, 2, true)
			el.members = extent{int32(firstMember), int32(len(p.members))}
		default:
			if end := shortInteger(text, i); end > 0 {
				i = end
			} else {
				i = p.value(i, 1)
			}
		}
		if i < 0 {
			return i
		}
		if el.slots[slot] = (extent{int32(from - start), int32(i - start)}); slot >= firstValueSlot {
			el.opening = 0
		}
		// This is the usual case of p.separator, whose call would cost as much again.
		if next := sep.successors[0]; next != nil && next.isShort && i+windowSize < len(text) && next.begins(windowAt(text, i)) && (next.closes || text[i+len(next.text)] > ' ') {
			sep, i = next, i+len(next.text)
		} else if sep, i = p.separator(i, sep); i < 0 {
			return i
		}
	}
	if object := el.slots[objectSlot]; text[start+int(object.from)] != '{' {
		el.members = extent{} // A later value of another type replaced the object.
	}
	el.whole, el.escaped = extent{int32(start), int32(i)}, p.escaped
	return i
}

// value parses a value of any type. Depth is the number of objects and arrays around it.
func (p *parser) value(i, depth int) int {
	text := p.text
	if i >= len(text) {
		return ^i
	}
	switch text[i] {
	case '"':
		return p.string(i)
	case '{':
		return p.object(i, depth+1, false)
	case '[':
		return p.array(i, depth+1)
	case 't':
		return literal(text, i, "true")
	case 'f':
		return literal(text, i, "false")
	case 'n':
		return literal(text, i, "null")
	}
	return number(text, i)
}

// object parses an object at the given depth, which counts the object itself. If
// indexMembers is set, it appends the object's members to p.members.
func (p *parser) object(i, depth int, indexMembers bool) int {
	if depth > p.maxDepth {
		return ^i
	}
	sep := &p.beforeOther
	if indexMembers {
		sep = &p.beforeIndexed
	}
	for n := 0; ; n++ {
		var from int
		if sep, from = p.separator(i, sep); from < 0 || sep.closes {
			return from
		}
		key := extent{int32(i-p.start) + sep.key.from, int32(i-p.start) + sep.key.to}
		if i = shortInteger(p.text, from); i == 0 {
			i = p.value(from, depth)
		}
		if i < 0 {
			return i
		}
		if indexMembers && n < maxMembers {
			p.members = append(p.members, member{key, extent{int32(from - p.start), int32(i - p.start)}})
		}
	}
}

func (p *parser) array(i, depth int) int {
	if depth > p.maxDepth {
		return ^i
	}
	text := p.text
	for i = skipSpace(text, i+1); i >= len(text) || text[i] != ']'; {
		if i = p.value(i, depth); i < 0 {
			return i
		}
		if i = nextItem(text, i, ']'); i < 0 {
			return i
		}
	}
	return i + 1
}

// nextItem skips the white space and comma after an item of an array or object. It
// returns the index of the next item or of the closing bracket, or ^i if neither
// follows.
func nextItem(text string, i int, closer byte) int {
	if i = skipSpace(text, i); i < len(text) && text[i] == ',' {
		if i = skipSpace(text, i+1); i < len(text) && text[i] != closer {
			return i
		}
	} else if i < len(text) && text[i] == closer {
		return i
	}
	return ^i
}

// key parses a key and its colon. It returns the key without its quotes, and the index
// of the value, which is less than len(p.text).
func (p *parser) key(i int) (extent, int) {
	text := p.text
	if i >= len(text) || text[i] != '"' {
		return extent{}, ^i
	}
	end := p.string(i)
	if end < 0 {
		return extent{}, end
	}
	key := extent{int32(i + 1), int32(end - 1)}
	if i = skipSpace(text, end); i < len(text) && text[i] == ':' {
		if i = skipSpace(text, i+1); i < len(text) {
			return key, i
		}
	}
	return key, ^i
}

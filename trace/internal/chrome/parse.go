package chrome

// An extent is the bytes [from, to) of a text. It is empty for what is absent.
type extent struct{ from, to int32 }

func (x extent) of(text string) string { return text[x.from:x.to] }

// A member is a key, without its quotes, and a value.
type member struct{ key, value extent }

// maxMembers is how many members of an event's args are noted.
const maxMembers = 256

// An element is one parsed value of the event array. It holds no pointers.
type element struct {
	whole   extent
	fields  [numFields]extent
	members extent // of args, as indexes into parser.members
	times
	escaped bool // some string in it has an escape
}

// A parser checks JSON, and notes where an event's fields are, in one pass.
// BenchmarkParse sets it against gjson, which needs one pass to check and more to read.
//
// Its methods take the index of a value's first byte, and return the index after
// its last. If the value is invalid or incomplete they return ^i, which is
// negative, where i is how far they got.
type parser struct {
	text     string
	maxDepth int
	members  []member
	escaped  bool

	joints  map[string]*joint
	openers [3]joint // come before an event, its args, and any other object
	unkept  joint    // the last that was not remembered; a nested object may overwrite it
}

// element parses the value at i into el.
func (p *parser) element(i int, el *element) int {
	*el, p.escaped = element{}, false
	text, start, noted := p.text, i, len(p.members)
	if i >= len(text) || text[i] != '{' {
		i = p.value(i, 0)
		el.whole = extent{int32(start), int32(i)}
		return i
	}
	var ts, dur stamp
	for j := &p.openers[0]; ; {
		if j, i = p.joint(i, j); i < 0 {
			return i
		} else if j.closes {
			break
		}
		from, field := i, j.field
		switch {
		case field == tsField:
			ts, i = p.stamp(i)
		case field == durField:
			dur, i = p.stamp(i)
		case text[i] == '"':
			i = p.string(i)
		case field == argsField && text[i] == '{':
			p.members = p.members[:noted] // args may come twice
			i = p.object(i, 2, true)
			el.members = extent{int32(noted), int32(len(p.members))}
		default:
			i = p.value(i, 1)
		}
		if i < 0 {
			return i
		}
		el.fields[field] = extent{int32(from), int32(i)}
	}
	el.whole, el.escaped = extent{int32(start), int32(i)}, p.escaped
	el.times = timesOf(ts, dur)
	return i
}

// value parses a value that lies inside depth others.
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
		return word(text, i, "true")
	case 'f':
		return word(text, i, "false")
	case 'n':
		return word(text, i, "null")
	}
	return number(text, i)
}

func (p *parser) object(i, depth int, noteMembers bool) int {
	if depth > p.maxDepth {
		return ^i
	}
	j := &p.openers[2]
	if noteMembers {
		j = &p.openers[1]
	}
	for n := 0; ; n++ {
		var from int
		if j, from = p.joint(i, j); from < 0 || j.closes {
			return from
		}
		key := extent{int32(i) + j.key.from, int32(i) + j.key.to}
		if i = p.value(from, depth); i < 0 {
			return i
		}
		if noteMembers && n < maxMembers {
			p.members = append(p.members, member{key, extent{int32(from), int32(i)}})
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
		if i = next(text, i, ']'); i < 0 {
			return i
		}
	}
	return i + 1
}

// next goes from the end of an item to the next item, or to the closer.
func next(text string, i int, closer byte) int {
	if i = skipSpace(text, i); i < len(text) && text[i] == ',' {
		if i = skipSpace(text, i+1); i < len(text) && text[i] != closer {
			return i
		}
	} else if i < len(text) && text[i] == closer {
		return i
	}
	return ^i
}

// key parses a key and its colon. The index that it returns is within the text.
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

package chrome

import "math/bits"

// An extent is the bytes [from, to) of a text. It is empty for what is absent.
type extent struct{ from, to int32 }

func (x extent) of(text string) string { return text[x.from:x.to] }

// A member is a key, without its quotes, and a value.
type member struct{ key, value extent }

// An element is one parsed value of the event array. It holds no pointers.
type element struct {
	whole                                 extent
	phase, name, category, pid, tid, args extent
	members                               extent // of args, as indexes into parser.members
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
}

// element parses the value at i into el.
func (p *parser) element(i int, el *element) int {
	*el, p.escaped = element{}, false
	text, start := p.text, i
	if i >= len(text) || text[i] != '{' {
		i = p.value(i, 0)
		el.whole = extent{int32(start), int32(i)}
		return i
	}
	var ts, dur extent
	for i = skipSpace(text, i+1); i >= len(text) || text[i] != '}'; {
		var key extent
		if key, i = p.key(i); i < 0 {
			return i
		}
		name, from := key.of(text), i
		if p.escaped {
			name = unquote(text[key.from-1 : key.to+1])
		}
		if name == "args" && text[i] == '{' {
			el.members.from = int32(len(p.members))
			i = p.object(i, 2, true)
			el.members.to = int32(len(p.members))
		} else {
			i = p.value(i, 1)
		}
		if i < 0 {
			return i
		}
		switch value := (extent{int32(from), int32(i)}); name {
		case "ph":
			el.phase = value
		case "name":
			el.name = value
		case "cat":
			el.category = value
		case "pid":
			el.pid = value
		case "tid":
			el.tid = value
		case "ts":
			ts = value
		case "dur":
			dur = value
		case "args":
			if el.args = value; text[from] != '{' {
				el.members = extent{}
			}
		}
		if i = next(text, i, '}'); i < 0 {
			return i
		}
	}
	el.whole, el.times, el.escaped = extent{int32(start), int32(i + 1)}, parseTimes(ts.of(text), dur.of(text)), p.escaped
	return i + 1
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
	text := p.text
	for i = skipSpace(text, i+1); i >= len(text) || text[i] != '}'; {
		key, from := p.key(i)
		if from < 0 {
			return from
		}
		if i = p.value(from, depth); i < 0 {
			return i
		}
		if noteMembers {
			p.members = append(p.members, member{key, extent{int32(from), int32(i)}})
		}
		if i = next(text, i, '}'); i < 0 {
			return i
		}
	}
	return i + 1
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

// Masks, to test the eight bytes of a word at once.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func (p *parser) string(i int) int {
	text := p.text
	for i++; i < len(text); {
		if i+8 <= len(text) {
			// Subtracting borrows from the first byte that is a quote, a backslash or a control.
			w := load(text[i:])
			special := ((w ^ '"'*lowBits) - lowBits | ((w ^ '\\'*lowBits) - lowBits) | (w - ' '*lowBits)) &^ w & highBits
			if special == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(special) / 8
		}
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c == '\\':
			if p.escaped, i = true, escapeEnd(text, i); i < 0 {
				return i
			}
		case c < ' ':
			return ^i
		default:
			i++
		}
	}
	return ^i
}

func escapeEnd(text string, i int) int {
	if i+1 < len(text) {
		switch text[i+1] {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			return i + 2
		case 'u':
			if i+6 <= len(text) && isHex(text[i+2]) && isHex(text[i+3]) && isHex(text[i+4]) && isHex(text[i+5]) {
				return i + 6
			}
		}
	}
	return ^i
}

func isHex(c byte) bool   { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f' }
func isDigit(c byte) bool { return c-'0' <= 9 }
func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(text string, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func word(text string, i int, want string) int {
	if end := i + len(want); end <= len(text) && text[i:end] == want {
		return end
	}
	return ^i
}

func number(text string, i int) int {
	if text[i] == '-' {
		i++
	}
	if i < len(text) && text[i] == '0' {
		i++
	} else if i = digits(text, i); i < 0 {
		return i
	}
	if i < len(text) && text[i] == '.' {
		if i = digits(text, i+1); i < 0 {
			return i
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		if i++; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		return digits(text, i)
	}
	return i
}

// digits parses one digit or more.
func digits(text string, i int) int {
	from := i
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	if i == from {
		return ^i
	}
	return i
}

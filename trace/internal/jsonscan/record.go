package jsonscan

import (
	"slices"

	"github.com/tidwall/gjson"
)

// The most keys of each sort that a Schema can name. They are fixed so that a parsed
// record has a fixed size.
const (
	MaxValues   = 5
	MaxDecimals = 2
	MaxIntegers = 2
)

// A Schema says where a document's records are, and which of their keys to find.
// Entries that are left empty match no key. Of a key that occurs twice in a record,
// the last value counts.
type Schema struct {
	// Array is the key of the array of records in the top-level object. It is not
	// used for a document that is itself an array.
	Array string

	// Values are the keys that [Record.Value], [Record.String] and [Record.Text] read.
	Values [MaxValues]string
	// Decimals are the keys that [Record.Thousandths] reads. They are converted
	// during parsing, which spreads that work over the cores.
	Decimals [MaxDecimals]string
	// Object is the key of a nested object whose members [Record.Member] looks up.
	Object string
	// Integers are the keys in that object that [Record.Integer] reads. Like Decimals, they are
	// mostly converted during parsing.
	Integers [MaxIntegers]string
}

// A slot is the place in element.slots where the position of a key's value is stored.
type slot uint8

const (
	unwantedSlot slot = iota // shared by all keys that the schema does not name, and never read
	objectSlot
	firstDecimalSlot
	firstValueSlot = firstDecimalSlot + MaxDecimals
	numSlots       = firstValueSlot + MaxValues
)

func (s *Schema) slotOf(key string) slot {
	if key == "" {
		return unwantedSlot
	}
	if i := slices.Index(s.Values[:], key); i >= 0 {
		return firstValueSlot + slot(i)
	}
	if i := slices.Index(s.Decimals[:], key); i >= 0 {
		return firstDecimalSlot + slot(i)
	}
	if key == s.Object {
		return objectSlot
	}
	return unwantedSlot
}

// A Record is one element of the array. An element that is not an object is a Record
// without keys.
//
// A Record, and every string that it returns, is valid only until the function that
// received it returns. Its memory is then reused, so clone any string that you keep.
type Record struct {
	parser *parser
	el     *element // a record in the parser's text
}

// set points r at an element that p parsed.
func (r *Record) set(p *parser, el *element) { r.parser, r.el = p, el }

// Raw returns the JSON of the whole record. It is valid JSON, after any repair.
func (r *Record) Raw() string { return r.el.whole.of(r.parser.text) }

// Value returns the JSON under the key Schema.Values[i], or "" if the key is absent.
func (r *Record) Value(i int) string { return r.el.slots[int(firstValueSlot)+i].of(r.Raw()) }

// String returns the string under the key Schema.Values[i], with its escapes decoded.
// It returns "" if the key is absent or holds another type.
func (r *Record) String(i int) string {
	return decodeString(r.Value(i), r.el.escaped)
}

// Text is like String, but also spells out a value of another type, other than null.
func (r *Record) Text(i int) string {
	json := r.Value(i)
	if json == "" || json[0] == '"' {
		return decodeString(json, r.el.escaped)
	}
	return gjson.Parse(json).String()
}

// HasDecimal reports whether the record has the key Schema.Decimals[i], whatever its value.
func (r *Record) HasDecimal(i int) bool { return r.el.slots[int(firstDecimalSlot)+i].to != 0 }

// Thousandths returns 1000 times the number under the key Schema.Decimals[i], rounded to
// the nearest integer. The number may be written as a string. Unless it has an exponent,
// the conversion is exact even for numbers with more digits than a float64 holds.
// It reports false if the key is absent, holds no number, or the result would overflow.
func (r *Record) Thousandths(i int) (int64, bool) { return r.el.decimals[i], r.el.isDecimal[i] }

// Object returns the JSON under the key Schema.Object, or "" if the key is absent.
func (r *Record) Object() string { return r.el.slots[objectSlot].of(r.Raw()) }

// Member returns the JSON of the first member of the nested Object that has the given
// key, or "" if there is none.
func (r *Record) Member(key string) string {
	if x := r.indexedMember(key); x.to != 0 || len(r.members()) < maxMembers {
		return x.of(r.Raw())
	}
	return gjson.Get(r.Object(), gjson.Escape(key)).Raw // There may be further members, which were not indexed.
}

func (r *Record) members() []member { return r.parser.members[r.el.members.from:r.el.members.to] }

// indexedMember returns the position in r of the first of its members with the given key, or the zero extent.
func (r *Record) indexedMember(key string) extent {
	text := r.Raw()
	for _, m := range r.members() {
		if int(m.key.to-m.key.from) == len(key) && m.key.of(text) == key ||
			r.el.escaped && unquote(text[m.key.from-1:m.key.to+1]) == key {
			return m.value
		}
	}
	return extent{}
}

// IntMember returns a member of the nested Object as an integer, whether it is written
// as a number or a string. It reports false if the member is absent or null.
func (r *Record) IntMember(key string) (int64, bool) {
	json := r.Member(key)
	if n, rest := leadingInt(json); rest == "" {
		return n, json != ""
	}
	return gjson.Parse(json).Int(), json != "null"
}

// Integer is a faster IntMember for the key Schema.Integers[i].
func (r *Record) Integer(i int) (int64, bool) {
	if n := r.el.integers[i]; n > 0 {
		return int64(n - 1), true
	}
	return r.IntMember(r.parser.schema.Integers[i])
}

// decodeString returns the string that json holds, or "" if it holds another type.
// If mayEscape is false, the caller knows that json has no backslash.
func decodeString(json string, mayEscape bool) string {
	switch {
	case json == "" || json[0] != '"':
		return ""
	case mayEscape:
		return unquote(json)
	}
	return json[1 : len(json)-1]
}

func unquote(json string) string { return gjson.Parse(json).Str }

package jsonscan

import (
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// A layout is the rest of a record after its opening, with the digits of its numbers left open.
// Records that open alike mostly differ in nothing else. One that fits the layout of an earlier
// record is valid too, and has its parts in the same places, so it need not be parsed.
type layout struct {
	pattern []byteRanges // for each eight bytes of the text
	length  int          // of the text

	parsed   element  // the earlier record
	members  []member // its members
	decimals [MaxDecimals]numberPlace
	integers [MaxIntegers]numberPlace
}

// A byteRanges gives each of eight bytes a least and a greatest value, which are ASCII.
// Adding toLeast to a byte sets its highest bit unless it is too small, and adding
// pastGreatest sets that bit if it is too large.
type byteRanges struct{ toLeast, pastGreatest uint64 }

// A numberPlace says where a record has a plain number. Whole is 0 if it has none there.
type numberPlace struct {
	from  int32 // counted from the record's first byte
	whole uint8 // the number of digits before any point
	// fractionMask takes the values of the digits out of the word after the point.
	fractionMask uint64
}

// fits reports whether text begins with the layout, and goes on for at least eight more bytes.
func (l *layout) fits(text string) bool {
	if len(text) < l.length+8 || text[l.length-1] != '}' {
		return false
	}
	for k, ranges := range l.pattern {
		if w := wordAt(text, 8*k); (^(w+ranges.toLeast)|(w+ranges.pastGreatest)|w)&highBits != 0 {
			return false
		}
	}
	return true
}

// apply sets el to the record at start, which fits l. It returns the index after that record.
func (p *parser) apply(l *layout, start int, el *element) int {
	*el = l.parsed
	el.whole = extent{int32(start), int32(start) + l.parsed.whole.to - l.parsed.whole.from}
	el.members = extent{int32(len(p.members)), int32(len(p.members) + len(l.members))}
	p.members = append(p.members, l.members...)

	record := p.text[start:]
	for d := range l.decimals {
		if place := &l.decimals[d]; place.whole > 0 {
			whole := place.wholePart(record)
			if el.decimals[d], el.isDecimal[d] = whole*1000+place.thousandths(record), true; whole <= maxWhole {
				continue
			}
		}
		if x := el.slots[int(firstDecimalSlot)+d]; x.to != 0 {
			el.decimals[d], el.isDecimal[d], _ = p.decimal(start + int(x.from))
		}
	}
	for k := range l.integers {
		if place := &l.integers[k]; place.whole > 0 {
			el.integers[k] = 1 + int32(place.wholePart(record))
		}
	}
	return int(el.whole.to)
}

// wholePart returns that of the number at this place in a record that fits its layout.
func (place *numberPlace) wholePart(record string) int64 {
	from, count := int(place.from), uint(place.whole)
	if count <= 8 {
		return valueOfDigits(wordAt(record, from), count)
	}
	return valueOfDigits(wordAt(record, from), count-8)*1e8 + valueOfDigits(wordAt(record, from+int(count)-8), 8)
}

// thousandths is like wholePart, for the number's fraction.
func (place *numberPlace) thousandths(record string) int64 {
	w := wordAt(record, int(place.from)+int(place.whole)+1) & place.fractionMask
	return int64(w&0xff*100 + w>>8&0xff*10 + w>>16)
}

// newLayout returns the layout of a record whose opening has the given length.
// It returns nil if the rest is not all ASCII.
func newLayout(record *Record, openingLength int) *layout {
	el, raw := record.el, record.Raw()
	pattern, ok := patternOf(raw[openingLength:])
	if !ok {
		return nil
	}
	l := &layout{pattern: pattern, length: len(raw) - openingLength, parsed: *el, members: slices.Clone(record.members())}
	for d := range l.decimals {
		l.decimals[d] = placeOf(raw, el.slots[int(firstDecimalSlot)+d], 16, 3)
	}
	for k, key := range record.parser.schema.Integers {
		l.integers[k] = placeOf(raw, record.indexedMember(key), 9, 0)
	}
	return l
}

// patternOf returns the pattern of text, which is the end of a valid record and begins outside any
// string. Where a number has a digit, the pattern allows any other, except for a leading zero.
func patternOf(text string) (pattern []byteRanges, isASCII bool) {
	pattern = make([]byteRanges, (len(text)+7)/8)
	inString, escaped := false, false
	for i := range 8 * len(pattern) {
		least, greatest := byte(0), byte(utf8.RuneSelf-1) // for the bytes after the text
		if i < len(text) {
			switch least, greatest = text[i], text[i]; {
			case text[i] >= utf8.RuneSelf:
				return nil, false
			case escaped, text[i] == '\\':
				escaped = !escaped
			case text[i] == '"':
				inString = !inString
			case inString || !isDigit(text[i]):
			case (i == 0 || !isDigit(text[i-1]) && text[i-1] != '.') && isDigit(text[i+1]):
				least, greatest = '1', '9'
			default:
				least, greatest = '0', '9'
			}
		}
		ranges, shift := &pattern[i/8], 8*(i%8)
		ranges.toLeast |= uint64(utf8.RuneSelf-least) << shift
		ranges.pastGreatest |= uint64(utf8.RuneSelf-1-greatest) << shift
	}
	return pattern, true
}

// placeOf returns the place of the value x of record, if that is a number without a sign
// or exponent, and has at most the given digits before and after its point.
func placeOf(record string, x extent, maxWholeDigits, maxFractionDigits int) numberPlace {
	whole, fraction, _ := strings.Cut(x.of(record), ".")
	if len(whole) > maxWholeDigits || len(fraction) > maxFractionDigits || strings.Trim(whole, "0123456789")+strings.Trim(fraction, "0123456789") != "" {
		return numberPlace{}
	}
	return numberPlace{x.from, uint8(len(whole)), 0x0f0f0f >> (8 * (3 - len(fraction)))}
}

// size returns about how many bytes l takes. It may be nil.
func (l *layout) size() int {
	if l == nil {
		return 0
	}
	return int(unsafe.Sizeof(*l)) + 2*l.length + len(l.members)*int(unsafe.Sizeof(member{}))
}

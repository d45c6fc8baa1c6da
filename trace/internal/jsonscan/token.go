package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// These masks have the lowest and the highest bit of each byte set. They serve to test
// eight bytes at once.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// load64 returns the first eight bytes of s as a little-endian integer.
func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// wordAt is load64(text[i:]) without its checks. The caller must know that text has those eight bytes.
func wordAt(text string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))[:])
}

// string parses a string, and sets p.escaped if it has an escape. It does not check that
// the bytes are valid UTF-8.
func (p *parser) string(i int) int {
	text := p.text
	for i++; i < len(text); {
		if i+8 <= len(text) {
			// The lowest bit set in special marks the first quote, backslash or control
			// character: those are the bytes at which one of the subtractions borrows.
			w := load64(text[i:])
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

// escapeEnd returns the index after the escape whose backslash is at i, or ^i if the
// escape is invalid.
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

// literal parses true, false or null, whichever want is.
func literal(text string, i int, want string) int {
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

// shortInteger returns the end of the value at i if that is an integer of under eight digits
// that a comma or a closing brace follows, as most are. Otherwise it returns 0.
func shortInteger(text string, i int) int {
	if i+8 > len(text) {
		return 0
	}
	w := load64(text[i:])
	n := leadingDigits(w)
	if after := byte(w >> (8 * n & 63)); n-1 < 7 && (after == ',' || after == '}') && (n == 1 || byte(w) != '0') {
		return i + int(n)
	}
	return 0
}

// leadingDigits returns how many of the eight bytes of w are ASCII digits, before any that is not.
func leadingDigits(w uint64) uint {
	w ^= '0' * lowBits
	return uint(bits.TrailingZeros64((w+(0x80-10)*lowBits|w)&highBits)) / 8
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

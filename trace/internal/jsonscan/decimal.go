package jsonscan

import (
	"math"
	"strconv"
	"strings"
)

// maxWhole is the largest whole part whose thousandths fit in an int64 with any fraction.
const maxWhole = math.MaxInt64/1000 - 1

// placeValues gives the first four digits of a fraction their values in ten-thousandths.
var placeValues = [...]int64{1000, 100, 10, 1}

// decimal parses the value at i, as the parser's other methods do. If it is a number, or
// a string that holds one, decimal also converts it to thousandths and reports true.
func (p *parser) decimal(i int) (thousandths int64, ok bool, end int) {
	// An unsigned number without an exponent is validated and converted in one pass.
	text := p.text[i:]
	if t, n := leadingThousandths(text); n > 0 && n < len(text) && text[n]|0x20 != 'e' && (text[0] != '0' || !isDigit(text[1])) {
		return t, true, i + n
	}
	if end = p.value(i, 1); end < 0 {
		return 0, false, end
	}
	if text = p.text[i:end]; text[0] == '"' {
		text = unquote(text)
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	t, n := leadingThousandths(unsigned)
	if ok = n > 0 && n == len(unsigned); !ok {
		t, ok = floatThousandths(text)
	} else if negative {
		t = -t
	}
	return t, ok, end
}

// leadingThousandths converts the digits and fraction that text begins with. It also
// returns their length, which is 0 if there are no digits or the number is too large.
// It uses integers, because a float64 would lose the last digits of a long number.
func leadingThousandths(text string) (thousandths int64, length int) {
	whole, rest := leadingInt(text)
	n := len(text) - len(rest)
	if n == 0 || whole > maxWhole || rest != "" && isDigit(rest[0]) {
		return 0, 0
	}
	var fraction int64                                                           // in ten-thousandths; the last digit decides the rounding
	if len(rest) > 8 && rest[0] == '.' && leadingDigits(load64(rest[1:])) == 3 { // Most tracers write nanoseconds.
		return whole*1000 + valueOfDigits(load64(rest[1:]), 3), n + 4
	}
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		n++
		for place := 0; n < len(text) && isDigit(text[n]); place, n = place+1, n+1 {
			if place < len(placeValues) {
				fraction += int64(text[n]-'0') * placeValues[place]
			}
		}
	}
	return whole*1000 + (fraction+5)/10, n
}

// floatThousandths converts a number in any other notation, such as one with an exponent.
func floatThousandths(text string) (int64, bool) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(f) < maxWhole) {
		return 0, false
	}
	whole, part := math.Modf(f)
	return int64(whole)*1000 + int64(math.Round(part*1000)), true
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7}

// valueOfDigits converts the first count bytes of w, which are digits. It combines them into
// pairs and then fours.
func valueOfDigits(w uint64, count uint) int64 {
	w = (w ^ '0'*lowBits) << (64 - 8*count)
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return int64(uint32(w*10000 + w>>32))
}

// leadingInt converts the digits that text begins with. It stops after 18, which always
// fit in an int64.
func leadingInt(text string) (n int64, rest string) {
	i := 0
	for ; i+8 <= min(len(text), 16); i += 8 {
		w := load64(text[i:])
		if count := leadingDigits(w); count < 8 {
			return n*powersOfTen[count] + valueOfDigits(w, count), text[i+int(count):]
		}
		n = n*1e8 + valueOfDigits(w, 8)
	}
	for ; i < min(len(text), 18) && isDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, text[i:]
}

package chrome

import (
	"math"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
)

// times is an event's start and end, if ok.
type times struct {
	start, end model.Time
	ok         bool
}

// parseTimes takes the JSON of ts and dur.
func parseTimes(ts, dur string) times {
	start, ok := micros(ts)
	if !ok || dur == "" {
		return times{start, start, ok}
	}
	length, ok := micros(dur)
	end := start + length
	return times{start, end, ok && (end < start) == (length < 0)}
}

// maxMicros is the most microseconds that a Time can hold, with a fraction.
const maxMicros = math.MaxInt64/1000 - 1

var placeValues = [...]int64{1000, 100, 10, 1}

// micros converts a count of microseconds, written as a number or a string.
// It goes by the digits: a Unix time with nanoseconds does not fit a float64.
func micros(text string) (model.Time, bool) {
	if text != "" && text[0] == '"' {
		text = unquote(text)
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	us, rest := leadingInt(unsigned)
	if len(rest) == len(unsigned) {
		return floatMicros(text)
	}
	fraction, pointed := strings.CutPrefix(rest, ".")
	var tenths int64 // of a nanosecond, to round by
	for i := range len(fraction) {
		if !pointed || !isDigit(fraction[i]) {
			return floatMicros(text)
		}
		if i < len(placeValues) {
			tenths += int64(fraction[i]-'0') * placeValues[i]
		}
	}
	t := model.Time(us*1000 + (tenths+5)/10)
	if negative {
		t = -t
	}
	return t, us <= maxMicros
}

// floatMicros converts a count with an exponent.
func floatMicros(text string) (model.Time, bool) {
	if text == "" {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(f) < maxMicros) {
		return 0, false
	}
	whole, part := math.Modf(f)
	return model.Time(whole)*1000 + model.Time(math.Round(part*1000)), true
}

// leadingInt converts the digits that text begins with, up to as many as surely fit.
func leadingInt(text string) (n int64, rest string) {
	i := 0
	for ; i+8 <= min(len(text), 16) && digitsIn(load(text[i:])) == 8; i += 8 {
		// Neighbours are joined into pairs, then fours, then all eight.
		w := load(text[i:]) ^ '0'*lowBits
		w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
		w = (w*100 + w>>16) & 0x0000ffff0000ffff
		n = n*1e8 + int64(uint32(w*10000+w>>32))
	}
	for ; i < min(len(text), 18) && isDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, text[i:]
}

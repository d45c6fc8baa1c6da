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

// A stamp is the value of ts or dur.
type stamp struct {
	model.Time
	present, ok bool
}

func timesOf(ts, dur stamp) times {
	if !ts.ok || !dur.present {
		return times{ts.Time, ts.Time, ts.ok}
	}
	end := ts.Time + dur.Time
	return times{ts.Time, end, dur.ok && (end < ts.Time) == (dur.Time < 0)}
}

// maxMicros is the most microseconds that a Time can hold, with a fraction.
const maxMicros = math.MaxInt64/1000 - 1

var placeValues = [...]int64{1000, 100, 10, 1}

// stamp parses a count of microseconds, written as a number or a string.
func (p *parser) stamp(i int) (stamp, int) {
	text := p.text[i:]
	if t, n := decimalMicros(text); n > 0 && n < len(text) && text[n]|0x20 != 'e' && (text[0] != '0' || !isDigit(text[1])) {
		return stamp{t, true, true}, i + n
	}
	end := p.value(i, 1)
	if end < 0 {
		return stamp{}, end
	}
	if text = p.text[i:end]; text[0] == '"' {
		text = unquote(text)
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	t, n := decimalMicros(unsigned)
	ok := n > 0 && n == len(unsigned)
	if !ok {
		t, ok = floatMicros(text)
	} else if negative {
		t = -t
	}
	return stamp{t, true, ok}, end
}

// decimalMicros converts the digits and fraction that text begins with, and
// returns their length, or 0 if there are none or too many. It goes by the
// digits: a Unix time with nanoseconds does not fit a float64.
func decimalMicros(text string) (model.Time, int) {
	us, rest := leadingInt(text)
	n := len(text) - len(rest)
	if n == 0 || us > maxMicros || rest != "" && isDigit(rest[0]) {
		return 0, 0
	}
	var tenths int64 // of a nanosecond, to round by
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		n++
		for place := 0; n < len(text) && isDigit(text[n]); place, n = place+1, n+1 {
			if place < len(placeValues) {
				tenths += int64(text[n]-'0') * placeValues[place]
			}
		}
	}
	return model.Time(us*1000 + (tenths+5)/10), n
}

// floatMicros converts a count with an exponent.
func floatMicros(text string) (model.Time, bool) {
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
	for ; i+8 <= min(len(text), 16) && allDigits(load(text[i:])); i += 8 {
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

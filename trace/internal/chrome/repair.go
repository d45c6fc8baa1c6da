package chrome

import (
	"strings"

	"github.com/tracegap/tracegap/internal/model"
)

var lossRepaired = model.Loss{Name: "repaired_json", Meaning: "value read after mending: it has a bare inf, nan, backslash or control character"}

// nonNumbers are what tracers print for a number that JSON has no word for, the longer first.
var nonNumbers = []string{"infinity", "inf", "nan(ind)", "nan", "n/a"}

// repair mends what tracers that print their JSON by hand get wrong: a rate of
// inf or nan becomes null, and a path or name may have bare backslashes or
// control characters.
func repair(raw string) string {
	var out strings.Builder
	out.Grow(len(raw) + 16)
	inString := false
	for i := 0; i < len(raw); {
		n, mended := 1, ""
		switch c := raw[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			if end := escapeEnd(raw, i); end >= 0 {
				n = end - i
			} else {
				mended = `\\`
			}
		case inString && c < ' ':
			mended = " "
		case !inString:
			if length := nonNumber(raw[i:]); length > 0 {
				n, mended = length, "null"
			}
		}
		if mended == "" {
			mended = raw[i : i+n]
		}
		out.WriteString(mended)
		i += n
	}
	return out.String()
}

// nonNumber returns the length of the one that text begins with, sign and all, or 0.
func nonNumber(text string) int {
	sign := 0
	if text[0] == '-' || text[0] == '+' {
		sign = 1
	}
	for _, word := range nonNumbers {
		if end := sign + len(word); end <= len(text) && text[sign]|0x20 == word[0] && strings.EqualFold(text[sign:end], word) {
			return end
		}
	}
	return 0
}

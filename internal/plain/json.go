package plain

import (
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON escapes the unprintable characters that encoding/json leaves in its
// output, such as C1 controls and bidirectional overrides, and any second # in a row, with
// which a command to a CI runner could begin. The value is unchanged.
func JSON(data []byte) []byte {
	out := make([]byte, 0, len(data)+1)
	for i, r := range string(data) {
		if secondHash := r == '#' && i > 0 && data[i-1] == '#'; !secondHash && (r <= '~' || unicode.IsGraphic(r)) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

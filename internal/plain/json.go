package plain

import (
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON escapes the unprintable characters that encoding/json leaves in its
// output, such as C1 controls and bidirectional overrides. The value is unchanged.
func JSON(data []byte) []byte {
	out := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r <= '~' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

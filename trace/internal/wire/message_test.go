package wire

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

// FuzzMessage checks that a Message and a Reader, which share no code, find the same fields.
func FuzzMessage(f *testing.F) {
	for _, seed := range []string{
		"", "\x08\x01\x10\xac\x02\x22\x03abc", "\x80\x01\x05\x0a\x00", "\x09fixed-64\x0d1234\x08\x07",
		"\x08\xff\xff\xff\xff\xff\xff\xff\xff\x7f", "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02",
		"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7fa", "\x0a\x04abc", "\x08\x80", "\x08", "\x00\x01", "\x0b\x0c", "\x0c", "\x0e\x01", "\x0d123",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want []string
		m := MessageOf(data)
		for tag, value := m.Next(); tag != End; tag, value = m.Next() {
			if tag&7 == Delimited {
				got = append(got, fmt.Sprintf("%d: %q", tag>>3, m.Content(value)))
			} else {
				got = append(got, fmt.Sprintf("%d: %d", tag>>3, value))
			}
		}
		in := NewReader(bytes.NewReader(data), nil)
		for field := range in.Fields(Field{delimited: true, end: int64(len(data))}) {
			if field.delimited {
				want = append(want, fmt.Sprintf("%d: %q", field.Number, in.Bytes(field)))
			} else {
				want = append(want, fmt.Sprintf("%d: %d", field.Number, field.Value))
			}
		}
		if !slices.Equal(got, want) || (m.Err() == nil) != (in.Err() == nil) {
			t.Errorf("got %v and %v, want %v and %v", got, m.Err(), want, in.Err())
		}
	})
}

package wire

import "google.golang.org/protobuf/encoding/protowire"

// A Message is the unread part of a small message that is wholly in memory. Reading many
// small messages this way is several times faster than through [Reader.Fields].
type Message struct {
	rest    []byte
	damaged bool
}

// A Value is a field of a Message. Like a Reader, a Message skips fields of fixed size.
type Value struct {
	// Tag is the field's number shifted left by three, plus Varint or Delimited.
	Tag   uint64
	Int   int64
	Bytes []byte
}

// These complete the Tag of a Value.
const (
	Varint    = uint64(protowire.VarintType)
	Delimited = uint64(protowire.BytesType)
)

// MessageOf returns the Message that data encodes.
func MessageOf(data []byte) Message { return Message{rest: data} }

// Err returns ErrDamaged if Next has met a field that does not parse.
func (m *Message) Err() error {
	if m.damaged {
		return ErrDamaged
	}
	return nil
}

// Next reads the next field into v, and reports whether there is one.
func (m *Message) Next(v *Value) bool {
	for len(m.rest) > 0 {
		data, n := m.rest, 1
		if v.Tag = uint64(data[0]); v.Tag >= 0x80 {
			v.Tag, n = protowire.ConsumeVarint(data)
		}
		if number, _ := protowire.DecodeTag(v.Tag); n < 0 || number < protowire.MinValidNumber {
			break
		}
		data = data[n:]
		switch kind := v.Tag & 7; kind {
		case Varint, Delimited:
			var number uint64
			if len(data) > 0 && data[0] < 0x80 {
				number, n = uint64(data[0]), 1
			} else if number, n = protowire.ConsumeVarint(data); n < 0 {
				break
			}
			if data = data[n:]; kind == Varint {
				v.Int, m.rest = int64(number), data
				return true
			} else if number <= uint64(len(data)) {
				v.Bytes, m.rest = data[:number], data[number:]
				return true
			}
		case uint64(protowire.Fixed32Type), uint64(protowire.Fixed64Type):
			if n = protowire.ConsumeFieldValue(1, protowire.Type(kind), data); n >= 0 {
				m.rest = data[n:]
				continue
			}
		}
		break
	}
	m.damaged, m.rest = m.damaged || len(m.rest) > 0, nil
	return false
}

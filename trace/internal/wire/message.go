package wire

import "google.golang.org/protobuf/encoding/protowire"

// A Message is a small message that is wholly in memory. Reading many small messages this
// way is several times faster than through [Reader.Fields].
type Message struct {
	data    []byte
	at      int // the index of the first unread byte
	damaged bool
}

// A field's tag is its number shifted left by three, plus Varint or Delimited. No field has the tag End.
const (
	Varint    = uint64(protowire.VarintType)
	Delimited = uint64(protowire.BytesType)
	End       = 0
)

// MessageOf returns the Message that data encodes.
func MessageOf(data []byte) Message { return Message{data: data} }

// Err returns ErrDamaged if Next has met a field that does not parse.
func (m *Message) Err() error {
	if m.damaged {
		return ErrDamaged
	}
	return nil
}

// Next reads the next field, and returns its tag and its value or, if it is Delimited, its
// length. The tag is End if there is none. Like a Reader, it skips fields of fixed size.
func (m *Message) Next() (tag uint64, value int64) {
	data, at := m.data, m.at
	if at >= len(data) {
		return End, 0
	}
	// Nearly every field has a tag of one byte, and then a varint that cannot overflow.
	if tag = uint64(data[at]); tag < 0x80 && tag >= 1<<3 && tag&7&^Delimited == 0 {
		for i, shift := at+1, 0; i < len(data) && shift < 63; i, shift = i+1, shift+7 {
			if value |= int64(data[i]&0x7f) << (shift & 63); data[i] >= 0x80 {
				continue
			}
			if tag&7 == Varint {
				m.at = i + 1
				return tag, value
			} else if value < int64(len(data)-i) {
				m.at = i + 1 + int(value)
				return tag, value
			}
			break
		}
	}
	return m.nextUnusual()
}

// nextUnusual is Next for any field.
func (m *Message) nextUnusual() (tag uint64, value int64) {
	for m.at < len(m.data) {
		number, kind, tagSize := protowire.ConsumeTag(m.data[m.at:])
		if tagSize < 0 || kind == protowire.StartGroupType { // Groups are obsolete, and no trace has them.
			break
		}
		rest := m.data[m.at+tagSize:]
		size := protowire.ConsumeFieldValue(number, kind, rest)
		if size < 0 {
			break
		}
		if m.at += tagSize + size; kind == protowire.VarintType || kind == protowire.BytesType {
			first, _ := protowire.ConsumeVarint(rest)
			return protowire.EncodeTag(number, kind), int64(first)
		}
	}
	m.damaged, m.at = m.at < len(m.data), len(m.data)
	return End, 0
}

// Content returns the bytes of the Delimited field that Next has just read, given its length.
func (m *Message) Content(length int64) []byte { return m.data[m.at-int(length) : m.at] }

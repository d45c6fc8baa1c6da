package xspace

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/wire"
)

// This file decodes XEvent messages, which make up nearly all of a file.

// fewStats is more than the number of useful stats on any real event. Those beyond it
// are charged to the budget.
const fewStats = 8

// readEvent reads an XEvent into e and d.ids, except for its line and handoff. Origin is that of
// its line. It reports false for a total of many events, which has no start time.
func (d *dictionary) readEvent(in *wire.Reader, message wire.Field, origin int64, e *event) (timed bool) {
	var id, offset, duration, correlation int64
	d.ids, d.rest, timed = eventIDs{}, d.rest[:0], true
	fields := wire.MessageOf(in.Bytes(message))
	for tag, value := fields.Next(); tag != wire.End; tag, value = fields.Next() {
		switch tag {
		case 1<<3 | wire.Varint:
			id = value
		case 2<<3 | wire.Varint:
			offset = value
		case 3<<3 | wire.Varint:
			duration = value
		case 4<<3 | wire.Delimited:
			d.readStat(in, fields.Content(value), &correlation)
		case 5<<3 | wire.Varint: // This is a count of occurrences.
			timed = false
		}
	}
	if in.Fail(fields.Err()); !timed || in.Err() != nil {
		return false
	}
	shared := d.sharedEvent(id)
	for _, text := range shared.longTexts {
		in.Fail(d.budget.SpendReference(text))
	}
	if e.attributes, e.correlation = shared.attributes, correlation; correlation == 0 {
		e.correlation = shared.correlation
	}
	at := func(ps int64) model.Time { return model.Time(origin + (ps+500)/1000) }
	e.start, e.end = at(offset), at(offset+duration)
	return true
}

// readStat reads one of an event's XStats into correlation, d.ids or d.rest. IDs differ from
// event to event, so they must not keep events from sharing attributes. The text of a stat in
// d.rest refers to data.
func (d *dictionary) readStat(in *wire.Reader, data []byte, correlation *int64) {
	var s stat
	fields := wire.MessageOf(data)
	for tag, value := fields.Next(); tag != wire.End; tag, value = fields.Next() {
		switch tag {
		case 1<<3 | wire.Varint:
			s.id = value
		case unsignedValue<<3 | wire.Varint, signedValue<<3 | wire.Varint, refValue<<3 | wire.Varint:
			s.field, s.value = int(tag>>3), value
		case textValue<<3 | wire.Delimited:
			s.field, s.text = textValue, unsafe.String(unsafe.SliceData(fields.Content(value)), value)
		}
	}
	in.Fail(fields.Err())
	switch m, isNumber := d.stats.get(s.id), s.field == signedValue || s.field == unsignedValue; {
	case m.setID != nil && isNumber:
		m.setID(&d.ids, s.value)
	case m.setID != nil:
		m.setID(&d.ids, parseID(d.text(s)))
	case m.set == nil:
	case isNumber && s.value != 0 && m.name == correlationStat:
		*correlation = s.value
	default:
		if d.rest = append(d.rest, s); len(d.rest) > fewStats {
			in.CountItem()
		}
	}
}

// A sharedEvent is what the events with one metadata ID and the same stats have in common.
type sharedEvent struct {
	event
	longTexts []string // those of its strings whose every use is charged to the budget
}

// sharedEvent returns the event with the given metadata ID and the stats in d.rest.
func (d *dictionary) sharedEvent(id int64) *sharedEvent {
	m := d.events.get(id)
	if m == nil || len(d.rest) > 0 {
		return d.sharedWithStats(id)
	}
	if m.plain == nil {
		m.plain = d.sharedWithStats(id)
	}
	return m.plain
}

func (d *dictionary) sharedWithStats(id int64) *sharedEvent {
	key := binary.LittleEndian.AppendUint64(d.key[:0], uint64(id))
	for i := range d.rest {
		s := &d.rest[i]
		key = binary.LittleEndian.AppendUint64(key, uint64(s.id))
		key = binary.LittleEndian.AppendUint64(key, uint64(s.value))
		key = binary.LittleEndian.AppendUint64(key, uint64(len(s.text))<<8|uint64(s.field))
		key = append(key, s.text...)
	}
	d.key = key
	shared, ok := d.shared.Get(unsafe.String(&d.key[0], len(d.key)))
	if ok {
		return shared
	}
	for i := range d.rest {
		d.rest[i].text = strings.Clone(d.rest[i].text)
	}
	shared = &sharedEvent{event: d.with(d.base(id), d.rest)}
	for _, text := range shared.texts() {
		if len(*text) > limit.LongName {
			shared.longTexts = append(shared.longTexts, *text)
		}
	}
	d.shared.Put(string(d.key), shared)
	return shared
}

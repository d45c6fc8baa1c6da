package xspace

import (
	"strconv"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/trace/internal/repeat"
	"github.com/tracegap/tracegap/trace/internal/wire"
)

// A dictionary holds everything in an XPlane except its lines. Events and stats refer to
// their names by ID, and the dictionary resolves those IDs.
type dictionary struct {
	plane
	events idTable[*eventMetadata]
	stats  idTable[statMetadata]
	own    []stat // the stats of the plane itself
	budget *limit.Budget

	shared repeat.Map[string, *sharedEvent] // the events built so far, by their metadata ID and stats

	// These describe the latest event, and are reused for the next.
	ids  eventIDs
	rest []stat // the stats that are used, other than IDs
	key  []byte // a key of shared
}

// An idTable maps IDs to values. The profiler counts its IDs from zero, so most need no hashing.
type idTable[V any] struct {
	dense  []V
	sparse map[int64]V
	count  int64
}

func (t *idTable[V]) put(id int64, value V) {
	// Entries come in any order. The bound keeps a few large IDs from taking much memory.
	if t.count++; id < 0 || id >= 256+2*t.count {
		t.sparse = put(t.sparse, id, value)
		return
	}
	for int64(len(t.dense)) <= id {
		t.dense = append(t.dense, t.sparse[int64(len(t.dense))])
	}
	t.dense[id] = value
}

// get returns the value of an ID, or the zero value.
func (t *idTable[V]) get(id int64) V {
	if uint64(id) < uint64(len(t.dense)) {
		return t.dense[id]
	}
	return t.sparse[id]
}

// An eventMetadata holds the name and stats that all events with one metadata ID have.
type eventMetadata struct {
	name  string
	stats []stat
	base  event        // an event with that name and those stats; built on first use
	plain *sharedEvent // that of the events with no stats of their own; built on first use
}

// A statMetadata names the stats that have one ID.
type statMetadata struct {
	name  string
	set   func(e *event, value string)     // nil if the stat is not used
	setID func(ids *eventIDs, value int64) // nil unless the stat is one of idStats
}

// A stat is an XStat message: the ID of its name, and a value.
type stat struct {
	id    int64
	field int // the number of the field that holds the value
	value int64
	text  string
}

// These are the numbers of the fields that may hold a stat's value. A refValue is the ID
// of a statMetadata whose name is the value.
const (
	unsignedValue = 3
	signedValue   = 4
	textValue     = 5
	refValue      = 7
)

// readDictionary reads an XPlane message, and skips its lines.
func readDictionary(in *wire.Reader, plane wire.Field, budget *limit.Budget) *dictionary {
	d := &dictionary{budget: budget}
	for f := range in.Fields(plane) {
		switch {
		case f.Is(2):
			d.name = in.Text(f)
		case f.Is(4):
			id, m := readMetadata(in, f)
			d.events.put(id, &m)
		case f.Is(5):
			id, m := readMetadata(in, f)
			d.stats.put(id, statMetadata{m.name, stats[m.name], idStats[m.name]})
		case f.Is(6):
			d.own = appendStat(d.own, in, f)
		}
	}
	return d
}

// put sets m[key], and creates the map if it is nil.
func put[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// readMetadata reads an entry of the map of event metadata or of stat metadata. Both
// have the name in the same field.
func readMetadata(in *wire.Reader, entry wire.Field) (id int64, m eventMetadata) {
	in.CountItem()
	for f := range in.Fields(entry) {
		if f.IsInt(1) {
			id = f.Value
		} else if f.Is(2) {
			for f := range in.Fields(f) {
				if f.Is(2) {
					m.name = in.Text(f)
				} else if f.Is(5) {
					m.stats = appendStat(m.stats, in, f)
				}
			}
		}
	}
	return id, m
}

// appendStat reads an XStat of a plane or of metadata, and appends it to list.
func appendStat(list []stat, in *wire.Reader, message wire.Field) []stat {
	var s stat
	for f := range in.Fields(message) {
		switch {
		case f.IsInt(1):
			s.id = f.Value
		case f.IsInt(unsignedValue), f.IsInt(signedValue), f.IsInt(refValue):
			s.field, s.value = f.Number, f.Value
		case f.Is(textValue):
			s.field, s.text = f.Number, in.Text(f)
		}
	}
	in.CountItem()
	return append(list, s)
}

// droppedEvents returns how many events the plane says that it lacks.
func (d *dictionary) droppedEvents() int {
	for _, s := range d.own {
		if d.stats.get(s.id).name == "dropped_traces" {
			return plausibleCount(d.text(s))
		}
	}
	return 0
}

// text returns the value of a stat as text.
func (d *dictionary) text(s stat) string {
	switch s.field {
	case refValue:
		return d.stats.get(s.value).name
	case unsignedValue:
		return strconv.FormatUint(uint64(s.value), 10)
	case signedValue:
		return strconv.FormatInt(s.value, 10)
	}
	return s.text
}

func (d *dictionary) gpuName() string {
	for _, s := range d.own {
		if d.stats.get(s.id).name == "gpu_device_name" {
			return d.text(s)
		}
	}
	return ""
}

// base returns an event with only the name and stats of the given metadata ID.
func (d *dictionary) base(id int64) event {
	m := d.events.get(id)
	if m == nil {
		return event{attributes: new(attributes)}
	}
	if m.base.attributes == nil {
		m.base = d.with(event{attributes: &attributes{name: m.name}}, m.stats)
	}
	return m.base
}

// with returns e with the stats applied to a new copy of its attributes.
func (d *dictionary) with(e event, list []stat) event {
	e.attributes = new(*e.attributes)
	for _, s := range list {
		if set := d.stats.get(s.id).set; set != nil {
			set(&e, d.text(s))
		}
	}
	return e
}

// Package repeat has a map for keys that are looked up in the same order again and again,
// as the names of a trace's events are in each step.
package repeat

// A Map remembers which key followed each key, and tries that before it hashes. The zero Map
// is empty. It is not safe for concurrent use, not even for Get alone.
type Map[K comparable, V any] struct {
	entries map[K]*entry[K, V]
	last    *entry[K, V]
}

type entry[K comparable, V any] struct {
	key   K
	value V
	next  *entry[K, V]
}

// Get returns the value of key, and whether there is one. It does not keep key.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if last := m.last; last != nil && last.next != nil && last.next.key == key {
		m.last = last.next
		return m.last.value, true
	} else if last != nil && last.key == key {
		return last.value, true
	}
	e := m.entries[key]
	if e == nil {
		return value, false
	}
	m.follow(e)
	return e.value, true
}

// Put adds a key that Get did not find.
func (m *Map[K, V]) Put(key K, value V) {
	if m.entries == nil {
		m.entries = map[K]*entry[K, V]{}
	}
	e := &entry[K, V]{key: key, value: value}
	m.entries[key] = e
	m.follow(e)
}

func (m *Map[K, V]) follow(e *entry[K, V]) {
	if m.last != nil {
		m.last.next = e
	}
	m.last = e
}

// Package flat is a hash table that finds an entry with one cache miss.
// A Go map that is out of the cache takes five in a row.
package flat

import (
	"iter"
	"math/bits"
	"slices"
)

// Map holds values under keys other than zero. The zero value is empty. Keys that
// collide cost a scan, so the size must be bounded where a remote chooses them.
type Map[K ~uint64, V any] struct {
	entries []entry[K, V] // a power of two, at most half full
	shift   uint8
	n       int
}

type entry[K ~uint64, V any] struct {
	key   K
	value V
}

// Len is the number of entries.
func (m *Map[K, V]) Len() int { return m.n }

func (m *Map[K, V]) home(key K) int { return int(uint64(key) * 0x9e3779b97f4a7c15 >> (m.shift & 63)) }

func (m *Map[K, V]) slot(key K) int {
	i := m.home(key)
	for m.entries[i].key != key && m.entries[i].key != 0 {
		i = (i + 1) & (len(m.entries) - 1)
	}
	return i
}

// Get returns the value under key.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if m.n == 0 {
		return value, false
	}
	e := &m.entries[m.slot(key)]
	return e.value, e.key != 0
}

// Values yields the values, in no useful order.
func (m *Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, e := range m.entries {
			if e.key != 0 && !yield(e.value) {
				return
			}
		}
	}
}

// Put sets the value under key. It ignores the key zero.
func (m *Map[K, V]) Put(key K, value V) {
	if key == 0 {
		return
	}
	if 2*m.n >= len(m.entries) {
		m.rebuild(max(2*len(m.entries), 8), m.entries)
	}
	e := &m.entries[m.slot(key)]
	if e.key == 0 {
		m.n++
	}
	*e = entry[K, V]{key, value}
}

func (m *Map[K, V]) rebuild(size int, entries []entry[K, V]) {
	*m = Map[K, V]{entries: make([]entry[K, V], size), shift: uint8(bits.LeadingZeros64(uint64(size - 1)))}
	for _, e := range entries {
		m.Put(e.key, e.value)
	}
}

// Delete removes key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	if _, ok := m.Get(key); !ok {
		return
	}
	// Entries that were pushed past the hole move back into it.
	hole, mask := m.slot(key), len(m.entries)-1
	for i := (hole + 1) & mask; m.entries[i].key != 0; i = (i + 1) & mask {
		if (i-m.home(m.entries[i].key))&mask >= (i-hole)&mask {
			m.entries[hole], hole = m.entries[i], i
		}
	}
	m.entries[hole] = entry[K, V]{}
	m.n--
}

// DeleteFunc removes every entry whose value del returns true for.
func (m *Map[K, V]) DeleteFunc(del func(V) bool) {
	m.rebuild(len(m.entries), slices.DeleteFunc(m.entries, func(e entry[K, V]) bool { return e.key == 0 || del(e.value) }))
}

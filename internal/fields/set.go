// Package fields keeps the named values of a player, an entity or a room, and
// encodes them whole or as the changes since a version. It does no I/O.
// docs/protocol/fields.md has the format.
package fields

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits of a [Set].
const (
	MaxSize   = 4096 // bytes of names and values together
	MaxFields = 256
	MaxName   = 64 // bytes
)

// maxDeleted is how many deletions a set remembers. A viewer who is further
// behind gets the whole set.
const maxDeleted = 16

// Errors, which come wrapped with the field's name.
var (
	ErrName       = errors.New("bad field name")
	ErrTooLarge   = errors.New("fields too large")
	ErrServerOnly = errors.New("only the server may write this field")
	ErrMalformed  = errors.New("malformed fields")
)

// Version counts the changes to a set. Zero is the empty set it began as.
type Version uint64

type entry struct {
	name    string
	value   []byte
	version Version
	appends []appended // its latest changes, if those only appended and trimmed
	rule    Rule
	deleted bool
	created bool // its last change made it
	byOwner bool // its last change came by ApplyOwner
}

// Set is a collection of named values. The zero value is empty and ready. It
// is not safe for concurrent use, and is copied with [Set.Clone].
type Set struct {
	entries       []entry // by name, remembered deletions among them
	public        []byte  // what Public returns; empty while stale
	rules         Rules
	latest        [Owner + 1]Version // the last change that each kind of viewer is told of
	floor         Version            // the newest deletion that is forgotten
	listed        Version            // the last change to a field on the roster
	size          int32
	live          int32
	tracksAppends bool
}

// CheckName says why a field cannot have this name.
func CheckName(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: it is empty", ErrName)
	case len(name) > MaxName:
		return fmt.Errorf("%w: %.20q... has %d bytes, and the most is %d", ErrName, name, len(name), MaxName)
	case !utf8.ValidString(name):
		return fmt.Errorf("%w: %q is not UTF-8", ErrName, name)
	}
	return nil
}

// UseRules puts the set under rules, which it keeps and which must not change.
// Call it before anything is encoded.
func (s *Set) UseRules(rules Rules) {
	s.rules, s.public = rules, s.public[:0]
	for i := range s.entries {
		s.entries[i].rule = rules[s.entries[i].name]
	}
}

// Len returns the number of fields.
func (s *Set) Len() int { return int(s.live) }

// Size returns the bytes of all names and values.
func (s *Set) Size() int { return int(s.size) }

// Version returns the version of the last change.
func (s *Set) Version() Version { return s.latest[Owner] }

// ListedVersion returns the version of the last change to a field on the roster.
func (s *Set) ListedVersion() Version { return s.listed }

// Changed reports whether viewer has anything to learn since a version.
func (s *Set) Changed(since Version, viewer Audience) bool { return s.latest[viewer] > since }

// Get returns a field's value, which is valid until the set next changes.
func (s *Set) Get(name string) (value []byte, ok bool) {
	if i, found := s.find(name); found && !s.entries[i].deleted {
		return s.entries[i].value, true
	}
	return nil, false
}

// Created reports whether a field's last change was the one that made it.
func (s *Set) Created(name string) bool {
	i, found := s.find(name)
	return found && s.entries[i].created
}

// All yields the fields in the order of their names.
func (s *Set) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for i := range s.entries {
			if e := &s.entries[i]; !e.deleted && !yield(e.name, e.value) {
				return
			}
		}
	}
}

// Put copies value into a field. Writing what is there already changes nothing.
func (s *Set) Put(name string, value []byte) error {
	size, live := s.Size()+len(name)+len(value), s.Len()+1
	i, found := s.find(name)
	if found && !s.entries[i].deleted {
		size, live = size-len(name)-len(s.entries[i].value), live-1
	} else if err := CheckName(name); err != nil {
		return err
	}
	if err := checkRoom(size, live, 1); err != nil {
		return fmt.Errorf("field %q: %w", name, err)
	}
	if !found {
		s.insert(i, name)
	}
	s.write(i, value)
	return nil
}

// Delete removes a field, and reports whether it was there.
func (s *Set) Delete(name string) bool {
	i, found := s.find(name)
	if !found || !s.erase(i) {
		return false
	}
	s.pruneDeleted()
	return true
}

// Clone returns a set that shares only the rules with s.
func (s *Set) Clone() Set {
	c := *s
	c.entries, c.public = slices.Clone(s.entries), nil
	for i := range c.entries {
		c.entries[i].value = bytes.Clone(c.entries[i].value)
		c.entries[i].appends = slices.Clone(c.entries[i].appends)
	}
	return c
}

// Equal reports whether two sets hold the same names and values.
func (s *Set) Equal(t *Set) bool {
	for name, value := range s.All() {
		if other, ok := t.Get(name); !ok || !bytes.Equal(value, other) {
			return false
		}
	}
	return s.live == t.live
}

func checkRoom(size, live, scale int) error {
	if size > scale*MaxSize {
		return fmt.Errorf("%w: names and values would take %d bytes, and the most is %d", ErrTooLarge, size, scale*MaxSize)
	}
	if live > scale*MaxFields {
		return fmt.Errorf("%w: there would be %d, and the most is %d", ErrTooLarge, live, scale*MaxFields)
	}
	return nil
}

func (s *Set) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
}

// insert makes a place for name, which write then fills.
func (s *Set) insert(i int, name string) {
	s.entries = slices.Insert(s.entries, i, entry{name: name, rule: s.rules[name], deleted: true})
}

func (s *Set) write(i int, value []byte) (changed bool) {
	e := &s.entries[i]
	created := e.deleted
	if created {
		e.deleted = false
		s.live++
		s.size += int32(len(e.name))
	} else if bytes.Equal(e.value, value) {
		return false
	}
	if s.tracksAppends {
		e.noteAppend(value)
	}
	s.size += int32(len(value) - len(e.value))
	if cap(e.value) > 2*len(value)+32 {
		e.value = nil // otherwise every field could come to hold a buffer of MaxSize bytes
	}
	e.value, e.created = append(e.value[:0], value...), created
	s.touch(e)
	return true
}

func (s *Set) erase(i int) (changed bool) {
	e := &s.entries[i]
	if e.deleted {
		return false
	}
	s.live--
	s.size -= int32(len(e.name) + len(e.value))
	e.value, e.appends, e.deleted, e.created = nil, nil, true, false
	s.touch(e)
	return true
}

func (s *Set) touch(e *entry) {
	e.version, e.byOwner = s.Version()+1, false
	for viewer := range Owner + 1 {
		if e.rule.updates(viewer) {
			s.latest[viewer] = e.version
		}
	}
	if e.rule.Listed {
		s.listed = e.version
	}
	if e.rule.shows(All) {
		s.public = s.public[:0]
	}
}

// pruneDeleted drops the oldest deletions beyond maxDeleted.
func (s *Set) pruneDeleted() {
	for len(s.entries)-s.Len() > maxDeleted {
		oldest := -1
		for i := range s.entries {
			if e := &s.entries[i]; e.deleted && (oldest < 0 || e.version < s.entries[oldest].version) {
				oldest = i
			}
		}
		s.floor = s.entries[oldest].version
		s.entries = slices.Delete(s.entries, oldest, oldest+1)
	}
}

package fields

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/throngnet/throng/internal/binread"
)

const (
	wholeMark = 0x00 // a first byte: fields that are not listed are deleted
	deleteBit = 0x80 // in a name's length: no value follows
)

// MaxEncoded is the most bytes that encoding a set within its limits appends.
const MaxEncoded = 1 + MaxSize + 3*MaxFields + maxDeleted*(1+MaxName)

// AppendAll appends every field that viewer may see. Applied to any set, the
// result replaces what that set held. An encoding does not carry its length.
func (s *Set) AppendAll(dst []byte, viewer Audience) []byte {
	return s.appendWhole(dst, func(e *entry) bool { return e.rule.shows(viewer) })
}

// AppendLight is AppendAll without the heavy fields, which a [Delta] can bring later.
func (s *Set) AppendLight(dst []byte, viewer Audience) []byte {
	return s.appendWhole(dst, func(e *entry) bool { return e.rule.shows(viewer) && !e.heavy() })
}

// AppendListed is AppendAll for the fields on the roster.
func (s *Set) AppendListed(dst []byte) []byte {
	return s.appendWhole(dst, func(e *entry) bool { return e.rule.Listed })
}

func (s *Set) appendWhole(dst []byte, wanted func(*entry) bool) []byte {
	dst = append(dst, wholeMark)
	for i := range s.entries {
		if e := &s.entries[i]; !e.deleted && wanted(e) {
			dst = e.append(dst)
		}
	}
	return dst
}

// Public returns AppendAll(nil, All), which it encodes once for all viewers.
// The result is valid until the set next changes.
func (s *Set) Public() []byte {
	if len(s.public) == 0 {
		s.public = s.AppendAll(s.public, All)
	}
	return s.public
}

// AppendSince appends what brings viewer up to date from version since, or from
// any later one. It appends nothing where nothing has changed for that viewer,
// and everything where deletions that old are forgotten.
func (s *Set) AppendSince(dst []byte, since Version, viewer Audience) []byte {
	if !s.Changed(since, viewer) {
		return dst
	}
	if since < s.floor {
		return s.AppendAll(dst, viewer)
	}
	for i := range s.entries {
		if e := &s.entries[i]; e.version > since && e.rule.updates(viewer) {
			dst = e.append(dst)
		}
	}
	return dst
}

// AppendOthersSince is AppendSince for an owner who remembers its own writes: it
// leaves out the fields that ApplyOwner changed last.
func (s *Set) AppendOthersSince(dst []byte, since Version) []byte {
	if since < s.floor {
		return s.AppendAll(dst, Owner)
	}
	for i := range s.entries {
		if e := &s.entries[i]; e.version > since && !e.byOwner {
			dst = e.append(dst)
		}
	}
	return dst
}

// OthersChanged reports whether AppendOthersSince would append anything.
func (s *Set) OthersChanged(since Version) bool {
	return since < s.floor || slices.ContainsFunc(s.entries, func(e entry) bool { return e.version > since && !e.byOwner })
}

// Ignores reports whether ApplyOwner would leave out any change of an encoding.
func (s *Set) Ignores(encoded []byte) bool {
	for b := bytes.TrimPrefix(encoded, []byte{wholeMark}); len(b) > 0; {
		o, rest, err := cutOp(b)
		if b = rest; err != nil || s.rules[string(o.name)].ServerOnly {
			return true
		}
	}
	return false
}

// AppendNamed appends the fields with these names, which must be in order, and
// a deletion for each that the set lacks.
func (s *Set) AppendNamed(dst []byte, names ...string) []byte {
	for _, name := range names {
		value, ok := s.Get(name)
		e := entry{name: name, value: value, deleted: !ok}
		dst = e.append(dst)
	}
	return dst
}

func (e *entry) append(dst []byte) []byte {
	if e.deleted {
		return append(append(dst, byte(len(e.name))|deleteBit), e.name...)
	}
	dst = append(append(dst, byte(len(e.name))), e.name...)
	return append(binary.AppendUvarint(dst, uint64(len(e.value))), e.value...)
}

// op is one decoded write or deletion.
type op struct {
	name, value []byte
	deleted     bool
}

func cutOp(b []byte) (o op, rest []byte, err error) {
	r := binread.New(b)
	first := r.Uint8()
	o.name, o.deleted = r.Take(int(first&^deleteBit)), first&deleteBit != 0
	if len(o.name) == 0 || len(o.name) > MaxName || !utf8.Valid(o.name) {
		return op{}, nil, fmt.Errorf("%w: a name is empty, too long, cut short or not UTF-8", ErrMalformed)
	}
	if !o.deleted {
		o.value = r.Bytes(len(b))
	}
	if r.Failed() {
		return op{}, nil, fmt.Errorf("%w: the value of %q is cut short", ErrMalformed, o.name)
	}
	return o, r.Unread(), nil
}

// Apply makes the changes in an encoding from a trusted writer, and appends to
// changed the names whose values now differ. On an error nothing has changed.
//
// It allows twice the limits, because a viewer keeps the old values of AddOnly fields,
// which the owner may since have shrunk to make room for others.
func (s *Set) Apply(encoded []byte, changed []string) ([]string, error) {
	return s.apply(encoded, changed, false)
}

// ApplyOwner is Apply for what a player says of itself. It holds the set to its
// limits and leaves ServerOnly fields as they are, whatever the encoding says.
func (s *Set) ApplyOwner(encoded []byte, changed []string) ([]string, error) {
	return s.apply(encoded, changed, true)
}

func (s *Set) apply(b []byte, changed []string, byOwner bool) ([]string, error) {
	whole := len(b) > 0 && b[0] == wholeMark
	if whole {
		b = b[1:]
	}
	if err := s.check(b, whole, byOwner); err != nil {
		return changed, err
	}
	// Both lists are in order, so one pass merges them.
	i := 0
	pass := func() {
		if whole && (!byOwner || !s.entries[i].rule.ServerOnly) && s.erase(i) {
			changed = append(changed, s.entries[i].name)
		}
		i++
	}
	for len(b) > 0 {
		var o op
		o, b, _ = cutOp(b)
		for i < len(s.entries) && s.entries[i].name < string(o.name) {
			pass()
		}
		if byOwner && s.rules[string(o.name)].ServerOnly {
			continue
		}
		if i == len(s.entries) || s.entries[i].name != string(o.name) {
			if o.deleted {
				continue
			}
			s.insert(i, string(o.name))
		}
		if o.deleted && s.erase(i) || !o.deleted && s.write(i, o.value) {
			s.entries[i].byOwner = byOwner
			changed = append(changed, s.entries[i].name)
		}
		i++
	}
	for whole && i < len(s.entries) {
		pass()
	}
	s.pruneDeleted()
	return changed, nil
}

// check parses b and works out whether the result would fit.
func (s *Set) check(b []byte, whole, byOwner bool) error {
	size, live, scale := s.Size(), s.Len(), 2
	if byOwner {
		scale = 1
	}
	if whole {
		size, live = 0, 0
		for i := range s.entries {
			if e := &s.entries[i]; byOwner && e.rule.ServerOnly && !e.deleted {
				size, live = size+len(e.name)+len(e.value), live+1
			}
		}
	}
	var last []byte
	for i := 0; len(b) > 0; {
		o, rest, err := cutOp(b)
		if err != nil {
			return err
		}
		if bytes.Compare(last, o.name) >= 0 {
			return fmt.Errorf("%w: %q is out of order", ErrMalformed, o.name)
		}
		b, last = rest, o.name
		if byOwner && s.rules[string(o.name)].ServerOnly {
			continue
		}
		for i < len(s.entries) && s.entries[i].name < string(o.name) {
			i++
		}
		if !whole && i < len(s.entries) && s.entries[i].name == string(o.name) && !s.entries[i].deleted {
			size, live = size-len(o.name)-len(s.entries[i].value), live-1
		}
		if !o.deleted {
			size, live = size+len(o.name)+len(o.value), live+1
		}
	}
	return checkRoom(size, live, scale)
}

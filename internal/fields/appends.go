package fields

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/throngnet/throng/internal/binread"
)

const (
	// minKept is the least overlap, in bytes, that is worth not sending again.
	minKept = 8
	// maxAppends is how many a field remembers. A receiver who is further behind gets
	// the whole value.
	maxAppends = 128
)

// appended is a change that added bytes to the end of a value, and perhaps took some
// from its start.
type appended struct {
	base  Version // of the value that it changed
	added int
}

// TrackAppends has the set notice, from now on, each write that only appends to a
// value and trims its start. It is found from the values alone, so it is noticed on
// every node of a cluster, whoever wrote it and however.
func (s *Set) TrackAppends() { s.tracksAppends = true }

// noteAppend comes before the entry is given a new value.
func (e *entry) noteAppend(value []byte) {
	kept := 0
	if min(len(e.value), len(value)) >= minKept {
		kept = overlap(e.value, value)
	}
	if kept < minKept {
		e.appends = nil
		return
	}
	if len(e.appends) == maxAppends {
		e.appends = slices.Delete(e.appends, 0, 1)
	}
	e.appends = append(e.appends, appended{e.version, len(value) - kept})
}

// overlap returns the length of the longest end of a that b starts with. It is
// the Knuth-Morris-Pratt search, so a repetitive value costs no more than another.
func overlap(a, b []byte) int {
	var border [MaxSize]uint16 // of each prefix of b
	b = b[:min(len(a), len(b), len(border))]
	extend := func(n int, next byte) int {
		for n > 0 && b[n] != next {
			n = int(border[n-1])
		}
		if b[n] == next {
			n++
		}
		return n
	}
	for i := 1; i < len(b); i++ {
		border[i] = uint16(extend(int(border[i-1]), b[i]))
	}
	n := 0
	for _, next := range a[len(a)-len(b):] {
		n = extend(n, next)
	}
	return n
}

// keptSince returns how much of the start of the value was the end of it at a version.
func (e *entry) keptSince(since Version) int {
	if e.version <= since {
		return 0
	}
	kept := len(e.value)
	for _, a := range slices.Backward(e.appends) {
		if kept -= a.added; a.base <= since {
			return max(kept, 0)
		}
	}
	return 0
}

// appendJoined appends the whole value that a change gives a field of s, which may be
// nil. It fails if the field is shorter than what is kept.
func (s *Set) appendJoined(dst []byte, c *Change) ([]byte, bool) {
	var old []byte
	if s != nil {
		old, _ = s.Get(c.Name)
	}
	if c.Kept > len(old) {
		return dst, false
	}
	return append(append(dst, old[len(old)-c.Kept:]...), c.Value...), true
}

// AppendWrite is [Set.AppendNamed] in the form of an Append record. Sent gives the
// version of a field that the server last got, if only its new end is to go. The
// server may have written the field meanwhile, so such an entry has a checksum.
func (s *Set) AppendWrite(dst []byte, sent map[string]Version, names ...string) []byte {
	for _, name := range names {
		value, ok := s.Get(name)
		c := Change{Name: name, Value: value, Deleted: !ok}
		if i, _ := s.find(name); ok && sent[name] != 0 {
			c.Kept = s.entries[i].keptSince(sent[name])
			c.Value = value[c.Kept:]
		}
		if dst = binary.AppendUvarint(dst, uint64(c.Kept)); c.Kept > 0 {
			dst = binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(value))
		}
		dst = c.Append(dst)
	}
	return dst
}

// ExpandWrite appends the plain encoding of what AppendWrite made. It leaves out each
// entry that extends a value which the set does not hold, and reports whether none did.
func (s *Set) ExpandWrite(dst, write []byte) (_ []byte, all bool, err error) {
	var value []byte
	for all = true; len(write) > 0; {
		r, sum := binread.New(write), uint32(0)
		kept := int(r.Uvarint(MaxSize))
		if kept > 0 {
			sum = r.Uint32()
		}
		if r.Failed() || len(dst) > 2*MaxEncoded {
			return dst, false, fmt.Errorf("%w: an append is cut short or too long", ErrMalformed)
		}
		var o op
		if o, write, err = cutOp(r.Unread()); err != nil {
			return dst, false, err
		}
		c := Change{Name: string(o.name), Value: o.value, Kept: kept, Deleted: o.deleted}
		var ok bool
		if value, ok = s.appendJoined(value[:0], &c); !ok || kept > 0 && crc32.ChecksumIEEE(value) != sum {
			all = false
			continue
		}
		c.Value = value
		dst = c.Append(dst)
	}
	return dst, all, nil
}

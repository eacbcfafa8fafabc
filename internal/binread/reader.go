// Package binread reads integers and byte strings from untrusted input. It is the
// one reader behind all of Throng's binary formats.
package binread

import (
	"encoding/binary"
	"fmt"
)

// Reader takes values off the front of a buffer. Its first failure empties it, and
// later reads give zero, so a decoder need only check once, at its end. The slices
// that it returns alias the buffer.
type Reader struct {
	b     []byte
	fault string
}

// New returns a reader of b.
func New(b []byte) Reader { return Reader{b: b} }

// Fail rejects the input. Only the first reason is kept.
func (r *Reader) Fail(reason string) {
	if r.b = nil; r.fault == "" {
		r.fault = reason
	}
}

// Failed reports whether the input has been rejected.
func (r *Reader) Failed() bool { return r.fault != "" }

// Check returns nil, or if the input has been rejected, kind wrapped with the reason.
func (r *Reader) Check(kind error) error {
	if r.fault == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", kind, r.fault)
}

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.b) > 0 }

// Unread returns what is left, without taking it.
func (r *Reader) Unread() []byte { return r.b }

// Rest takes all that is left.
func (r *Reader) Rest() []byte { return r.Take(len(r.b)) }

// Take takes n bytes.
func (r *Reader) Take(n int) (b []byte) {
	if n > len(r.b) {
		r.Fail("it is cut short")
		return nil
	}
	b, r.b = r.b[:n:n], r.b[n:]
	return b
}

// Uint8 takes a byte.
func (r *Reader) Uint8() uint8 {
	if b := r.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint16 takes two bytes, big-endian.
func (r *Reader) Uint16() uint16 { return uint16(r.Uint(2)) }

// Uint32 takes four bytes, big-endian.
func (r *Reader) Uint32() uint32 { return uint32(r.Uint(4)) }

// Uint takes n bytes, big-endian.
func (r *Reader) Uint(n int) (v uint64) {
	for _, c := range r.Take(n) {
		v = v<<8 | uint64(c)
	}
	return v
}

// LittleUint takes n bytes, little-endian.
func (r *Reader) LittleUint(n int) (v uint64) {
	for i, c := range r.Take(n) {
		v |= uint64(c) << (8 * i)
	}
	return v
}

// Uvarint takes a varint that may be at most limit.
func (r *Reader) Uvarint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.b)
	if n <= 0 || v > limit {
		r.Fail("a number is cut short or out of range")
		return 0
	}
	r.b = r.b[n:]
	return v
}

// Varint takes a zigzag varint that may be from -limit to limit.
func (r *Reader) Varint(limit uint64) int64 {
	u := r.Uvarint(2 * limit)
	return int64(u>>1) ^ -int64(u&1)
}

// Bytes takes a varint length of at most limit, and then that many bytes.
func (r *Reader) Bytes(limit int) []byte { return r.Take(int(r.Uvarint(uint64(limit)))) }

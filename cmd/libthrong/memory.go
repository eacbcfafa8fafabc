package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// This file is all that touches the caller's memory. T is always a struct of
// throng.h that starts with its size, which may be that of an older or a newer
// header than ours.

func bytesAt[T any](p *T, n uintptr) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), n) }

func sizeAt[T any](p *T, name string) (uintptr, error) {
	if p == nil {
		return 0, invalid("%s is NULL", name)
	}
	// The bounds catch most sizes that were never set.
	size := uintptr(*(*uint32)(unsafe.Pointer(p)))
	if size < 16 || size > 4096 || size%4 != 0 {
		return 0, invalid("%s->size is %d: set it to the struct's sizeof, as THRONG_INIT does", name, size)
	}
	return size, nil
}

// load copies a struct in. Fields that the caller does not have are zero.
func load[T any](p *T, name string) (v T, err error) {
	size, err := sizeAt(p, name)
	if err != nil {
		return v, err
	}
	theirs := bytesAt(p, size)
	n := copy(bytesAt(&v, unsafe.Sizeof(v)), theirs)
	if slices.ContainsFunc(theirs[n:], func(b byte) bool { return b != 0 }) {
		return v, invalid("%s sets a field that this library is too old to know", name)
	}
	return v, nil
}

// store copies a struct out. Fields that we do not have become zero.
func store[T any](p *T, name string, v T) error {
	size, err := sizeAt(p, name)
	if err == nil {
		put(bytesAt(p, size), v)
	}
	return err
}

func put[T any](theirs []byte, v T) {
	*(*uint32)(unsafe.Pointer(&v)) = uint32(len(theirs))
	clear(theirs[copy(theirs, bytesAt(&v, unsafe.Sizeof(v))):])
}

// array is a caller's array of structs, and the place for their count.
type array[T any] struct {
	name     string
	first    *T
	capacity C.size_t
	count    *C.size_t
}

// empty sets the count to zero, so that a caller who ignores an error reads nothing.
func (a array[T]) empty() array[T] {
	if a.count != nil {
		*a.count = 0
	}
	return a
}

func (a array[T]) fill(n int, item func(i int) T) error {
	if a.count == nil {
		return invalid("count is NULL")
	}
	if a.capacity > 0 {
		stride, err := sizeAt(a.first, a.name)
		if err != nil {
			return err
		}
		for i := range min(uintptr(n), uintptr(a.capacity)) {
			put(bytesAt(a.first, (i+1)*stride)[i*stride:], item(int(i)))
		}
	}
	if *a.count = C.size_t(n); *a.count > a.capacity {
		return fmt.Errorf("%w: %s has room for %d of %d", errBuffer, a.name, a.capacity, n)
	}
	return nil
}

// borrow views the caller's memory for the length of one call. It is never nil.
func borrow[E any](p unsafe.Pointer, n C.size_t, name string) ([]E, error) {
	switch {
	case n == 0:
		return []E{}, nil
	case p == nil:
		return nil, invalid("%s is NULL, but its size is %d", name, n)
	case n > math.MaxInt32/8:
		return nil, invalid("%s has a size of %d: was it negative?", name, n)
	}
	return unsafe.Slice((*E)(p), n), nil
}

// storeBytes copies all of data out, or none of it.
func storeBytes(p unsafe.Pointer, capacity C.size_t, name string, data []byte) error {
	if C.size_t(len(data)) > capacity {
		return fmt.Errorf("%w: %s has room for %d of %d bytes", errBuffer, name, capacity, len(data))
	}
	buf, err := borrow[byte](p, C.size_t(len(data)), name)
	copy(buf, data)
	return err
}

// storeText writes what fits of s, in whole characters, and a zero byte.
func storeText(buf []C.char, s string) {
	if len(buf) == 0 {
		return
	}
	n := min(len(s), len(buf)-1)
	for n > 0 && n < len(s) && !utf8.RuneStart(s[n]) {
		n--
	}
	copy(bytesAt(&buf[0], uintptr(n)), s)
	buf[n] = 0
}

func returnText(buffer *C.char, capacity C.size_t, s string) C.size_t {
	if buffer != nil {
		storeText(unsafe.Slice(buffer, min(capacity, C.size_t(len(s)+1))), s)
	}
	return C.size_t(len(s))
}

func flag(b bool) C.uint8_t {
	if b {
		return 1
	}
	return 0
}

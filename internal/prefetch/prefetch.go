// Package prefetch asks the processor for memory that will soon be needed.
//
// On a virtual machine a cache miss costs 300 ns if the program waits for it, and
// a tenth of that if many are under way at once. These are only hints: they
// read nothing, cannot fault, and do nothing on processors other than amd64.
package prefetch

import (
	"reflect"
	"unsafe"
)

// Value fetches *p. It accepts nil.
func Value[T any](p *T) {
	if p != nil {
		fetch(unsafe.Pointer(p), unsafe.Sizeof(*p))
	}
}

// Head fetches the first n bytes of *p.
func Head[T any](p *T, n uintptr) { fetch(unsafe.Pointer(p), n) }

// Slice fetches the elements of s.
func Slice[T any](s []T) {
	if len(s) > 0 {
		fetch(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}

// Target fetches what an interface's pointer points to, for a type that another package hides.
func Target(pointer any) {
	if v := reflect.ValueOf(pointer); v.Kind() == reflect.Pointer {
		fetch(v.UnsafePointer(), v.Type().Elem().Size())
	}
}

package prefetch

import (
	"reflect"
	"unsafe"
)

// Parts fetches some ranges of bytes, each a start and an end, of what an
// interface points to. Ranges beyond its size are left out.
func Parts(p any, ranges ...[2]uintptr) {
	v := reflect.ValueOf(p)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return
	}
	size := v.Type().Elem().Size()
	for _, r := range ranges {
		if r[0] < r[1] && r[1] <= size {
			fetch(unsafe.Add(v.UnsafePointer(), r[0]), r[1]-r[0])
		}
	}
}

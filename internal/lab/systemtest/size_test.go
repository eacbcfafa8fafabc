package systemtest

import (
	"reflect"
	"strings"
	"testing"
)

// sizeOf is the memory that a peer or a server can reach, short of its host. It
// walks the values, so that many in one process can be told apart, and it comes
// out the same in every run. It cannot see into closures.
func sizeOf(root any) int {
	w := walker{seen: map[uintptr]bool{}}
	w.walk(reflect.ValueOf(root))
	return w.total
}

type walker struct {
	seen  map[uintptr]bool
	total int
}

// first counts the memory at v, unless it has been counted.
func (w *walker) first(v reflect.Value, size uintptr) bool {
	if v.IsNil() || size == 0 || w.seen[v.Pointer()] {
		return false
	}
	w.seen[v.Pointer()] = true
	w.total += int(size)
	return true
}

func (w *walker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		t := v.Type().Elem()
		// The outbox is the host's too, and all the hosts of a simulated network share it.
		if pkg := t.PkgPath(); strings.HasSuffix(pkg, "/simnet") || strings.HasSuffix(pkg, "/meter") || strings.HasSuffix(pkg, "/host") {
			return
		}
		if w.first(v, t.Size()) {
			w.walk(v.Elem())
		}
	case reflect.Interface:
		w.walk(v.Elem())
	case reflect.String:
		w.total += v.Len()
	case reflect.Struct:
		for i := range v.NumField() {
			w.walk(v.Field(i))
		}
	case reflect.Slice:
		if w.first(v, uintptr(v.Cap())*v.Type().Elem().Size()) {
			w.elements(v.Slice(0, v.Cap()))
		}
	case reflect.Array:
		w.elements(v)
	case reflect.Map:
		// A map is taken to be half full.
		if w.first(v, 48+2*uintptr(v.Len())*(v.Type().Key().Size()+v.Type().Elem().Size())) {
			for it := v.MapRange(); it.Next(); {
				w.walk(it.Key())
				w.walk(it.Value())
			}
		}
	}
}

func (w *walker) elements(v reflect.Value) {
	if v.Type().Elem().Kind() <= reflect.Complex128 {
		return
	}
	for i := range v.Len() {
		w.walk(v.Index(i))
	}
}

func TestSizeOf(t *testing.T) {
	type node struct {
		next *node
		data []byte
	}
	a := &node{data: make([]byte, 0, 1000)}
	a.next = &node{next: a, data: a.data}
	if got, want := sizeOf(a), 1000+2*int(reflect.TypeFor[node]().Size()); got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

package hugepages

import (
	"bytes"
	"testing"
	"unsafe"
)

func TestTheHeapIsFoundAndKeepsItsContents(t *testing.T) {
	data := bytes.Repeat([]byte{7}, 4*hugePage)
	first := uintptr(unsafe.Pointer(&data[0]))
	if start, end := heapMapping(); first < start || first+uintptr(len(data)) > end {
		t.Errorf("the heap is taken to be %x-%x, and has data at %x", start, end, first)
	}
	if collapseHeap(); bytes.Count(data, []byte{7}) != len(data) {
		t.Error("the data changed")
	}
}

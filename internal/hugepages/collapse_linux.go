package hugepages

import (
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// collapseHeap goes a page at a time, since the system gives up on a range at the first page
// that it cannot move. A page that stays small, as all do before Linux 6.1, is only slower.
func collapseHeap() {
	start, end := heapMapping()
	for page := (start + hugePage - 1) &^ (hugePage - 1); page+hugePage <= end; page += hugePage {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, page, hugePage, unix.MADV_COLLAPSE)
	}
}

// heapMapping returns the addresses of the heap, which the runtime grows in one piece.
func heapMapping() (start, end uintptr) {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return 0, 0
	}
	inHeap := uintptr(unsafe.Pointer(unsafe.SliceData(maps)))
	for line := range strings.Lines(string(maps)) {
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil && start <= inHeap && inHeap < end {
			return start, end
		}
	}
	return 0, 0
}

//go:build linux

package hugepage

import (
	"runtime"
	"syscall"
)

func advise(size int) {
	// The advice belongs to the addresses, so it outlives this slice, and holds
	// for whatever is allocated there once the slice has been collected.
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // it is only advice
	runtime.GC()
}

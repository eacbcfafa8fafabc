// Package hugepages has Linux back a large Go heap with 2 MB pages.
//
// A server of many thousands touches gigabytes at random, and spends much of its time on
// translating addresses, above all in a virtual machine. Many systems give huge pages only
// to a program that asks, and Go's runtime does not ask.
package hugepages

import (
	"context"
	"runtime/metrics"
	"time"
)

// step is how much the heap must have grown, in bytes, to be worth another call.
const step = 48 << 20

// Keep moves the heap to huge pages whenever it has grown, until ctx ends. It leaves a heap
// that shrinks alone, so that memory can be given back. It affects the whole process, and so
// is for a main package to call. Where the system cannot do it, it does nothing.
func Keep(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for last := uint64(step); ; {
		if size := heldBytes(); size < last {
			last = max(size, step)
		} else if size >= last+step {
			collapseHeap()
			last = size
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// heldBytes returns the memory that the runtime has from the system.
func heldBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

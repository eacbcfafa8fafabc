//go:build !linux

package hugepages

func collapseHeap() {}

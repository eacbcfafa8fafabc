//go:build linux && !cgo

package main

var cLibraries []library

func cHeap() int64 { return 0 }

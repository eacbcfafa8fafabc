// Libthrong is package peer as a C library, for engines in C, C++ and C#:
//
//	go build -buildmode=c-shared -o libthrong.so ./cmd/libthrong
//
// Its interface is throng.h in this directory, not the header that the go command
// writes beside the library. docs/c-library.md is the guide.
package main

import (
	"fmt"
	"os"
)

// main runs only if this was built as a program by mistake.
func main() {
	fmt.Fprintln(os.Stderr, "libthrong is a C library: build it with a C compiler and go build -buildmode=c-shared")
	os.Exit(2)
}

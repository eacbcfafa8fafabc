// Package throngjs is the folder of the JavaScript package: src holds its JavaScript
// and types, wasm the Go behind those, and build the command that joins the two. The
// Go tests here drive it in a browser. docs/web.md is its manual.
package throngjs

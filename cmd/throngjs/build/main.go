// Command build compiles the WebAssembly of the JavaScript package, and puts it in a
// folder with everything else that a page needs. Run it anywhere in a clone:
//
//	go run ./cmd/throngjs/build FOLDER
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const pkg = "github.com/throngnet/throng/cmd/throngjs"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./cmd/throngjs/build FOLDER")
	}
	if err := build(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func build(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, err := goTool("build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(dir, "throng.wasm"), pkg+"/wasm"); err != nil {
		return err
	}
	// Go's own glue must be that of the compiler that was used.
	root, err := goTool("env", "GOROOT")
	if err != nil {
		return err
	}
	wasm, err := goTool("list", "-f", "{{.Dir}}", pkg+"/wasm")
	if err != nil {
		return err
	}
	source := filepath.Join(filepath.Dir(wasm), "src")
	for _, file := range []string{
		filepath.Join(root, "lib", "wasm", "wasm_exec.js"),
		filepath.Join(source, "throng.js"), filepath.Join(source, "rows.js"), filepath.Join(source, "throng.d.ts"),
	} {
		text, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(file)), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

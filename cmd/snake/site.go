package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/throngnet/throng/rendezvous"
)

//go:embed page
var page embed.FS

// newSite serves the page, the JavaScript package and the players' WebSockets, all on one port.
func newSite(ctx context.Context, server *rendezvous.Server, built string) (http.Handler, error) {
	if built == "" {
		var err error
		if built, err = os.MkdirTemp("", "snake"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(built)
		log.Print("Building the JavaScript package. The first time takes a minute.")
		if out, err := exec.CommandContext(ctx, "go", "run", "github.com/throngnet/throng/cmd/throngjs/build", built).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building the JavaScript package: %w\n%sRun this in a clone of Throng, or give --package", err, out)
		}
	}
	mux := http.NewServeMux()
	for _, name := range []string{"throng.js", "rows.js", "wasm_exec.js", "throng.wasm"} {
		content, err := os.ReadFile(filepath.Join(built, name))
		if err != nil {
			return nil, fmt.Errorf("reading the JavaScript package: %w", err)
		}
		mux.Handle("GET /"+name, compressed(name, content))
	}
	files, err := fs.Sub(page, "page")
	if err != nil {
		return nil, err
	}
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' ws: wss:; img-src data:")
		http.FileServerFS(files).ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /arena.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store") // The key in the URL is new in each run.
		_ = json.NewEncoder(w).Encode(describeArena(server.URL("")))
	})
	mux.Handle("GET /socket", server.WebHandler())
	return mux, nil
}

// compressed serves a file with gzip, and lets a browser keep it.
func compressed(name string, content []byte) http.HandlerFunc {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content) // A buffer takes everything.
	packer.Close()
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		body := content
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			body = packed.Bytes()
		}
		w.Header().Set("Vary", "Accept-Encoding")
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
	}
}

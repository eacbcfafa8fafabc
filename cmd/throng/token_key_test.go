package main

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
)

func TestTokenForAPublicKey(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	server, err := keys.LoadOrCreateServer(file, rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	player := keys.Public{0xf8} // its text starts with a dash
	status, stdout, stderr := call(t, "token --key-file", file, "--room", "cafe\u0301 ", "--", player.String())
	token := strings.TrimSpace(stdout)
	if err := server.Signer().Check(token, player, "caf\u00e9", time.Now()); status != exitOK || err != nil || !keys.BoundToKey(token) {
		t.Errorf("status %d, token %q, %v: %s", status, token, err, stderr)
	}
	if status, _, stderr := call(t, "token --key-file", file, "--", player.String()[1:]); status == exitOK || !strings.Contains(stderr, "42 characters") {
		t.Errorf("a cut key gave status %d: %s", status, stderr)
	}
}

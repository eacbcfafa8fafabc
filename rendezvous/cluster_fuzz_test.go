package rendezvous_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// Nodes trust each other, but one with a bug must not bring the others down.
func FuzzClusterBatch(f *testing.F) {
	vectors, err := os.ReadFile("../testdata/wire/cluster.txt")
	noError(f, err)
	var all []byte
	for line := range strings.Lines(string(vectors)) {
		if name, text, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" && name != "envelope" && name != "hello" && name != "close" && name != "leave" {
			record, err := hex.DecodeString(text)
			noError(f, err)
			all = append(all, record...)
		}
	}
	f.Add(all, false)
	f.Add(all, true)
	f.Fuzz(func(t *testing.T, batch []byte, aboutLocal bool) {
		k := newSimCluster(t, 1, rendezvous.Config{})
		p := k.join(0, 0, peer.Config{})
		if aboutLocal {
			batch = bytes.ReplaceAll(batch, wire.AppendID(nil, 1), wire.AppendID(nil, p.ID()))
		}
		opening := mesh.Append(nil, &mesh.Open{Name: rendezvous.DefaultRoom, Key: 1})
		k.impersonate(append(mesh.Append(opening, &mesh.Room{Key: 1}), batch...))
	})
}

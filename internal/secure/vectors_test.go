package secure

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
)

var update = flag.Bool("update", false, "rewrite the golden vectors")

// counting is "randomness" that a stranger can repeat: 0x40, 0x41, 0x42...
type counting byte

func (c *counting) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = 0x40 + byte(*c)
		*c++
	}
	return len(b), nil
}

// The vectors start from stored files, so this also holds their format still.
func TestGoldenVectors(t *testing.T) {
	const path = "../../testdata/wire/handshake.txt"
	got := []byte("# The example of docs/protocol/handshake.md: a name, then its bytes.\n")
	note := func(name string, data []byte) []byte {
		got = fmt.Appendf(got, "%s %x\n", name, data)
		return data
	}
	r := newRig()
	r.key = must(keys.LoadServer("../../testdata/keys/server-v1.txt"))
	r.identity = must(keys.LoadOrCreateIdentity("../../testdata/keys/identity-v1.txt", bytes.NewReader(nil)))
	signer := must(keys.ParseSigner(string(must(os.ReadFile("../../testdata/keys/signing-v1.txt")))))
	public, identity := r.key.Public(), r.identity.Public()
	pair := r.key.NewPairer().Key(r.key.PlayerToken("arena", identity, 1), r.key.PlayerToken("arena", identity, 2))
	token := must(signer.Sign(r.identity.ID(), "arena", time.Unix(1_800_000_000, 0)))
	must(0, r.key.Signer().Check(token, identity, "arena", time.Unix(0, 0)))
	note("server-public", public[:])
	note("identity-public", identity[:])
	got = fmt.Appendf(got, "id %v\n", r.identity.ID())
	note("pair-key", pair[:])
	note("token", []byte(token))

	cfg, gate := r.dialConfig(), r.gate.cfg
	cfg.Rand, gate.Rand, gate.Key = new(counting), new(counting), r.key
	r.gate = must(NewGate(gate))
	d := must(NewDialer(cfg))
	cookie, _ := r.send(home, note("knock", d.Datagram()))
	must(d.Receive(note("cookie", cookie)))
	answer, _ := r.send(home, note("hello", d.Datagram()))
	client := must(d.Receive(note("answer", answer))).Session
	up := note("up", seal(client, "up"))
	_, a := r.send(home, up)
	note("down", seal(a.Session, "down"))
	reset, _ := r.send(home, up)
	note("reset", reset)

	if *update {
		must(0, os.WriteFile(path, got, 0o644))
	}
	if want := bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\r"), nil); !bytes.Equal(got, want) {
		t.Fatalf("the wire has changed:\n%s", got)
	}
}

package secure

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

var (
	v1   = Versions{1, 1}
	home = netip.MustParseAddrPort("192.0.2.1:4000")
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is a gate that welcomes everyone, unless refusal is set.
type rig struct {
	rand     *rand.ChaCha8
	key      *keys.Server
	identity *keys.Identity
	gate     *Gate[string]
	refusal  *Refusal
	admits   int
	now      time.Duration
	out      host.Outbox
}

func newRig() *rig {
	r := &rig{rand: rand.NewChaCha8([32]byte{})}
	r.key, r.identity = must(keys.NewServer(r.rand)), must(keys.NewIdentity(r.rand))
	r.restart()
	return r
}

func (r *rig) restart() {
	r.gate = must(NewGate(GateConfig[string]{
		Key: r.key, Versions: v1, Rand: r.rand,
		Admit: func(_ time.Duration, h Hello) (string, []byte, *Refusal) {
			r.admits++
			return string(h.Payload), []byte("welcome"), r.refusal
		},
	}))
}

func (r *rig) dialConfig() DialConfig {
	return DialConfig{Identity: r.identity, Server: r.key.Public(), Versions: v1, Hello: []byte("hello"), Rand: r.rand}
}

// send gives the gate a copy of datagram, and returns its reply.
func (r *rig) send(from netip.AddrPort, datagram []byte) ([]byte, *Accepted[string]) {
	r.out.Reset()
	a := r.gate.Receive(r.now, host.UDP(from), bytes.Clone(datagram), &r.out)
	if len(r.out.Datagrams) == 0 {
		return nil, a
	}
	return bytes.Clone(r.out.Datagrams[0].Data), a
}

func (r *rig) exchange(from netip.AddrPort, d *Dialer) (*Welcome, error) {
	reply, _ := r.send(from, d.Datagram())
	return d.Receive(reply)
}

// knocked returns a dialer whose next datagram is its hello.
func (r *rig) knocked(from netip.AddrPort) *Dialer {
	d := must(NewDialer(r.dialConfig()))
	must(r.exchange(from, d))
	return d
}

func (r *rig) connect(from netip.AddrPort) (client, server *Session) {
	w := must(r.exchange(from, r.knocked(from)))
	_, a := r.send(from, seal(w.Session, ""))
	return w.Session, a.Session
}

func seal(s *Session, payload string) []byte { return s.Seal(append(Begin(nil), payload...)) }

func TestHandshakeCarriesPayloadsAndIdentity(t *testing.T) {
	r := newRig()
	w := must(r.exchange(home, r.knocked(home)))
	if string(w.Payload) != "welcome" || r.gate.Stats().Accepted != 0 {
		t.Fatalf("welcome %q, stats %+v", w.Payload, r.gate.Stats())
	}
	_, a := r.send(home, seal(w.Session, "first"))
	if a == nil || a.Ticket != "hello" || a.Identity != r.identity.Public() || a.Addr != home || string(a.First.Payload) != "first" {
		t.Fatalf("accepted %+v", a)
	}
	if p, err := w.Session.Open(seal(a.Session, "down")); err != nil || string(p.Payload) != "down" || !p.Newest {
		t.Fatalf("opened %+v, %v", p, err)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*rig, *DialConfig)
		want   Refusal
	}{
		{"key", func(_ *rig, c *DialConfig) { c.Server[0]++ },
			Refusal{CodeWrongKey, "the server's key is not the one in the join URL"}},
		{"version", func(_ *rig, c *DialConfig) { c.Versions = Versions{2, 3} },
			Refusal{CodeVersion, "the server speaks protocol version 1, and this client 2 to 3"}},
		{"admit", func(r *rig, _ *DialConfig) { r.refusal = Refusef(CodeBanned, "go\x1baway") },
			Refusal{CodeBanned, "go away"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig()
			cfg := r.dialConfig()
			c.change(r, &cfg)
			d := must(NewDialer(cfg))
			_, err := r.exchange(home, d)
			if err == nil {
				_, err = r.exchange(home, d)
			}
			if got, ok := errors.AsType[*Refusal](err); !ok || *got != c.want || d.Due() != host.Never {
				t.Fatalf("got %v, want %v", err, c.want)
			}
		})
	}
}

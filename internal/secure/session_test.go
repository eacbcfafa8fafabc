package secure

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/throngnet/throng/internal/host"
)

func TestWindowAgreesWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var w replayWindow
	seen, next := map[uint64]bool{}, uint64(0)
	for range 200_000 {
		spread := uint64(1) << random.IntN(12)
		counter := next - min(next, spread) + random.Uint64N(spread+spread/8+2)
		if got := w.expand(counter % counterSpan); got != counter {
			t.Fatalf("%d expanded to %d", counter, got)
		}
		want := seen[counter] || counter+windowSize < next
		if w.seen(counter) != want {
			t.Fatalf("counter %d with %d next: seen is not %v", counter, next, want)
		}
		if !want {
			if w.mark(counter) != (counter >= next) {
				t.Fatalf("counter %d with %d next: wrong about the newest", counter, next)
			}
			seen[counter], next = true, max(next, counter+1)
		}
	}
}

func TestCounterOutgrowsItsBitsOnTheWire(t *testing.T) {
	client, server := newRig().connect(home)
	old := seal(client, "old")
	for client.next < 1<<33 {
		client.next += counterSpan/2 - 2
		if p, err := server.Open(seal(client, "x")); err != nil || p.Counter != client.next-1 {
			t.Fatalf("counter %d: %+v, %v", client.next-1, p, err)
		}
		if _, err := server.Open(bytes.Clone(old)); err == nil {
			t.Fatalf("an old packet passed at counter %d", client.next)
		}
	}
}

func TestOnlyAuthenticPacketsOpenAndOnlyOnce(t *testing.T) {
	client, server := newRig().connect(home)
	late, packet := seal(client, "late"), seal(client, "payload")
	for i := range packet {
		altered := bytes.Clone(packet)
		altered[i] ^= 1
		for _, bad := range [][]byte{altered, bytes.Clone(packet[:i])} {
			if _, err := server.Open(bad); err == nil {
				t.Fatalf("opened %x", bad)
			}
		}
	}
	if _, err := client.Open(bytes.Clone(packet)); err == nil {
		t.Fatal("opened its own packet")
	}
	if !must(server.Open(bytes.Clone(packet))).Newest || must(server.Open(late)).Newest {
		t.Fatal("wrong about the newest")
	}
	if _, err := server.Open(packet); !errors.Is(err, ErrReplayed) {
		t.Fatalf("a replay: %v", err)
	}
}

func TestPacketsDoNotAllocate(t *testing.T) {
	client, server := newRig().connect(home)
	buf, payload := make([]byte, host.MaxDatagram), make([]byte, MaxPayload)
	if n := testing.AllocsPerRun(100, func() { must(server.Open(client.Seal(append(Begin(buf), payload...)))) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func FuzzSession(f *testing.F) {
	client, server := newRig().connect(home)
	good := seal(client, "payload")
	f.Add(good)
	f.Fuzz(func(t *testing.T, datagram []byte) {
		s := *server
		client.IsReset(datagram)
		if _, err := s.Open(bytes.Clone(datagram)); (err == nil) != bytes.Equal(datagram, good) {
			t.Fatalf("%x: %v", datagram, err)
		}
	})
}

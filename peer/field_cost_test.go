package peer_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
)

// serverKbits runs for d, and returns what the server sent a player, in kbit/s.
func serverKbits(w *simtest.World, d time.Duration) float64 {
	before := w.ServerMeter.Totals()
	w.Run(d)
	return float64(w.ServerMeter.Totals().Sub(before).Up.Bytes) * 8 / 1000 / d.Seconds() / float64(len(w.Players))
}

func TestLongFieldsInACrowd(t *testing.T) {
	longTalk(t)
	w := simtest.New(t, simtest.Config{Seed: 1})
	arena := bots.ArenaFor(510, 100)
	crowd := w.Crowd(510, arena, peer.Config{})
	w.Run(8 * time.Second)
	quiet, changing := serverKbits(w, 2*time.Second), true
	for i, p := range crowd {
		w.After(time.Duration(i)*time.Second/510, func() {
			p.Host.Every(time.Second, func() {
				if p.Log = nil; changing {
					succeed(t, p.SetField("health", []byte{byte(w.Now() / time.Second)}))
				}
			})
		})
	}
	w.Run(3 * time.Second)
	busy := serverKbits(w, 3*time.Second)
	t.Logf("a byte changed each second takes the server from %.1f to %.1f kbit/s a player", quiet, busy)

	// The crowd writes its heavy fields while it sees nobody, which is quicker to simulate.
	changing = false
	for _, p := range crowd {
		succeed(t, p.SetViewRadius(0.01))
	}
	w.Run(3 * time.Second)
	for _, p := range crowd {
		succeed(t, p.SetField("skin", make([]byte, 1000)))
	}
	w.Run(2 * time.Second)
	joiner, start := w.Join(peer.Config{}, arena.Centre), w.Now()
	slices.SortFunc(crowd, func(a, b *simtest.Player) int {
		return cmp.Compare(a.State.Pos.Sub(arena.Centre).Len(), b.State.Pos.Sub(arena.Centre).Len())
	})
	until := func(n int, has func(*simtest.Player) bool) time.Duration {
		for _, p := range crowd[:n] {
			w.Within(time.Minute, "the joiner's view", func() bool { return has(p) })
		}
		return w.Now() - start
	}
	nearest, pool := until(30, joiner.Sees), until(510, joiner.Sees)
	whole := until(510, func(p *simtest.Player) bool {
		_, ok := joiner.Field(p.ID(), "skin")
		return ok
	})
	t.Logf("with 1,000 bytes each, a joiner sees the nearest 30 in %v and all in %v, and has all fields in %v", nearest, pool, whole)
	if busy-quiet > 25 || nearest > 500*time.Millisecond || pool > 2*time.Second {
		t.Error("that is too much")
	}
}

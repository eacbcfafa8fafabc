package peer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// byHand returns a player whose game loop is the test, and one who sees it.
func byHand(t *testing.T) (w *simtest.World, mover *simtest.Player, seen func() predict.State) {
	w = simtest.New(t, simtest.Config{})
	mover, viewer := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{Y: 5})
	w.Meet(mover, viewer)
	w.Run(time.Second)
	mover.Manual = true
	return w, mover, func() predict.State {
		p, _ := viewer.Player(mover.ID())
		return p.State
	}
}

func TestGameThatReadsNoEventsIsNotFrozenByATeleport(t *testing.T) {
	w, mover, seen := byHand(t)
	own, ordered := predict.State{Pos: predict.Vec3{X: 1}}, predict.State{Pos: predict.Vec3{X: 50}}
	asServer(t, w, mover, func(p *rendezvous.Player) { succeed(t, p.Teleport(ordered)) })
	w.Run(200 * time.Millisecond)
	for _, want := range []predict.State{ordered, own} {
		for range 6 {
			succeed(t, mover.SetState(own))
			w.Run(120 * time.Millisecond)
		}
		if got := seen(); got != want {
			t.Errorf("seen at %v, want %v", got.Pos, want.Pos)
		}
	}
	succeed(t, mover.Teleport(own))
	if !slices.ContainsFunc(mover.Events(nil), func(e peer.Event) bool { return e.Kind == peer.EventTeleported && e.State == ordered }) {
		t.Error("the server's teleport was never reported")
	}
}

func TestOlderStateLeavesNoTrace(t *testing.T) {
	w, mover, seen := byHand(t)
	newer, older := predict.State{}, predict.State{}
	newer.Extra, _ = predict.NewExtra([]byte{1})
	older.Extra, _ = predict.NewExtra([]byte{2, 2})
	succeed(t, mover.SetState(newer))
	succeed(t, mover.SetStateAt(older, mover.Now().Add(-time.Second)))
	w.Run(500 * time.Millisecond)
	if got := seen(); got != newer {
		t.Errorf("seen as %+v", got)
	}
}

func TestAnyBurstOfTeleportsSnaps(t *testing.T) {
	w, mover, seen := byHand(t)
	var to predict.State
	for _, burst := range []int{15, 16, 30, 32} {
		from := to
		for range burst {
			to.Pos.X += 100
			succeed(t, mover.Teleport(to))
		}
		for range 120 {
			w.Run(10 * time.Millisecond)
			if got := seen(); got != from && got != to {
				t.Fatalf("after %d teleports it glides through %v", burst, got.Pos)
			}
		}
		if got := seen(); got != to {
			t.Fatalf("after %d teleports it is at %v", burst, got.Pos)
		}
	}
}

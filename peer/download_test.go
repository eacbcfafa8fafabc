package peer_test

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

func TestDownloadLimitHoldsAndSparesTheTarget(t *testing.T) {
	const limit, span = 5000, 5 * time.Second
	w := simtest.New(t, simtest.Config{Seed: 1})
	crowd := w.Crowd(24, bots.ArenaFor(24, 100), peer.Config{})
	free, limited := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{DownloadLimit: limit}, predict.Vec3{})
	limited.Target(crowd[0].ID())
	w.Run(10 * time.Second)

	freeBefore, before := free.Meter.Totals(), limited.Meter.Totals()
	hz := w.Rate(limited, crowd[0], span)
	rate := float64(limited.Meter.Totals().Sub(before).Down.Bytes) / span.Seconds()
	freeRate := float64(free.Meter.Totals().Sub(freeBefore).Down.Bytes) / span.Seconds()
	if rate > 1.1*limit || rate < 0.7*limit || freeRate < 2*limit {
		t.Errorf("%.0f bytes a second under a limit of %d, and %.0f with none", rate, limit, freeRate)
	}
	if shown := limited.Stats().Shown; hz < 15 || shown != 25 {
		t.Errorf("the target comes at %.1f Hz, and %d players are shown", hz, shown)
	}
}

// Those in the middle of a line are close to nearly everyone, but no celebrities.
func TestMiddlingRoomStaysDirect(t *testing.T) {
	const players = 30
	w := simtest.New(t, simtest.Config{Seed: 1})
	for i := range players {
		w.Start(nil, peer.Config{}, predict.Vec3{X: float64(i)})
	}
	w.Run(10 * time.Second)
	for i, p := range w.Players {
		if direct := p.Stats().Direct; direct != players-1 {
			t.Errorf("player %d has %d others direct", i, direct)
		}
	}
}

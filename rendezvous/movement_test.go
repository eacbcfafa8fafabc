package rendezvous_test

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestASpectatorMayFlyButGainsNoGroundByIt(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 10}}})
	flier, far := w.Join(peer.Config{ViewRadius: 50}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 1000})
	w.Run(time.Second)
	flier.SetSpectator(true)
	w.Run(time.Second)
	flier.State.Vel.X = 200
	w.Run(5 * time.Second)
	flier.State.Vel.X = 0
	w.Within(3*time.Second, "seeing from the new place", func() bool { return flier.Sees(far) })
	if n := len(flier.Got(peer.EventTeleported)); n > 0 {
		t.Fatalf("the spectator was put back %d times", n)
	}

	flier.SetSpectator(false)
	w.Within(3*time.Second, "being put back", func() bool {
		if shown, ok := far.Player(flier.ID()); ok && shown.Pos.Len() > 200 {
			t.Fatalf("it was shown at %v", shown.Pos)
		}
		return flier.State.Pos.Len() < 1
	})
}

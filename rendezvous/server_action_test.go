package rendezvous_test

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestAnActionToZeroReachesTheServerAlone(t *testing.T) {
	heard := map[peer.ID]string{}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Action: func(from *rendezvous.Player, _ rendezvous.RoomTime, data []byte) { heard[from.ID()] += string(data) },
	}}})
	// All stand on one spot. The last has yet to give a state when it acts.
	for _, cfg := range []peer.Config{{}, {}, {Spectator: true}, {}} {
		w.Join(cfg, predict.Vec3{})
	}
	w.Players[3].Manual = true
	w.Run(time.Second)
	for _, p := range w.Players {
		noError(t, p.Act(0, []byte("use")))
	}
	w.Run(time.Second)
	for i, p := range w.Players {
		if got := p.Got(peer.EventAction); heard[p.ID()] != "use" || len(got) > 0 {
			t.Errorf("player %d: the server heard %q from it, and it got %v", i, heard[p.ID()], got)
		}
	}
}

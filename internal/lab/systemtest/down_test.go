package systemtest

import (
	"testing"
	"time"

	"github.com/throngnet/throng/rendezvous"
)

func TestACrashedPlayerGoesWhileTheServerIsDown(t *testing.T) {
	r := newRoom(t, 1, rendezvous.Config{})
	players := r.crowd(3)
	viewer, crashed, other := players[0], players[1], players[2]
	r.ServerHost.Crash()
	r.Run(5 * time.Second)
	if _, shown := viewer.Peer.Player(crashed.ID()); !shown {
		t.Fatal("it went with the server")
	}
	crashed.Host.Crash()
	began := r.Now()
	r.Within(35*time.Second, "it to go from every screen", func() bool {
		_, a := viewer.Peer.Player(crashed.ID())
		_, b := other.Peer.Player(crashed.ID())
		return !a && !b
	})
	t.Logf("gone after %v", r.Now()-began)
	if _, shown := viewer.Peer.Player(other.ID()); !shown {
		t.Error("a living player went too")
	}
}

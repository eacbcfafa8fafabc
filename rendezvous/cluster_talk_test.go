package rendezvous_test

import (
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

func TestCuesAndUnreliableMessagesCrossNodes(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{})
	a, b := k.join(0, 0, peer.Config{}), k.join(1, 5, peer.Config{Private: true})
	k.Meet(a, b)
	noError(t, a.Cue(30, []byte("step")), a.SendUnreliable(b.ID(), []byte("voice")))
	k.do(0, func(r *rendezvous.Room) { noError(t, r.Player(b.ID()).SendUnreliable([]byte("snapshot"))) })
	k.Within(200*time.Millisecond, "a cue", gotData(b, peer.EventCue, a.ID(), "step"))
	k.Within(100*time.Millisecond, "a player's message", gotData(b, peer.EventUnreliable, a.ID(), "voice"))
	k.Within(100*time.Millisecond, "the server's message", gotData(b, peer.EventUnreliable, 0, "snapshot"))
}

func TestTrailsAndRosterFieldsCrossNodes(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{Room: rendezvous.RoomConfig{Fields: map[string]rendezvous.FieldRule{"name": {Roster: true}}}})
	a, b, far := k.join(0, 0, peer.Config{}), k.join(1, 5, peer.Config{}), k.join(1, 900, peer.Config{ViewRadius: 10})
	k.Meet(a, b)
	noError(t, a.SetField("name", []byte("Ada")), a.AppendField("trail", []byte("0123456789ab"), 12))
	k.Within(time.Second, "a name", hasField(far, a.ID(), "name", "Ada"))
	noError(t, a.AppendField("trail", []byte("cd"), 12))
	k.Within(time.Second, "a trail", hasField(b, a.ID(), "trail", "23456789abcd"))
}

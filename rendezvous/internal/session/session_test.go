package session

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/feed"
	"github.com/throngnet/throng/rendezvous/internal/messaging"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/roomtest"
)

// owner records what a session tells it.
type owner struct {
	Owner // The tests call for nothing else of it.
	acted func()
	lost  bool
}

func (o *owner) Acted(game.RoomTime, []byte) { o.acted() }

func (o *owner) Lost() { o.lost = true }

func open(o *owner) (*roomtest.Room, *Session) {
	r := roomtest.New(room.Config{}, nil)
	lane := &Lane{Lane: feed.Lane{Pace: r.Pace, Rand: rand.New(rand.NewPCG(1, 1)), Limit: 48_000}}
	lane.Pending()
	return r, Open(lane, &Config{Hello: &wire.Hello{}, Player: r.Add(1), Mailbox: new(messaging.Mailbox), Owner: o})
}

func TestTheGameRunsOnlyOnceAPacketIsRead(t *testing.T) {
	o, calls := new(owner), 0
	r, s := open(o)
	o.acted = func() {
		if calls++; s.lane.Dropped.Malformed != 1 {
			t.Error("the game ran before the last record was read")
		}
		s.Close() // The game kicks the player.
	}
	action := wire.AppendAround(nil, 0, &wire.Action{Stamp: r.Pace.Stamp()})
	cut := wire.AppendRecord(nil, wire.TypeReport, nil)
	s.ReceivePacket(&host.Datagram{}, secure.Packet{Payload: slices.Concat(action, action, cut)})
	if calls != 1 || len(s.lane.actions) != 0 {
		t.Errorf("%d calls, and %d actions left for the next session", calls, len(s.lane.actions))
	}
}

func TestAFloodOfActionsIsLimited(t *testing.T) {
	calls := 0
	r, s := open(&owner{acted: func() { calls++ }})
	for range 200 {
		s.ReceivePacket(&host.Datagram{}, secure.Packet{Payload: wire.AppendAround(nil, 0, &wire.Action{Stamp: r.Pace.Stamp()})})
	}
	if calls != 129 || s.lane.Dropped.Limited != 71 {
		t.Errorf("%d passed, and %d were dropped", calls, s.lane.Dropped.Limited)
	}
}

func TestASilentPeerIsLost(t *testing.T) {
	o := new(owner)
	r, s := open(o)
	r.Pace.Now += wire.PlayerTimeout + time.Second
	s.lane.Pending()
	s.lane.Serve()
	if s.lane.DropLost(); !o.lost {
		t.Error("the session lived on")
	}
}

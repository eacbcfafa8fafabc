package cluster

import (
	"log/slog"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/roomtest"
)

// server is a node with one room and no game.
type server struct {
	Game // The tests call for nothing else of it.
	*roomtest.Room
	node               *Node
	replica            Replica
	departed, tookOver int
}

func (s *server) Disconnect(*room.Player, *wire.Closed) {}

func (s *server) Departed(*room.Player) { s.departed++ }

func (s *server) TookOver() { s.tookOver++ }

func (*server) OpenRoom(string) {}

func (*server) Bans() []mesh.Ban { return nil }

func (*server) ApplyBan(*mesh.Ban) {}

func (*server) ApplyExpel(*mesh.Expel) {}

func (s *server) join(id game.ID, serial uint32) *roomtest.Client {
	c := s.Connect(id, room.Login{Serial: serial})
	s.replica.Member(c.Player).Joined(false)
	return c
}

func newPair() (hub *mesh.Hub, a, b *server) {
	hub, a, b = &mesh.Hub{Latency: time.Millisecond}, new(server), new(server)
	for i, s := range []*server{a, b} {
		s.Room = roomtest.New(room.Config{}, &s.replica)
		s.node = New(Config{Pace: s.Pace, Log: slog.New(slog.DiscardHandler), Host: s, Wall: func() time.Time { return time.Unix(0, int64(s.Pace.Now)) }})
		s.node.Join(mesh.NodeID(i+1), hub.Open(mesh.NodeID(i+1)), nil)
		s.node.Open(&s.replica, "a", s.Room.Room, s)
	}
	run(3*time.Second, a, b)
	return hub, a, b
}

func run(d time.Duration, servers ...*server) {
	for range d / tick {
		for _, s := range servers {
			s.Pace.Now += tick
			s.node.Receive()
			s.node.Flush()
		}
	}
}

func TestChangesAreCopiedAndCommandsGoHome(t *testing.T) {
	_, a, b := newPair()
	c := a.join(1, 1)
	a.Move(c, 5)
	run(time.Second, a, b)
	p := b.Player(1)
	if p == nil || p.Local() {
		t.Fatal("the other node has no remote copy of the player")
	}
	b.replica.Member(p).SetTeam(3)
	run(time.Second, a, b)
	if s, _ := p.Sample(); s.Pos.Vec().X != 5 || c.Player.Description().Team != 3 || p.Description().Team != 3 {
		t.Errorf("the copy is at %v in team %d", s.Pos.Vec(), p.Description().Team)
	}
}

func TestThePlayersNewestConnectionWins(t *testing.T) {
	_, a, b := newPair()
	a.join(1, 1).Close()
	run(time.Second, a, b)
	b.join(1, 2)
	run(time.Second, a, b)
	if a.Locals() != 0 || b.Locals() != 1 || a.departed != 1 {
		t.Errorf("the nodes hold %d and %d, after %d departures", a.Locals(), b.Locals(), a.departed)
	}
}

func TestALostLeaderIsReplacedAndItsPlayersExpire(t *testing.T) {
	hub, a, b := newPair()
	a.join(1, 1)
	run(time.Second, a, b)
	if !a.replica.Leads() || b.replica.Leads() {
		t.Fatal("the senior node does not lead")
	}
	hub.Port(0).SetSide(1)
	if run(15*time.Second, a, b); b.tookOver != 1 || b.Len() != 1 {
		t.Errorf("%d take-overs, with %d players", b.tookOver, b.Len())
	}
	if run(orphanLife, a, b); b.Len() != 0 {
		t.Error("the orphan stayed")
	}
}

package crowd

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/feed"
	"github.com/throngnet/throng/peer/internal/forward"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/roster"
	"github.com/throngnet/throng/peer/internal/route"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

type server struct{ down, resynced bool }

func (s *server) Connected() bool { return !s.down }
func (s *server) Resync()         { s.resynced = true }
func (*server) Expedite()         {}
func (*server) Present(game.ID)   {}
func (*server) Left(game.ID)      {}

// newCrowd returns a crowd that shows the players 2 and 3, in the slots of those numbers.
func newCrowd(t *testing.T) (*Crowd, *server) {
	model, err := predict.NewModel(nil, nil, predict.Space{})
	if err != nil {
		t.Fatal(err)
	}
	s, k := new(server), Config{Clock: new(clock.Clock), Table: new(players.Table)}
	k.Clock.Advance(0)
	sock := socket.New(k.Clock, tiers.Budget{}.OrDefault())
	k.Server, k.Events, k.Avatar, k.Feed = s, events.NewQueue(k.Clock), avatar.New(1, k.Clock, model, nil), feed.New(k.Table)
	k.View, k.Roster = view.NewPlayers(k.Clock, k.Table, k.Events, model), roster.New(k.Clock, k.Events, s, 1)
	k.Speed, k.Position = audit.NewSpeed(k.Clock, k.Table, nil), audit.NewPosition(k.Clock, k.Table, nil, 1)
	k.Forward = forward.New(forward.Config{Table: k.Table})
	k.Riders = riding.NewRiders(riding.Config{Table: k.Table, View: k.View})
	k.Download, k.Ranking = attention.NewDownload(k.Clock, sock, 0), attention.New(attention.Config{Clock: k.Clock, Table: k.Table, View: k.View})
	k.Links = links.New(links.Config{Clock: k.Clock, Table: k.Table, Socket: sock, Avatar: k.Avatar, Rand: rand.New(rand.NewPCG(1, 1))})
	k.Router = route.New(route.Config{Table: k.Table, Ranking: k.Ranking, Feed: k.Feed})
	c := New(k)
	add(t, c, 2, 2)
	add(t, c, 3, 3)
	expect(t, c, "entered 2", "entered 3")
	return c, s
}

func add(t *testing.T, c *Crowd, id game.ID, slot wire.Slot) {
	if err := c.Add(&wire.Add{ID: id, Slot: slot, Shown: true, Sample: wire.Sample{Stamp: c.cfg.Clock.Stamp()}}); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, c *Crowd, want ...string) {
	t.Helper()
	var got []string
	for e := range c.cfg.Events.Drain {
		got = append(got, fmt.Sprint(map[events.Kind]string{events.Entered: "entered", events.Exited: "exited", events.Left: "left"}[e.Kind], " ", uint64(e.ID)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANewConnectionKeepsOnlyWhomItConfirms(t *testing.T) {
	c, _ := newCrowd(t)
	c.cfg.Feed.Reset()
	add(t, c, 3, 9)
	expect(t, c)
	c.Sweep()
	expect(t, c, "exited 2")
}

func TestAnAddDisplacesTheOccupantOfItsSlot(t *testing.T) {
	c, _ := newCrowd(t)
	add(t, c, 4, 2)
	expect(t, c, "exited 2", "entered 4")
	if err := c.Add(&wire.Add{ID: 1, Slot: 8}); err == nil {
		t.Error("the peer was added to its own view")
	}
}

func TestForgettingAFedPlayerNeedsANewConnection(t *testing.T) {
	c, s := newCrowd(t)
	c.cfg.Clock.Advance(time.Minute)
	c.Expire()
	expect(t, c)
	s.down = true
	c.cfg.Clock.Advance(2 * time.Minute)
	c.Expire()
	if expect(t, c, "left 2", "left 3"); !s.resynced {
		t.Error("the server still believes them known")
	}
}

package room_test

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/grid"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/roomtest"
	"github.com/throngnet/throng/tiers"
)

func TestAReportIsJudgedOnlyOnceItsPacketIsRead(t *testing.T) {
	asked := 0
	r := roomtest.New(room.Config{SpeedLimit: 10, CheckMove: func(_ *room.Player, m room.Move) bool {
		asked++
		return !m.TooFast
	}}, nil)
	c := r.Connect(1, room.Login{})
	c.Report(&wire.Report{Sample: r.Sample(0)})
	if asked != 0 {
		t.Error("the game was asked before Judge")
	}
	c.Judge()
	r.Pace.Now += time.Second
	r.Move(c, 1000)
	if s, placed := c.Player.Sample(); asked != 2 || !placed || s.Pos.Vec().X != 0 {
		t.Errorf("after %d questions the player is at %v", asked, s.Pos.Vec())
	}
	if len(c.AppendTeleport(nil)) == 0 || len(c.AppendTeleport(nil)) != 0 {
		t.Error("the player was not put back exactly once")
	}
}

func TestAnActionReachesThoseInRangeWhoMaySeeItsSender(t *testing.T) {
	thirdIsBlind := func(viewer interest.Handle, _ []grid.Hit, _ bool, sights []interest.Sight) {
		if sights[0] = interest.OneWay; viewer == 2 {
			sights[0] = interest.Blind
		}
	}
	r := roomtest.New(room.Config{CanSee: thirdIsBlind}, nil)
	var clients []*roomtest.Client
	for i, x := range []float64{0, 5, 6, 50} {
		clients = append(clients, r.Connect(game.ID(i+1), room.Login{}))
		r.Move(clients[i], x)
	}
	clients[0].Broadcast(10, wire.Action{Stamp: r.Pace.Stamp()})
	for i, want := range []int{0, 1, 0, 0} {
		if got := clients[i].Calls["Action"]; got != want {
			t.Errorf("player %d got %d actions, want %d", i+1, got, want)
		}
	}
}

func TestGraceEndsOnlyForThoseWhoStayAway(t *testing.T) {
	r := roomtest.New(room.Config{}, nil)
	for id := range game.ID(2) {
		c := r.Connect(id+1, room.Login{})
		c.Close()
		c.Player.Drop(time.Minute)
	}
	r.Connect(1, room.Login{})
	if r.Expired() != nil {
		t.Error("a grace ended early")
	}
	r.Pace.Now += time.Minute
	if r.Expired() != r.Player(2) || r.Expired() != nil {
		t.Error("player 2 should be the only one whose grace ends")
	}
}

func TestDemandPromptsOnceAndLapses(t *testing.T) {
	r := roomtest.New(room.Config{}, nil)
	c := r.Connect(1, room.Login{})
	c.Player.Demand(tiers.Near)
	c.Player.Demand(tiers.Near)
	if got := c.Player.ReportTier(); got != tiers.Near || c.Calls["Prompt"] != 1 {
		t.Errorf("tier %v after %d prompts", got, c.Calls["Prompt"])
	}
	if r.Pace.Now += 3 * time.Second; c.Player.ReportTier() != room.HeartbeatTier {
		t.Error("the demand did not lapse")
	}
}

package rendezvous_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func refuseNewRooms(r rendezvous.Request) error {
	if r.NewRoom {
		return errors.New("no such room")
	}
	return nil
}

func expectRooms(t *testing.T, s *rendezvous.Server, want ...string) {
	t.Helper()
	if got := s.Rooms(); !slices.Equal(got, want) {
		t.Errorf("the rooms are %q, want %q", got, want)
	}
}

func TestAnOpenedRoomIsHeldAndThenClosesLikeAnyOther(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{Admit: refuseNewRooms}}})
	s := w.Server
	noError(t, s.Open("unused", 20*time.Second, nil), s.Open("for ever", math.MaxInt64, nil))
	noError(t, s.Open(" match ", 20*time.Second, func(r *rendezvous.Room) { noError(t, r.SetField("map", []byte("docks"))) }))
	w.Run(15 * time.Second)
	expectRefusal(t, w, nil, peer.Config{URL: s.URL("matcj")}, peer.RefusedByGame, "no such room")
	expectRooms(t, s, "for ever", "match", "unused")

	p := w.Join(peer.Config{URL: s.URL("match")}, predict.Vec3{})
	w.Within(time.Second, "the prepared field", hasField(p, 0, "map", "docks"))
	w.Run(7 * time.Second)
	expectRooms(t, s, "for ever", "match")
	noError(t, p.Close(), s.Open("for ever", 0, nil))
	w.Run(1500 * time.Millisecond)
	expectRooms(t, s)
}

func TestARoomWaitsForThePlayerWhomItAdmitted(t *testing.T) {
	opened := 0
	var w *simtest.World
	w = simtest.New(t, simtest.Config{Link: simnet.Link{Latency: time.Second}, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Opened: func(*rendezvous.Room) { opened++ },
		Admit:  func(r rendezvous.Request) error { return w.Server.Open(r.Room, 0, nil) },
	}}})
	if w.Join(peer.Config{}, predict.Vec3{}); opened != 1 {
		t.Errorf("the room was opened %d times", opened)
	}
}

func TestOpenSaysWhyItFails(t *testing.T) {
	var s *rendezvous.Server
	expect := func(err error, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{MaxRooms: 2}, Hooks: rendezvous.Hooks{
		Configure: func(room string, _ *rendezvous.RoomConfig) { expect(s.Open(room, 0, nil), "its own") },
		Closed: func(r *rendezvous.Room) {
			if r.Name() == "first" {
				expect(s.Open("first", 0, nil), "its own")
				noError(t, s.Open("next", 5*time.Second, nil))
			}
		},
	}}})
	s = w.Server
	expect(s.Open("a\nb", 0, nil), "not printable")
	expect(s.Open(strings.Repeat("a", 65), 0, nil), "65 bytes")
	expect(s.Open("a", -1, nil), "negative")
	noError(t, s.Open("first", 0, nil))
	w.Run(time.Second)
	noError(t, s.Open("second", time.Hour, nil), s.Open("second", time.Hour, nil))
	expect(s.Open("third", 0, nil), "more than 2 rooms")
	w.Run(6 * time.Second)
	expectRooms(t, s, "second")
	noError(t, s.Shutdown(context.Background()))
	expect(s.Open("late", 0, nil), "stopping")
}

func TestARoomOpenedOnOneNodeIsKnownToAll(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{Admit: refuseNewRooms}})
	noError(t, k.nodes[0].Open("", time.Hour, func(r *rendezvous.Room) { noError(t, r.SetField("map", []byte("docks"))) }))
	k.Run(100 * time.Millisecond)
	expectRooms(t, k.nodes[1].Server, rendezvous.DefaultRoom)
	expectRefusal(t, k.World, nil, peer.Config{URL: k.nodes[1].URL("other")}, peer.RefusedByGame, "no such room")
	p := k.join(1, 0, peer.Config{})
	k.Within(time.Second, "the prepared field", hasField(p, 0, "map", "docks"))

	// A node that opens it as soon as it starts does not take the game, whatever its clock.
	late := k.listen(simnet.HostConfig{WallOffset: -time.Hour})
	noError(t, late.Open("", time.Hour, func(r *rendezvous.Room) {
		if r.RunsGame() {
			t.Error("the new node runs the game")
		}
	}))
}

func TestPlayersNearAgreesWithAFullScan(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	populate(t, w, load.Config{Players: 600})
	w.Join(peer.Config{}, predict.Vec3{}).State.Vel.X = 300 // The grid has it far ahead of its report.
	w.Join(peer.Config{}, predict.Vec3{}).SetSpectator(true)
	w.Run(2 * time.Second)
	random := rand.New(rand.NewPCG(1, 1))
	inRoom(t, w, func(r *rendezvous.Room) {
		for centre := range r.Players() {
			at, _ := centre.State()
			radius := []float64{0, 100 * random.Float64(), math.Inf(1)}[random.IntN(41)/20]
			found, want := r.PlayersNear(nil, at.Pos, radius), 0
			for p := range r.Players() {
				if s, placed := p.State(); placed && !p.Spectator() && s.Pos.Sub(at.Pos).Len() <= radius {
					if want++; !slices.Contains(found, p) {
						t.Errorf("within %v of %v, it missed %+v", radius, at.Pos, s)
					}
				}
			}
			if len(found) != want {
				t.Errorf("within %v of %v: found %d, want %d", radius, at.Pos, len(found), want)
			}
		}
		nan := math.NaN()
		if found := slices.Concat(r.PlayersNear(nil, predict.Vec3{X: nan}, 1e9), r.PlayersNear(nil, predict.Vec3{}, nan)); len(found) > 0 {
			t.Errorf("NaN found %d", len(found))
		}
	})
}

func TestARoomsMessageReachesEveryNodePastAFullQueue(t *testing.T) {
	var returned []string
	k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{
		Unconfirmed: func(_ *rendezvous.Player, _ rendezvous.Channel, data []byte) {
			returned = append(returned, string(data))
		},
	}})
	players := k.spread(4)
	k.do(0, func(r *rendezvous.Room) {
		for r.Player(players[0].ID()).Send(1, make([]byte, 5)) == nil {
		}
		noError(t, r.Send(0, []byte("to all")), r.SendUnreliable([]byte("maybe")))
		tooLarge := make([]byte, rendezvous.MaxMessage+1)
		if !errors.Is(r.Send(0, tooLarge), rendezvous.ErrTooLarge) || !errors.Is(r.SendUnreliable(tooLarge), rendezvous.ErrTooLarge) {
			t.Error("it took a message that is too large")
		}
	})
	for _, p := range players[1:] {
		k.Within(time.Second, "the message", gotData(p, peer.EventMessage, 0, "to all"))
		k.Within(time.Second, "the unreliable message", gotData(p, peer.EventUnreliable, 0, "maybe"))
	}
	if !slices.Equal(returned, []string{"to all"}) {
		t.Errorf("%q came back", returned)
	}
}

func TestConnectionFollowsThePath(t *testing.T) {
	atBothPaces(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{MinReportRate: 4}}}, func(t *testing.T, w *simtest.World) {
		p := w.Join(peer.Config{}, predict.Vec3{})
		var got rendezvous.Connection
		var connected bool
		read := func() { inRoom(t, w, func(r *rendezvous.Room) { got, connected = r.Player(p.ID()).Connection() }) }
		w.Every(time.Second, read)
		for _, link := range []simnet.Link{{Latency: simtest.Latency}, {Latency: 100 * time.Millisecond, Loss: 0.2}, {Latency: 10 * time.Millisecond}} {
			w.SetLink(link)
			w.Run(2 * time.Minute)
			if !connected || (got.RTT-2*link.Latency).Abs() > 20*time.Millisecond || math.Abs(got.Loss-link.Loss) > 0.02+link.Loss/3 {
				t.Errorf("on %+v: %+v", link, got)
			}
		}
		p.Crash()
		if w.Run(15 * time.Second); connected {
			t.Error("a player within its grace has a connection")
		}
	})
}

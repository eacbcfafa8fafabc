package peertest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSim(t *testing.T, c Conditions) (*Sim, peer.Config) {
	sim, err := NewSim(1, c)
	must(t, err)
	server, err := sim.Listen(rendezvous.Config{GameVersion: "1"})
	must(t, err)
	t.Cleanup(func() { server.Close() })
	return sim, peer.Config{URL: server.URL(""), GameVersion: "1"}
}

func keepMoving(t *testing.T, sim *Sim, peers ...*peer.Peer) {
	for i, p := range peers {
		t.Cleanup(func() { p.Close() })
		sim.Every(time.Second/32, func() {
			_ = p.SetState(predict.State{Pos: predict.Vec3{X: sim.Elapsed().Seconds(), Y: float64(i)}}) // It fails once the test has closed p.
		})
	}
}

func TestJoinsOverlap(t *testing.T) {
	sim, cfg := newSim(t, Conditions{Latency: latency, Loss: 0.01})
	peers, err := sim.JoinAll(slices.Repeat([]peer.Config{cfg}, 300))
	must(t, err)
	between(t, "the seconds that 300 joins take", sim.Elapsed().Seconds(), 0.06, 3)
	for i, p := range peers {
		if !p.Stats().Connected {
			t.Errorf("peer %d is not in", i)
		}
		p.Close()
	}

	other := cfg
	other.GameVersion = "other"
	if _, err := sim.JoinAll([]peer.Config{cfg, other}); !errors.As(err, new(*peer.RefusedError)) {
		t.Errorf("another game's peer got %v", err)
	}
	sim, cfg = newSim(t, Conditions{Loss: 1})
	if _, err := sim.JoinAll([]peer.Config{cfg}); !errors.Is(err, peer.ErrUnreachable) {
		t.Errorf("on a dead network: %v", err)
	}
}

func TestOnePeerHasItsOwnConditionsAndOutages(t *testing.T) {
	sim, cfg := newSim(t, Conditions{Latency: latency})
	peers, err := sim.JoinAll([]peer.Config{cfg, cfg, cfg})
	must(t, err)
	keepMoving(t, sim, peers...)
	viewer, sound, poor := peers[0], peers[1], peers[2]
	// after lets time pass, and checks how old the poor peer's news is at both ends.
	after := func(d time.Duration, least, most float64) {
		t.Helper()
		sim.Run(d)
		age := func(at, of *peer.Peer) float64 {
			p, _ := at.Player(of.ID())
			return p.Age.Seconds()
		}
		between(t, "the poor peer's age", age(viewer, poor), least, most)
		between(t, "the age that it sees", age(poor, viewer), least, most)
		between(t, "another's age", age(viewer, sound), 0.02, 0.15)
	}
	after(4*time.Second, 0.02, 0.15)
	must(t, sim.SetConditions(poor, Conditions{Latency: 200 * time.Millisecond}))
	after(time.Second, 0.2, 0.35)
	must(t, sim.SetConditions(poor, Conditions{}))
	must(t, errors.Join(sim.Outage(poor, 2*time.Second), sim.Outage(poor, time.Second)))
	after(1900*time.Millisecond, 1.8, 2.2)
	after(3*time.Second, 0.02, 0.15)

	for _, err := range []error{
		sim.SetConditions(poor, Conditions{Loss: 2}), sim.SetConditions(poor, Conditions{NAT: true}),
		sim.Outage(poor, -time.Second), sim.Outage(nil, time.Second),
	} {
		if !errors.Is(err, ErrInvalidConfig) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnePeerHasItsOwnRouter(t *testing.T) {
	sim, cfg := newSim(t, Conditions{Latency: latency, NAT: true})
	peers, err := sim.JoinAll([]peer.Config{cfg, cfg})
	must(t, err)
	hard, err := sim.JoinWith(cfg, Conditions{NAT: true, HardNAT: 1})
	must(t, err)
	keepMoving(t, sim, peers[0], peers[1], hard)
	sim.Run(5 * time.Second)
	for p, want := range map[*peer.Peer]peer.Path{peers[1]: peer.PathDirect, hard: peer.PathFeed} {
		if got, shown := peers[0].Player(p.ID()); !shown || got.Path != want {
			t.Errorf("got %v, want %v", got.Path, want)
		}
	}
}

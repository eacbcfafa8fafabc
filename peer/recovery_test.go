package peer_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func TestTheWholeViewReturnsAfterALongOutage(t *testing.T) {
	outages := map[string]func(*simtest.World, *simtest.Player, time.Duration){
		"stalled server": func(w *simtest.World, _ *simtest.Player, d time.Duration) { w.ServerHost.Stall(d) },
		"stalled viewer": func(_ *simtest.World, p *simtest.Player, d time.Duration) { p.Host.Stall(d) },
		"cut downlink": func(w *simtest.World, p *simtest.Player, d time.Duration) {
			w.After(d, w.Drop(func(k simnet.Packet) bool { return k.To == p.Addr() }))
		},
		"cut uplink": func(w *simtest.World, p *simtest.Player, d time.Duration) {
			w.After(d, w.Drop(func(k simnet.Packet) bool { return k.Sender == p.Host }))
		},
	}
	for name, outage := range outages {
		for _, length := range []time.Duration{12 * time.Second, 33 * time.Second, 100 * time.Second} {
			t.Run(fmt.Sprint(name, " for ", length), func(t *testing.T) {
				w := simtest.New(t, simtest.Config{Seed: uint64(length)})
				for i := range 5 {
					p := w.Join(peer.Config{Private: i%2 == 1}, predict.Vec3{X: float64(3 * i)})
					if err := p.SetField("name", []byte{byte(i)}); err != nil {
						t.Fatal(err)
					}
				}
				w.Meet(w.Players...)
				outage(w, w.Players[0], length)
				w.Run(length + 5*time.Second)
				for i, viewer := range w.Players {
					if n := len(viewer.Roster(nil)); n != len(w.Players) || !viewer.Stats().Connected {
						t.Errorf("player %d has %d on its roster, and %+v", i, n, viewer.Stats())
					}
					for j, subject := range w.Players {
						shown, ok := viewer.Player(subject.ID())
						name, _ := viewer.Field(subject.ID(), "name")
						if i != j && (!ok || shown.Age > 2*time.Second || !bytes.Equal(name, []byte{byte(j)})) {
							t.Errorf("player %d has player %d as %+v, named %v", i, j, shown, name)
						}
					}
				}
			})
		}
	}
}

func TestAStalledServerDropsNobodyWhoIsStillThere(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	w.Meet(w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 1}))
	w.ServerHost.Sleep(15*time.Second, false) // What arrives meanwhile is lost, as from a full socket.
	w.Run(30 * time.Second)
	if n := w.Server.Stats().Timeouts; n != 0 {
		t.Errorf("%d players timed out", n)
	}
}

// byEvents returns the IDs that a game holds if it adds them at one kind of event
// and removes them at the others.
func byEvents(log []peer.Event, add peer.EventKind, remove ...peer.EventKind) []peer.ID {
	held := map[peer.ID]bool{}
	for _, e := range log {
		if e.Kind == add {
			held[e.ID] = true
		} else if slices.Contains(remove, e.Kind) {
			delete(held, e.ID)
		}
	}
	return slices.Sorted(maps.Keys(held))
}

func sortedIDs(players []*simtest.Player) (ids []peer.ID) {
	for _, p := range players {
		ids = append(ids, p.ID())
	}
	slices.Sort(ids)
	return ids
}

func TestAGameThatPausesAmidAFloodOfFieldsKeepsNoGhosts(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1})
	viewer := w.Join(peer.Config{}, predict.Vec3{})
	var others []*simtest.Player
	enter := func(n int) {
		for range n {
			p := w.Start(nil, peer.Config{}, predict.Vec3{X: float64(len(w.Players))})
			p.Host.Every(simtest.Frame, func() {
				_ = p.SetField("ammo", binary.BigEndian.AppendUint32(nil, uint32(p.Host.TrueNow()/time.Millisecond)))
			})
			others = append(others, p)
		}
	}
	enter(40)
	w.Within(5*time.Second, "the crowd", func() bool { return viewer.Stats().Shown == 40 })

	viewer.Manual = true
	for _, p := range others[:3] {
		p.Close()
	}
	others = others[3:]
	enter(3)
	w.Run(5 * time.Second)
	viewer.Manual = false
	w.Run(2 * simtest.Frame)

	want := sortedIDs(others)
	if got := byEvents(viewer.Log, peer.EventEntered, peer.EventExited, peer.EventLeft); !slices.Equal(got, want) {
		t.Errorf("by its events the game shows %v, and there are %v", got, want)
	}
	if got := byEvents(viewer.Log, peer.EventJoined, peer.EventLeft); !slices.Equal(got, want) {
		t.Errorf("by its events the game lists %v, and there are %v", got, want)
	}
}

func TestEventsFollowARosterThatOverflowsAndReturns(t *testing.T) {
	w := simtest.New(t, simtest.Config{Seed: 1, Server: rendezvous.Config{Room: rendezvous.RoomConfig{RosterLimit: 3}}})
	for i := range 5 { // They are too far apart to see each other leave.
		w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{X: float64(1000 * i)})
		w.Run(time.Second)
	}
	viewer := w.Players[0]
	if roster := viewer.Roster(nil); len(roster) != 0 {
		t.Fatalf("a roster of %d in a room over its limit", len(roster))
	}
	w.Players[1].Close()
	w.Players[4].Close()
	w.Run(2 * time.Second)
	if got, want := byEvents(viewer.Log, peer.EventJoined, peer.EventLeft), sortedIDs(w.Players[2:4]); !slices.Equal(got, want) {
		t.Errorf("by its events the game lists %v, and there are %v", got, want)
	}
	if n := len(viewer.Got(peer.EventJoined)); n != 3 {
		t.Errorf("%d events for 3 joiners", n)
	}
}

package peer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// lossy has a round trip of 150 ms, and loses a tenth of the datagrams each way.
var lossy = simnet.Link{Latency: 75 * time.Millisecond, Loss: 0.1}

// compareParity fails unless Reed-Solomon's p95 is below a multiple of the other's.
func compareParity(t *testing.T, multiple float64, measure func(noParity bool) []time.Duration) {
	var p95 [2]time.Duration
	for i, name := range []string{"Reed-Solomon", "no parity"} {
		times := measure(i == 1)
		slices.Sort(times)
		percentile := func(p int) time.Duration { return times[len(times)*p/100].Round(time.Millisecond) }
		p95[i] = percentile(95)
		t.Logf("%-12s median %v, p95 %v, p99 %v, of %d", name, percentile(50), p95[i], percentile(99), len(times))
	}
	if p95[0].Seconds() >= multiple*p95[1].Seconds() {
		t.Errorf("with parity the p95 is not below %v times that without", multiple)
	}
}

// timeMessages times n messages of 8 KiB, one at a time, until the game has them.
func timeMessages(t *testing.T, n int, way string, noParity bool) (times []time.Duration) {
	arrived := false
	w := simtest.New(t, simtest.Config{Seed: 1, Link: lossy, NoParity: noParity, Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		Message: func(*rendezvous.Player, rendezvous.Channel, []byte) { arrived = true },
	}}})
	players := talkers(w, peer.Config{}, peer.Config{})
	a, b := players[0], players[1]
	if way == "in a crowd" {
		w.Crowd(20, bots.ArenaFor(20, 100), peer.Config{})
	}
	w.Run(5 * time.Second)
	data := serial(1, 8<<10)
	for range n {
		start := w.Now()
		switch arrived, b.Log = false, nil; way {
		case "from the server":
			asServer(t, w, b, func(q *rendezvous.Player) { succeed(t, q.Send(0, data)) })
		case "to the server":
			succeed(t, a.SendToServer(0, data))
		default:
			succeed(t, a.Send(b.ID(), 0, data))
		}
		for !arrived && len(b.Got(peer.EventMessage)) == 0 {
			w.Run(5 * time.Millisecond)
			if b.Log = b.Events(b.Log); w.Now()-start > time.Minute {
				t.Fatal("it never came")
			}
		}
		times = append(times, w.Now()-start)
		w.Run(time.Second)
	}
	return times
}

func TestParityDelivers8KiBSooner(t *testing.T) {
	compareParity(t, 1, func(noParity bool) []time.Duration { return timeMessages(t, 60, "from the server", noParity) })
}

func TestLongParityFor8KiB(t *testing.T) {
	longTalk(t)
	for _, way := range []string{"from the server", "to the server", "to a player"} {
		t.Run(way, func(t *testing.T) {
			compareParity(t, 1, func(noParity bool) []time.Duration { return timeMessages(t, 1000, way, noParity) })
		})
	}
	// Where states fill the budget, shards leave nearly a round trip apart, so a
	// retransmission is as quick as parity. It must then do no harm.
	t.Run("in a crowd", func(t *testing.T) {
		compareParity(t, 1.1, func(noParity bool) []time.Duration { return timeMessages(t, 200, "in a crowd", noParity) })
	})
}

// timePools times joiners from the call of Join, and from its return, until they
// show 510 players.
func timePools(t *testing.T, noParity bool) (fromCall, fromReturn []time.Duration) {
	// Joiners overlap to save time, and are hidden from each other so that each is alone.
	hooks := rendezvous.Hooks{CanSee: func(viewer, subject *rendezvous.Player) bool {
		return len(viewer.Profile()) == 0 || len(subject.Profile()) == 0
	}}
	w := simtest.New(t, simtest.Config{
		Seed: 1, Link: simnet.Link{Latency: lossy.Latency}, NoParity: noParity, Server: rendezvous.Config{Hooks: hooks},
	})
	arena := bots.ArenaFor(511, 100)
	// The crowd has only to be on the server's books, which hold it for ten seconds more.
	crowd := w.Crowd(511, arena, peer.Config{Budget: tiers.Budget{Packets: 80}})
	w.Run(time.Second)
	for _, p := range crowd {
		p.Crash()
	}
	w.SetLink(lossy)
	var done []*simtest.Player
	for i := range 400 {
		var p *simtest.Player
		var called, returned time.Duration
		w.After(time.Duration(i)*15*time.Millisecond, func() {
			pos := predict.Vec3{X: float64(i%20-10) * 5, Y: float64(i/20-10) * 5}
			p, called = w.Start(nil, peer.Config{Profile: []byte("joiner")}, arena.Centre.Add(pos)), w.Now()
			p.Host.Every(5*time.Millisecond, func() {
				if called == 0 {
					return
				}
				s, now := p.Stats(), p.Host.TrueNow()
				if s.Connected && returned == 0 {
					returned = now
				}
				if s.Shown >= 510 {
					fromCall, fromReturn = append(fromCall, now-called), append(fromReturn, now-returned)
					called = 0
					done = append(done, p)
				}
			})
		})
	}
	w.Within(30*time.Second, "joining", func() bool {
		for _, p := range done {
			p.Close()
		}
		done = nil
		return len(fromCall) == 400
	})
	return fromCall, fromReturn
}

func TestLongParityForAJoinersPool(t *testing.T) {
	longTalk(t)
	var fromCall, fromReturn [2][]time.Duration
	fromCall[0], fromReturn[0] = timePools(t, false)
	fromCall[1], fromReturn[1] = timePools(t, true)
	for i, times := range [][2][]time.Duration{fromCall, fromReturn} {
		t.Run([]string{"from the call of Join", "from its return"}[i], func(t *testing.T) {
			compareParity(t, 1, func(noParity bool) []time.Duration { return times[map[bool]int{true: 1}[noParity]] })
		})
	}
}

//go:build unix

package main

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const lightClients, fullPeers = 6000, 30

// party is full peers who stay together in the middle of a crowd. Each targets the
// next, and sends numbered messages to it and to the server. Every fifth is private.
type party struct {
	t     *testing.T
	crowd *load.Crowd
	peers []*peer.Peer
	ids   map[peer.ID]bool
	stop  func()

	mu          sync.Mutex
	watching    bool // for gaps and vanishings
	talking     bool
	sent        uint32
	got         [fullPeers]uint32
	truth       map[peer.ID]predict.Vec3
	longestGap  time.Duration
	fewestShown int
}

func private(i int) bool { return i%5 == 4 }

func gather(t *testing.T, f *farm, nodes []*process) *party {
	p := &party{t: t, ids: map[peer.ID]bool{}, truth: map[peer.ID]predict.Vec3{}, fewestShown: math.MaxInt}
	crowd, stopCrowd := f.crowd(load.Config{URL: urlOf(nodes), Players: lightClients, Seed: 1})
	p.crowd = crowd
	for i := range fullPeers {
		one, err := peer.Join(t.Context(), peer.Config{URL: nodes[i%len(nodes)].url.String(), Listen: "127.0.0.1:0", Private: private(i)})
		if err != nil {
			t.Fatal(err)
		}
		p.peers, p.ids[one.ID()] = append(p.peers, one), true
	}
	done := make(chan struct{})
	var loop sync.WaitGroup
	loop.Go(func() { p.play(done) })
	p.stop = sync.OnceFunc(func() {
		close(done)
		loop.Wait()
		for _, one := range p.peers {
			one.Close()
		}
		_ = stopCrowd()
	})
	t.Cleanup(p.stop)
	time.Sleep(5 * time.Second)
	return p
}

func (p *party) play(done chan struct{}) {
	arena, start := bots.Arena{Side: 40}, time.Now()
	var walkers [fullPeers]bots.Bot
	for i, one := range p.peers {
		walkers[i] = bots.New(2, i, arena)
		one.Target(p.peers[(i+1)%fullPeers].ID())
	}
	for frame, frames := 0, time.Tick(time.Second/32); ; frame++ {
		select {
		case <-done:
			return
		case <-frames:
		}
		p.mu.Lock()
		talk := p.talking && frame%8 == 0
		for i, one := range p.peers {
			state := walkers[i].At(time.Since(start), arena)
			p.truth[one.ID()] = state.Pos
			err := one.SetState(state)
			if message := binary.BigEndian.AppendUint32(nil, p.sent); talk {
				err = cmp.Or(err, one.Send(p.peers[(i+1)%fullPeers].ID(), 0, message), one.SendToServer(0, message))
			}
			if err != nil {
				p.t.Errorf("peer %d: %v", i, err)
			}
			p.watch(i)
		}
		if talk {
			p.sent++
		}
		p.mu.Unlock()
	}
}

func (p *party) watch(i int) {
	one, next := p.peers[i], (i+1)%fullPeers
	for _, e := range one.Events(nil) {
		switch {
		case e.Kind == peer.EventMessage && binary.BigEndian.Uint32(e.Data) == p.got[i]:
			p.got[i]++
		case e.Kind == peer.EventMessage, e.Kind == peer.EventUnconfirmed, e.Kind == peer.EventLeft,
			e.Kind == peer.EventExited && p.ids[e.ID]: // light clients may walk out of view
			p.t.Errorf("peer %d: %v of %v, data %v", i, e.Kind, e.ID, e.Data)
		}
	}
	if !p.watching {
		return
	}
	p.fewestShown = min(p.fewestShown, one.Stats().Shown)
	if shown, _ := one.Player(p.peers[next].ID()); !private(i) && !private(next) {
		p.longestGap = max(p.longestGap, shown.Age)
	}
}

func (p *party) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// recall measures the light clients and the full peers against where everyone truly is.
func (p *party) recall(seconds int) (light, full float64) {
	before, found, wanted := p.crowd.Status(), 0, 0
	for range seconds {
		time.Sleep(time.Second)
		truth := p.crowd.Truth()
		p.locked(func() { maps.Copy(truth, p.truth) })
		var shown [fullPeers][]peer.Player
		for i, one := range p.peers {
			shown[i] = one.Players(nil)
		}
		for i, one := range p.peers {
			var distances []float64
			for _, pos := range truth {
				distances = append(distances, pos.Sub(truth[one.ID()]).Len())
			}
			slices.Sort(distances)
			for _, other := range shown[i] {
				if truth[other.ID].Sub(truth[one.ID()]).Len() <= distances[wire.PoolSize] {
					found++
				}
			}
			wanted += wire.PoolSize
		}
	}
	after := p.crowd.Status()
	return float64(after.Found-before.Found) / float64(after.Wanted-before.Wanted), float64(found) / float64(wanted)
}

func TestLongCluster(t *testing.T) {
	f := newFarm(t)
	single := f.serve()
	p := gather(t, f, []*process{single})
	wantLight, wantFull := p.recall(6)
	p.stop()
	if err := single.stop(syscall.SIGTERM); err != nil {
		t.Fatalf("stopping a single server: %v", err)
	}

	nodes := f.cluster(3)
	p = gather(t, f, nodes)
	compare := func(when string) {
		light, full := p.recall(6)
		t.Logf("recall %s: light clients %.4f against one server's %.4f, full peers %.4f against %.4f", when, light, wantLight, full, wantFull)
		if !(light >= wantLight-0.01 && full >= wantFull-0.01 && wantLight > 0.9 && wantFull > 0.9) {
			t.Error("recall is too low")
		}
	}
	everyoneOn := func(nodes []*process) func() bool {
		return func() bool { return total(nodes, "throng_players") == lightClients+fullPeers }
	}
	compare("of three nodes")

	p.locked(func() { p.watching = true })
	victim := nodes[0] // the oldest, which keeps the clock
	players := victim.metric("throng_players")
	_ = victim.stop(syscall.SIGKILL)
	took := f.await(10*time.Second, "failing over", everyoneOn(nodes[1:]))
	t.Logf("%.0f players failed over in %.1f s", players, took.Seconds())
	time.Sleep(20 * time.Second) // until the others would have given up on them
	compare("after a kill")

	f.restart(nodes, 0)
	droppedByKill := p.crowd.Status().Dropped
	p.locked(func() { p.talking = true })
	for i, node := range nodes {
		players, start := node.metric("throng_players"), time.Now()
		if err := node.stop(syscall.SIGTERM); err != nil {
			t.Fatalf("draining: %v", err)
		}
		t.Logf("drained %.0f players in %.1f s", players, time.Since(start).Seconds())
		f.restart(nodes, i)
	}
	p.locked(func() { p.talking = false })
	f.await(10*time.Second, "the last messages", func() (all bool) {
		p.locked(func() { all = slices.Min(p.got[:]) == p.sent })
		return all && !slices.ContainsFunc(p.peers, func(one *peer.Peer) bool { return one.Stats().Queued > 0 })
	})
	t.Logf("a rolling restart delivered all %d messages", 2*fullPeers*p.sent)
	if dropped := p.crowd.Status().Dropped - droppedByKill; dropped > 0 || !everyoneOn(nodes)() {
		t.Errorf("a rolling restart dropped %d light clients, and left %d players", dropped, total(nodes, "throng_players"))
	}

	p.locked(func() {
		t.Logf("longest silence of a 16 Hz direct link %v, fewest shown %d", p.longestGap.Round(time.Millisecond), p.fewestShown)
		// A link that depended on its node would be silent for over three seconds.
		if p.longestGap > time.Second || p.fewestShown < wire.PoolSize*9/10 {
			t.Error("a direct link had a gap, or players vanished")
		}
	})
}

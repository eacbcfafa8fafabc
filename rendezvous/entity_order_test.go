package rendezvous_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// slaughter spawns entities in waves, and kills each wave after life ticks. It
// announces each birth and death with an action and a message that name the entity.
type slaughter struct {
	t                 *testing.T
	waves, size, life int
	ticks             int
	alive             map[int][]rendezvous.Entity // by the tick of death
}

func (g *slaughter) tick(r *rendezvous.Room, _ time.Duration) {
	if g.ticks++; g.waves > 0 && g.ticks%7 == 0 {
		g.waves--
		for i := range g.size {
			e := spawnAt(g.t, r, float64(i%50), 5)
			g.announce(r, e)
			g.alive[g.ticks+g.life] = append(g.alive[g.ticks+g.life], e)
		}
	}
	for _, e := range g.alive[g.ticks] {
		if err := e.SetField("hp", []byte{0}); err != nil {
			g.t.Error(err)
		}
		g.announce(r, e)
		e.Remove()
	}
}

func (g *slaughter) announce(r *rendezvous.Room, e rendezvous.Entity) {
	data := binary.LittleEndian.AppendUint64(nil, uint64(e.ID()))
	err := r.ActAround(e.State().Pos, 100, data)
	for p := range r.Players() {
		err = errors.Join(err, p.Send(rendezvous.Channel(g.ticks%2), data))
	}
	if err != nil {
		g.t.Error(err)
	}
}

// witness plays a game that reads its events every so often, until the slaughter is over.
func (g *slaughter) witness(w *simtest.World, p *simtest.Player, every time.Duration, lossy bool) {
	t := g.t
	w.Run(time.Second)
	p.Manual, g.waves = true, 20
	inView, dead, count := map[peer.ID]bool{}, map[peer.ID]bool{}, map[peer.EventKind]int{}
	for range 10 * time.Second / every {
		w.Run(every)
		for _, e := range p.Events(nil) {
			id := e.ID
			if e.Kind == peer.EventAction || e.Kind == peer.EventMessage {
				id = peer.ID(binary.LittleEndian.Uint64(e.Data))
			}
			if !id.IsEntity() {
				continue
			}
			if inView[id] == (e.Kind == peer.EventEntered) {
				t.Fatalf("%v of %v, which is in view: %v", e.Kind, id, inView[id])
			}
			inView[id] = e.Kind != peer.EventExited
			count[e.Kind]++
			if hp, _ := p.Field(id, "hp"); (e.Kind == peer.EventField || e.Kind == peer.EventEntered) && slices.Equal(hp, []byte{0}) {
				dead[id] = true
			}
			if e.Kind == peer.EventExited && (!e.Removed || !dead[id]) {
				t.Fatalf("%v exited; removed: %v; its last field was read: %v", id, e.Removed, dead[id])
			}
		}
	}
	total, actions := 20*g.size, 40*g.size
	if lossy {
		actions /= 2
	}
	if count[peer.EventExited] != total || count[peer.EventMessage] != 2*total || count[peer.EventAction] < actions {
		t.Errorf("of %d entities, got %v", total, count)
	}
	p.Events(nil)
	for id := range dead {
		if _, ok := p.Field(id, "hp"); ok {
			t.Fatalf("the fields of %v are kept for good", id)
		}
	}
}

func TestWhatIsSaidOfAnEntityComesWhileItIsInView(t *testing.T) {
	jitter := simnet.Link{Jitter: 5 * time.Millisecond}
	bad := simnet.Link{Jitter: 30 * time.Millisecond, Reorder: 0.2, Duplicate: 0.05, Loss: 0.1}
	for _, c := range []struct {
		name       string
		link       simnet.Link
		size, life int
		every      time.Duration
	}{
		{"jitter", jitter, 2, 30, simtest.Frame},
		{"one tick of life", jitter, 2, 0, simtest.Frame},
		{"waves larger than a packet", jitter, 80, 30, simtest.Frame},
		{"a slow reader", jitter, 2, 30, 2 * time.Second},
		{"loss", bad, 2, 30, simtest.Frame},
		{"loss and one tick of life", bad, 2, 0, simtest.Frame},
		{"loss and short lives", bad, 2, 2, simtest.Frame},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(3) {
				g := &slaughter{t: t, size: c.size, life: c.life, alive: map[int][]rendezvous.Entity{}}
				w := simtest.New(t, simtest.Config{Seed: seed, Link: c.link, Server: rendezvous.Config{Hooks: rendezvous.Hooks{Tick: g.tick}}})
				g.witness(w, w.Join(peer.Config{}, predict.Vec3{}), c.every, c.link.Loss > 0)
			}
		})
	}
}

func TestEntityOrderHoldsThroughAReplica(t *testing.T) {
	for _, life := range []int{0, 30} {
		g := &slaughter{t: t, size: 2, life: life, alive: map[int][]rendezvous.Entity{}}
		k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{Tick: g.tick}})
		k.join(0, 0, peer.Config{})
		k.Run(time.Second)
		g.witness(k.World, k.join(1, 1, peer.Config{}), simtest.Frame, false)
	}
}

func TestARemovalIsToldFromLeavingTheView(t *testing.T) {
	// The longer outages bring a keyframe, and a new connection.
	for _, outage := range []time.Duration{0, 5 * time.Second, 20 * time.Second} {
		w := simtest.New(t, simtest.Config{})
		p := w.Join(peer.Config{}, predict.Vec3{})
		var leaves, dies rendezvous.Entity
		w.Server.Do("", func(r *rendezvous.Room) { leaves, dies = spawnAt(t, r, 1, 1), spawnAt(t, r, 2, 2) })
		w.Run(time.Second)
		heal := w.Partition([]*simnet.Host{p.Host}, nil)
		w.Server.Do("", func(*rendezvous.Room) {
			if err := leaves.Teleport(predict.State{Pos: predict.Vec3{X: 500}}); err != nil || !dies.Remove() {
				t.Fatal(err)
			}
		})
		w.Run(outage)
		heal()
		w.Within(20*time.Second, "the exits", func() bool { return entityEvents(p, peer.EventExited) == 2 })
		for _, e := range p.Got(peer.EventExited) {
			if e.Removed != (e.ID == dies.ID()) {
				t.Errorf("after %v, with %v removed: %+v", outage, dies.ID(), e)
			}
		}
	}
}

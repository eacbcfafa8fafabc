package rendezvous_test

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// patrol moves one entity at 6 m/s, in every so many ticks, while it is awake.
type patrol struct {
	t            *testing.T
	e            rendezvous.Entity
	every, ticks int
	stopped      bool
}

func (g *patrol) tick(r *rendezvous.Room, dt time.Duration) {
	if r.EntityCount() == 0 {
		g.e = spawnAt(g.t, r, 0, 0)
	}
	g.ticks++
	for e := range r.Awake() {
		if s := e.State(); !g.stopped && g.ticks%g.every == 0 {
			s.Vel.X = 6
			s.Pos.X += 6 * dt.Seconds() * float64(g.every)
			if err := e.Move(s); err != nil {
				g.t.Error(err)
			}
		}
	}
}

// worstError watches the entity for d, and returns how far off p ever drew it.
func (g *patrol) worstError(w *simtest.World, server *rendezvous.Server, p *simtest.Player, d time.Duration) (worst float64) {
	g.t.Helper()
	w.Within(2*time.Second, "the entity entering", func() bool { return showsEntity(p, g.e) })
	for range d / simtest.Frame {
		server.Do("", func(*rendezvous.Room) {
			drawn, _ := p.Entity(g.e.ID())
			worst = max(worst, drawn.Pos.Sub(g.e.State().Pos).Len())
		})
		w.Run(simtest.Frame)
	}
	return worst
}

func TestAnEntityThatIsNoLongerMovedRests(t *testing.T) {
	for _, name := range []string{"asleep, then a player arrives", "asleep in view", "forgotten by the game"} {
		t.Run(name, func(t *testing.T) {
			g := &patrol{t: t, every: 1}
			w := simtest.New(t, simtest.Config{Server: rendezvous.Config{
				Hooks: rendezvous.Hooks{Tick: g.tick}, Room: rendezvous.RoomConfig{Entities: rendezvous.EntityConfig{WakeChunks: 1}},
			}})
			p := w.Join(peer.Config{}, predict.Vec3{X: 1, Y: 1})
			w.Run(2 * time.Second)
			var err error
			switch name {
			case "forgotten by the game":
				g.stopped = true
			case "asleep in view":
				err = p.TeleportTo(predict.Vec3{Y: -50})
			default:
				err = p.TeleportTo(predict.Vec3{Y: 5000})
				w.Run(10 * time.Second)
				p = w.Join(peer.Config{}, predict.Vec3{X: 1, Y: 1})
			}
			if worst := g.worstError(w, w.Server, p, 4*time.Second); worst >= 1 || err != nil {
				t.Errorf("drawn %.2f m off (%v)", worst, err)
			}
			w.Server.Do("", func(*rendezvous.Room) {
				if g.e.State().Vel.X != 6 {
					t.Error("the game lost its velocity")
				}
			})
		})
	}
}

func TestAnEntityThatIsMovedSeldomKeepsGoing(t *testing.T) {
	g := &patrol{t: t, every: 10}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{Tick: g.tick}}})
	p := w.Join(peer.Config{}, predict.Vec3{})
	w.Run(3 * time.Second)
	for range 64 {
		w.Run(simtest.Frame)
		if drawn, _ := p.Entity(g.e.ID()); drawn.Vel.X < 5 {
			t.Fatalf("drawn at %.1f m/s between moves", drawn.Vel.X)
		}
	}
}

func TestAReplicaRestsAnEntityAndKeepsItsVelocity(t *testing.T) {
	g := &patrol{t: t, every: 1}
	k := newSimCluster(t, 2, rendezvous.Config{Hooks: rendezvous.Hooks{Tick: g.tick}})
	k.join(0, 0, peer.Config{})
	k.Run(2 * time.Second)
	g.stopped = true
	k.Run(5 * time.Second)
	p := k.join(1, 0, peer.Config{})
	worst := g.worstError(k.World, k.nodes[0].Server, p, time.Second)
	k.do(0, func(*rendezvous.Room) {
		if err := g.e.SetField("hp", []byte{1}); err != nil {
			t.Error(err)
		}
	})
	if worst = max(worst, g.worstError(k.World, k.nodes[0].Server, p, time.Second)); worst > 0.05 {
		t.Errorf("drawn %.2f m off", worst)
	}
	k.do(1, func(r *rendezvous.Room) {
		if e, _ := r.Entity(g.e.ID()); e.State().Vel.X != 6 {
			t.Errorf("a node that took over would have %+v", e.State())
		}
	})
}

package systemtest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
) // horde is a server's game of entities that move, change, die and are born. In
// most seeds they need several times the bandwidth that the room gives them. A nil
// horde is a game without entities.
type horde struct {
	rng     *rand.Rand
	size    int
	resting bool
}

// hordeRadius is so far that everyone sees all of them, but for its own view radius.
const hordeRadius = 5000

func newHorde(seed uint64, config *rendezvous.Config) *horde {
	h := &horde{rng: rand.New(rand.NewPCG(seed, 2))}
	h.size = 4 + h.rng.IntN(40)
	config.Room.TickRate = 10
	config.Room.Entities = rendezvous.EntityConfig{Radius: hordeRadius, FullRateRadius: hordeRadius, FeedLimit: 1500}
	config.Hooks.Tick = h.tick
	return h
}

func (h *horde) rest(resting bool) {
	if h != nil {
		h.resting = resting
	}
}

func (h *horde) spot() predict.Vec3 {
	return predict.Vec3{X: h.rng.Float64()*80 - 40, Y: h.rng.Float64()*80 - 40}
}

func (h *horde) tick(r *rendezvous.Room, elapsed time.Duration) {
	for r.EntityCount() < h.size {
		must(r.Spawn(rendezvous.EntitySpec{Kind: 1, State: predict.State{Pos: h.spot()}}))
	}
	for e := range r.Entities() {
		s := e.State()
		if s.Vel = (predict.Vec3{}); !h.resting {
			s.Vel = h.spot().Sub(s.Pos).Scale(0.1)
			s.Pos = s.Pos.Add(s.Vel.Scale(min(elapsed.Seconds(), 1)))
		}
		err := e.Move(s)
		switch choice := h.rng.IntN(200); {
		case h.resting:
		case choice == 0:
			e.Remove()
		case choice < 100:
			err = errors.Join(err, e.SetField("mood", fmt.Appendf(nil, "%024d", h.rng.Uint64())))
		}
		must(0, err)
	}
}

// wrongView compares a player's entities with the server's.
func (h *horde) wrongView(server *rendezvous.Server, p *player) (wrong error) {
	if h == nil {
		return nil
	}
	radius, shown := cmp.Or(p.config.ViewRadius, hordeRadius), 0
	server.Do(rendezvous.DefaultRoom, func(r *rendezvous.Room) {
		for e := range r.Entities() {
			drawn, ok := p.Entity(e.ID())
			mood, _ := e.Field("mood")
			switch distance := e.State().Pos.Sub(p.State.Pos).Len(); {
			case !ok && distance < 0.99*radius:
				wrong = fmt.Errorf("misses the entity %v, %.0f m away", e.ID(), distance)
			case !ok:
				continue
			case distance > 1.2*radius:
				wrong = fmt.Errorf("still shows the entity %v, %.0f m away", e.ID(), distance)
			case !p.entities[e.ID()]:
				wrong = fmt.Errorf("shows the entity %v without an event", e.ID())
			case drawn.Pos.Sub(e.State().Pos).Len() > 0.05:
				wrong = fmt.Errorf("draws the entity %v at %v, but it is at %v", e.ID(), drawn.Pos, e.State().Pos)
			case p.fieldsOf(e.ID())["mood"] != string(mood):
				wrong = fmt.Errorf("has the fields %q of the entity %v, whose mood is %q", p.fieldsOf(e.ID()), e.ID(), mood)
			}
			shown++
		}
	})
	if all := p.Entities(nil); wrong == nil && (len(all) != shown || len(p.entities) != shown) {
		return fmt.Errorf("has a ghost: it shows %d entities, its events say %d, and %d of them exist", len(all), len(p.entities), shown)
	}
	return wrong
}

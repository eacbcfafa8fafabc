package interest

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

// crowd is a world whose viewers keep a screen from the changes alone.
type crowd struct {
	alone
	t       testing.TB
	rng     *rand.Rand
	now     time.Duration
	players []*player
}

type player struct {
	Viewer
	maySee func(viewer, subject Handle) bool
	set    Set
	screen map[Handle]State
	slots  map[Slot]Handle
}

func newCrowd(t testing.TB) *crowd { return &crowd{t: t, rng: rand.New(rand.NewPCG(1, 2))} }

func (c *crowd) join(pos predict.Vec3) *player {
	p := &player{Viewer: Viewer{Self: c.Add(c.rng.Uint64())}, screen: map[Handle]State{}, slots: map[Slot]Handle{}}
	c.move(p, pos)
	c.players = append(c.players, p)
	return p
}

func (c *crowd) move(p *player, pos predict.Vec3) {
	p.Pos = pos
	c.Move(p.Self, pos)
}

// scatter adds n players to a square of the given area each.
func (c *crowd) scatter(n int, area float64) {
	side := math.Sqrt(float64(n) * area)
	for range n {
		c.join(predict.Vec3{X: (c.rng.Float64() - 0.5) * side, Y: (c.rng.Float64() - 0.5) * side})
	}
}

// look runs p's round, checks that the changes make sense, and applies them.
func (c *crowd) look(p *player) ([]Change, time.Duration) {
	first := len(p.set.Entries()) == 0
	if p.Filter = nil; p.maySee != nil {
		p.Filter = pairwise(p.maySee)
	}
	changes, wait := c.Round(c.now, &p.set, p.Viewer)
	for i, nearest := 0, 0.0; first && i < len(changes); i++ {
		b := &c.bodies[changes[i].Handle]
		d := b.pos.Sub(p.Pos).Len()
		d = max(d-float64(b.size), d/1024)
		if d < nearest*0.999-0.05 {
			c.t.Fatalf("a first round has one at %v m after one at %v m", d, nearest)
		}
		nearest = d
	}
	p.Teleported = false
	c.apply(p, changes)
	return changes, wait
}

func (c *crowd) apply(p *player, changes []Change) {
	for _, ch := range changes {
		if h, used := p.slots[ch.Slot]; ch.Was != p.screen[ch.Handle] || ch.Was == ch.Is || used != (ch.Was != 0) || used && h != ch.Handle {
			c.t.Fatalf("%+v does not follow from state %d and slot holder %d", ch, p.screen[ch.Handle], h)
		}
		p.screen[ch.Handle], p.slots[ch.Slot] = ch.Is, ch.Handle
		if ch.Is == 0 {
			delete(p.screen, ch.Handle)
			delete(p.slots, ch.Slot)
			c.Release(&p.set, ch.Slot)
		}
	}
}

// settle gives everyone two rounds: one to find its reach, one to use the others'.
func (c *crowd) settle() {
	for range 2 {
		c.now += time.Second
		for _, p := range c.players {
			c.look(p)
		}
	}
}

func (p *player) count(s State) int {
	n := 0
	for _, is := range p.screen {
		if is&s != 0 {
			n++
		}
	}
	return n
}

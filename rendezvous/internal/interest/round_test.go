package interest

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

// neighbour is one line of a full scan.
type neighbour struct {
	handle   Handle
	distance float64
}

// scan lists everyone p may see, nearest first, the slow and obvious way.
func (c *crowd) scan(p *player, sizes map[Handle]float64) []neighbour {
	var all []neighbour
	for _, q := range c.players {
		if q != p && c.Present(q.Self) && (p.maySee == nil || p.maySee(p.Self, q.Self)) {
			d := q.Pos.Sub(p.Pos).Len()
			all = append(all, neighbour{q.Self, max(d-sizes[q.Self], d/1024)})
		}
	}
	slices.SortFunc(all, func(a, b neighbour) int { return cmp.Compare(a.distance, b.distance) })
	return all
}

func TestRoundsMatchAFullScan(t *testing.T) {
	const size, most = 40, 44
	for name, side := range map[string]float64{"packed": 20, "crowd": 300, "thin": 300_000} {
		t.Run(name, func(t *testing.T) {
			c := newCrowd(t)
			c.PoolSize = size
			somewhere := func() predict.Vec3 {
				return predict.Vec3{X: c.rng.Float64(), Y: c.rng.Float64(), Z: c.rng.Float64() / 4}.Scale(side)
			}
			sizes := map[Handle]float64{}
			for range 300 {
				c.join(somewhere())
			}
			for range 1000 {
				for range 10 {
					switch q := c.players[c.rng.IntN(len(c.players))]; c.rng.IntN(8) {
					case 0:
						c.SetHidden(q.Self, c.rng.IntN(3) == 0)
					case 1:
						sizes[q.Self] = side * math.Pow(c.rng.Float64(), 8) / 4 * float64(c.rng.IntN(2))
						c.SetSize(q.Self, sizes[q.Self])
					default:
						c.move(q, somewhere())
					}
				}
				c.now += calm
				p := c.players[c.rng.IntN(20)]
				if p.maySee = nil; c.rng.IntN(4) == 0 {
					p.Radius, p.Horizon = side*c.rng.Float64()*float64(c.rng.IntN(2)), 100*c.rng.IntN(2)
				}
				if c.rng.IntN(5) == 0 {
					p.maySee = func(viewer, subject Handle) bool { return (viewer+2*subject)%3 == 0 }
				}
				c.look(p)
				checkAgainstScan(t, p, c.scan(p, sizes), max(size, p.Horizon), max(most, p.Horizon))
			}
		})
	}
}

func checkAgainstScan(t *testing.T, p *player, all []neighbour, least, most int) {
	t.Helper()
	radius := cmp.Or(p.Radius, math.Inf(1))
	nearer := func(a, b float64) bool { return a*1.001+0.05 < b } // by more than rounding
	shown := 0
	for rank, n := range all {
		if p.screen[n.handle]&Shown != 0 {
			shown++
			if nearer(radius*radiusSlack, n.distance) || rank >= most && nearer(all[most-1].distance, n.distance) {
				t.Fatalf("rank %d at %v m is shown, with radius %v", rank, n.distance, radius)
			}
		} else if rank < least && nearer(n.distance, radius) && (len(all) <= least || nearer(n.distance, all[least].distance)) {
			t.Fatalf("rank %d at %v m is not shown, with radius %v", rank, n.distance, radius)
		}
	}
	if shown != len(p.screen) || shown > most {
		t.Fatalf("%d on screen, of whom %d may be seen", len(p.screen), shown)
	}
}

// line puts n players 10 m apart, with pools of 10 that hold 11.
func line(t *testing.T, n int) *crowd {
	c := newCrowd(t)
	c.PoolSize = 10
	for i := range n {
		c.join(predict.Vec3{X: 10 * float64(i)})
	}
	c.settle()
	return c
}

func (p *player) want(t *testing.T, q *player, s State) {
	t.Helper()
	if got := p.screen[q.Self]; got != s {
		t.Errorf("%d has %d in state %d, want %d", p.Self, q.Self, got, s)
	}
}

func TestPinsHoldAtAnyDistance(t *testing.T) {
	c := line(t, 40)
	sniper, victim, boss := c.players[0], c.players[39], c.players[30]
	sniper.Targets, sniper.Always = []Handle{victim.Self, sniper.Self}, []Handle{boss.Self, victim.Self}
	victim.Watchers = []Handle{sniper.Self}
	c.settle()
	sniper.want(t, victim, Shown|Linked)
	sniper.want(t, boss, Shown)
	sniper.want(t, sniper, 0)
	sniper.want(t, c.players[10], Shown)
	victim.want(t, sniper, Linked)

	c.SetLinkable(victim.Self, false)
	c.SetHidden(boss.Self, true)
	c.settle()
	sniper.want(t, victim, Shown)
	sniper.want(t, boss, 0)
	victim.want(t, sniper, 0)

	sniper.Targets, sniper.Always = nil, nil
	c.settle()
	sniper.want(t, victim, 0)
}

func TestStealthGivesNoLinkEitherWay(t *testing.T) {
	c := line(t, 3)
	a, ghost := c.players[0], c.players[1]
	a.Targets, ghost.Targets = []Handle{ghost.Self}, []Handle{a.Self}
	for _, p := range c.players {
		p.maySee = func(_, subject Handle) bool { return subject != ghost.Self }
	}
	c.settle()
	a.want(t, ghost, 0)
	ghost.want(t, a, Shown)
	ghost.want(t, c.players[2], Shown)
	a.want(t, c.players[2], Shown|Linked)

	a.maySee = nil
	c.look(a)
	a.want(t, ghost, Shown|Linked) // no bar: it did not leave at the rim
}

func TestASpectatorSeesAndIsNotSeen(t *testing.T) {
	c := line(t, 2)
	a, spectator := c.players[0], c.players[1]
	c.SetHidden(spectator.Self, true)
	c.apply(a, c.Sweep(&a.set))
	a.want(t, spectator, 0)
	c.settle()
	spectator.want(t, a, Shown)
	c.SetHidden(spectator.Self, false)
	c.settle()
	a.want(t, spectator, Shown|Linked)
}

func TestTheHorizonIsNeverLinked(t *testing.T) {
	c := line(t, 40)
	for _, p := range c.players {
		p.Horizon = 30
	}
	c.settle()
	if p := c.players[20]; p.count(Shown) != 30 || p.count(Linked) != 10 {
		t.Errorf("%d shown and %d linked", p.count(Shown), p.count(Linked))
	}
}

func TestTheRimDoesNotFlicker(t *testing.T) {
	c := line(t, 2)
	a, b := c.players[0], c.players[1]
	a.Radius = 100
	visit := func(x float64, want State) {
		t.Helper()
		c.now += time.Second
		c.move(b, predict.Vec3{X: x})
		c.look(a)
		a.want(t, b, want)
	}
	c.now += calm
	visit(109, Shown|Linked)
	visit(111, 0)
	visit(101, 0)
	visit(99, Shown|Linked) // it had been in for long
	for range 3 {
		visit(120, Shown) // but may not leave again so soon
	}
	visit(120, 0)
	c.now += calm
	visit(90, Shown|Linked)
	visit(120, 0)
	visit(90, 0)            // nor enter again so soon
	visit(10, Shown|Linked) // though a respawn next door is not the rim
	c.now += calm
	visit(500, 0)
	a.Radius = 600 // nor is looking through a scope
	visit(500, Shown|Linked)
}

func TestSlotsAndHandlesWaitForRelease(t *testing.T) {
	c := line(t, 3)
	a, gone := c.players[0], c.players[1]
	c.Clear(&gone.set)
	c.Clear(&c.players[2].set)
	c.Remove(gone.Self)
	deleted := slices.Clone(c.Sweep(&a.set))
	if len(deleted) != 1 || deleted[0].Handle != gone.Self || c.Sweep(&a.set) != nil {
		t.Fatalf("the sweep gave %+v", deleted)
	}
	arrive := func() Change {
		c.join(predict.Vec3{})
		changes, _ := c.Round(c.now, &a.set, a.Viewer)
		return changes[0]
	}
	if ch := arrive(); ch.Handle == gone.Self || ch.Slot == deleted[0].Slot {
		t.Errorf("%+v reuses what is not released", ch)
	}
	for slot := range Slot(MaxSlots) { // those in use, or never used, are ignored
		c.Release(&a.set, slot)
		c.Release(&a.set, slot)
	}
	if ch := arrive(); ch.Handle != gone.Self || ch.Slot != deleted[0].Slot || len(c.free) != 0 {
		t.Errorf("%+v does not reuse what is released", ch)
	}
}

func TestAViewerThatNeverAcknowledgesIsBounded(t *testing.T) {
	c := newCrowd(t)
	c.scatter(6000, 100)
	p := c.players[0]
	for _, q := range c.players[:30] {
		p.Pos, p.Teleported = q.Pos, true
		c.Round(c.now, &p.set, p.Viewer)
	}
	if n := len(p.set.Entries()); n != MaxSlots {
		t.Errorf("it holds %d slots", n)
	}
}

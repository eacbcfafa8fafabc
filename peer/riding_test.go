package peer_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// convoy is a room with a speed limit for walkers, and a truck that may go faster.
type convoy struct {
	*simtest.World
	t     *testing.T
	truck *simtest.Player
}

// circling goes round a circle of 30 m at 20 m/s, from the origin.
func circling(since time.Duration) predict.State {
	yaw := since.Seconds() * 20 / 30
	sin, cos := math.Sincos(yaw)
	return predict.State{Pos: predict.Vec3{X: 30 * sin, Y: 30 - 30*cos}, Vel: predict.Vec3{X: 20 * cos, Y: 20 * sin}, Yaw: yaw}
}

func newConvoy(t *testing.T, reportRate float64) *convoy {
	c := &convoy{t: t, World: simtest.New(t, simtest.Config{
		Seed: 1, Link: simnet.Link{Jitter: 10 * time.Millisecond, Loss: 0.01},
		Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 8, MinReportRate: reportRate}},
	})}
	c.truck = c.Join(peer.Config{}, predict.Vec3{})
	c.onServer(c.truck, func(p *rendezvous.Player) {
		if err := p.SetSpeedLimit(25); err != nil {
			t.Fatal(err)
		}
	})
	return c
}

func (c *convoy) onServer(p *simtest.Player, f func(*rendezvous.Player)) {
	c.Server.Do("", func(r *rendezvous.Room) { f(r.Player(p.ID())) })
}

func (c *convoy) drive() {
	start := c.Now()
	c.truck.Move = func(now time.Duration) predict.State { return circling(now - start) }
}

// ride has a player call SetStateOn in each frame until that fails, and then stand
// where it is. It returns where the error will be.
func ride(p *simtest.Player, parent peer.ID, offset func(now time.Duration) predict.State) *error {
	err := new(error)
	p.Manual = true
	p.Host.Every(simtest.Frame, func() {
		if *err == nil && p.Manual {
			p.Log = p.Events(p.Log)
			p.State, *err = p.SetStateOn(parent, offset(p.Host.TrueNow()))
			p.State.Vel, p.Manual = predict.Vec3{}, *err == nil
		}
	})
	return err
}

func sitting(at predict.Vec3) func(time.Duration) predict.State {
	return func(time.Duration) predict.State { return predict.State{Pos: at} }
}

// watch runs for a time, and returns the most that a viewer drew a rider from its place on its parent.
func (c *convoy) watch(d time.Duration, viewer, rider *simtest.Player, parent peer.ID, offset func(time.Duration) predict.State) (worst float64) {
	for end := c.Now() + d; c.Now() < end; c.Run(simtest.Frame) {
		on, _ := viewer.DrawnAt(parent, viewer.Now())
		drawn, _ := viewer.Player(rider.ID())
		if worst = max(worst, drawn.Pos.Sub(game.ToWorld(&on, offset(c.Now())).Pos).Len()); drawn.Parent != parent {
			c.t.Fatalf("drawn on %v, not on %v", drawn.Parent, parent)
		}
	}
	return worst
}

func (c *convoy) nobodyWasAccused() {
	for i, p := range c.Players {
		if events := append(p.Got(peer.EventMisbehaved), p.Got(peer.EventTeleported)...); len(events) > 0 {
			c.t.Errorf("player %d got %+v", i, events[0])
		}
		if events := p.Got(peer.EventField); len(events) > 0 || len(p.Fields(nil, c.truck.ID())) > 0 {
			c.t.Errorf("player %d can see reserved fields", i)
		}
	}
}

func TestAPassengerStaysInItsSeatAtTheFloor(t *testing.T) {
	for _, reportRate := range []float64{0, 16} {
		c := newConvoy(t, reportRate)
		passenger := c.Join(peer.Config{}, predict.Vec3{X: 2})
		viewers := []*simtest.Player{c.Join(peer.Config{}, predict.Vec3{Y: 30}), c.Join(peer.Config{Private: true}, predict.Vec3{Y: 90})}
		c.Meet(c.Players...)
		c.drive()
		c.Run(200 * time.Millisecond) // It boards a truck that is already at full speed.
		seat := sitting(predict.Vec3{X: -2, Y: 1, Z: 1})
		err := ride(passenger, c.truck.ID(), seat)
		c.Run(4 * time.Second)
		for i, viewer := range viewers {
			if off := c.watch(3*time.Second, viewer, passenger, c.truck.ID(), seat); off > 0.02 {
				t.Errorf("viewer %d drew it %.2f m from its seat", i, off)
			}
			if hz := c.Rate(viewer, passenger, 16*time.Second); hz > 0.3 {
				t.Errorf("viewer %d got it at %.2f Hz", i, hz)
			}
		}
		c.onServer(passenger, func(p *rendezvous.Player) {
			at, ok := p.StateAt(p.Room().Now())
			truth := game.ToWorld(&c.truck.State, seat(0))
			if off := at.Pos.Sub(truth.Pos).Len(); p.Parent() != c.truck.ID() || !ok || reportRate > 0 && off > 0.7 {
				t.Errorf("the server has it on %v, %.2f m off", p.Parent(), off)
			}
		})

		passenger.Manual = false // It jumps off at full speed.
		c.Run(5 * time.Second)
		for i, viewer := range viewers {
			if drawn, _ := viewer.Player(passenger.ID()); drawn.Parent != 0 || drawn.Pos.Sub(passenger.State.Pos).Len() > 0.1 {
				t.Errorf("viewer %d draws it at %v, and it stands at %v", i, drawn.Pos, passenger.State.Pos)
			}
		}
		if c.nobodyWasAccused(); *err != nil {
			t.Error(*err)
		}
	}
}

func TestWalkingAndLookingAboutOnAnEntity(t *testing.T) {
	c := newConvoy(t, 0)
	var ship rendezvous.Entity
	start := c.Now()
	c.Every(time.Second/30, func() {
		c.Server.Do("", func(r *rendezvous.Room) {
			var err error
			if ship.Exists() {
				err = ship.Move(circling(c.Now() - start))
			} else {
				ship, err = r.Spawn(rendezvous.EntitySpec{})
			}
			if err != nil {
				t.Error(err)
			}
		})
	})
	sailor := c.Join(peer.Config{}, predict.Vec3{X: 5})
	c.Within(time.Second, "the ship", func() bool { return len(sailor.Entities(nil)) == 1 })
	pacing := func(now time.Duration) predict.State {
		sin, cos := math.Sincos(now.Seconds())
		return predict.State{Pos: predict.Vec3{X: 2 * sin}, Vel: predict.Vec3{X: 2 * cos}, Yaw: now.Seconds()}
	}
	err := ride(sailor, ship.ID(), pacing)
	c.Run(3 * time.Second)
	if off := c.watch(7*time.Second, c.truck, sailor, ship.ID(), pacing); off > 0.3 || *err != nil {
		t.Errorf("drawn %.2f m from its place on the deck: %v", off, *err)
	}
	if drawn, _ := c.truck.Player(sailor.ID()); math.Abs(math.Remainder(drawn.Yaw-sailor.State.Yaw, 2*math.Pi)) > 0.4 {
		t.Errorf("drawn facing %.2f, and it faces %.2f", drawn.Yaw, sailor.State.Yaw)
	}
	c.nobodyWasAccused()
}

func TestAParentThatLeavesLetsItsRidersGoWhereTheyAre(t *testing.T) {
	c := newConvoy(t, 0)
	passenger, viewer := c.Join(peer.Config{}, predict.Vec3{X: 2}), c.Join(peer.Config{}, predict.Vec3{Y: 30})
	c.Meet(c.Players...)
	err := ride(passenger, c.truck.ID(), sitting(predict.Vec3{X: 1}))
	c.drive()
	c.Run(5 * time.Second)
	left := c.truck.State.Pos
	c.truck.Close()
	last, _ := viewer.Player(passenger.ID())
	for range 150 {
		c.Run(simtest.Frame)
		drawn, _ := viewer.Player(passenger.ID())
		if step := drawn.Pos.Sub(last.Pos).Len(); step > 2 {
			t.Fatalf("it was drawn jumping %.1f m", step)
		}
		last = drawn
	}
	if !errors.Is(*err, peer.ErrNoSuchPlayer) || passenger.State.Pos.Sub(left).Len() > 10 || last.Pos.Sub(passenger.State.Pos).Len() > 0.1 {
		t.Errorf("%v: it stands at %v, is drawn at %v, and the truck left at %v", *err, passenger.State.Pos, last.Pos, left)
	}
	c.nobodyWasAccused()
}

func TestRidersFollowATeleport(t *testing.T) {
	c := newConvoy(t, 0)
	passenger := c.Join(peer.Config{}, predict.Vec3{X: 2})
	c.Meet(c.Players...)
	err := ride(passenger, c.truck.ID(), sitting(predict.Vec3{X: 1}))
	c.Run(2 * time.Second)
	c.onServer(c.truck, func(p *rendezvous.Player) { _ = p.Teleport(predict.State{Pos: predict.Vec3{X: 500}}) })
	c.Run(3 * time.Second)
	c.onServer(passenger, func(p *rendezvous.Player) {
		if s, _ := p.State(); math.Abs(s.Pos.X-501) > 0.1 || *err != nil || len(passenger.Got(peer.EventTeleported)) > 0 {
			t.Errorf("the server has it at %v: %v", s.Pos, *err)
		}
	})
}

func TestCyclesAreRefused(t *testing.T) {
	for _, wait := range []time.Duration{0, 2 * time.Second} { // With no wait, only the server can tell.
		c := newConvoy(t, 0)
		other := c.Join(peer.Config{}, predict.Vec3{X: 1})
		c.Meet(c.Players...)
		first := ride(other, c.truck.ID(), sitting(predict.Vec3{X: 1}))
		c.Run(wait)
		second := ride(c.truck, other.ID(), sitting(predict.Vec3{X: -1}))
		c.Run(3 * time.Second)
		if err := errors.Join(*first, *second); !errors.Is(err, peer.ErrInvalidArgument) || wait > 0 && *first != nil {
			t.Errorf("after %v: %v and %v", wait, *first, *second)
		}
	}
}

func TestASeatIsNoWayRoundTheSpeedLimit(t *testing.T) {
	for name, cheat := range map[string]struct {
		from   predict.Vec3
		offset func(time.Duration) predict.State
	}{
		"boarding from afar":         {predict.Vec3{X: 80}, sitting(predict.Vec3{})},
		"a seat far from its parent": {predict.Vec3{X: 80}, sitting(predict.Vec3{X: 80})},
		"leaping about the deck": {predict.Vec3{}, func(now time.Duration) predict.State {
			return predict.State{Pos: predict.Vec3{X: float64(now/time.Second%2) * 40}}
		}},
	} {
		c := newConvoy(t, 0)
		p := c.Join(peer.Config{}, cheat.from)
		c.Meet(c.Players...)
		err := ride(p, c.truck.ID(), cheat.offset)
		c.Run(4 * time.Second)
		if drawn, _ := c.truck.Player(p.ID()); !errors.Is(*err, peer.ErrInvalidArgument) || drawn.Parent != 0 {
			t.Errorf("%s: %v, and it is drawn on %v", name, *err, drawn.Parent)
		}
	}
}

func TestAPlayersOwnSpeedLimitBindsItAlone(t *testing.T) {
	c := newConvoy(t, 0)
	runner := c.Join(peer.Config{}, predict.Vec3{})
	c.Meet(c.Players...)
	c.drive()
	c.Run(5 * time.Second)
	if c.nobodyWasAccused(); !runner.SeesDirect(c.truck) {
		t.Error("the truck is fed")
	}
	runner.State.Vel.X = 20
	c.Within(3*time.Second, "catching the runner", func() bool { return len(runner.Got(peer.EventTeleported)) > 0 })
	c.onServer(c.truck, func(p *rendezvous.Player) {
		if !errors.Is(p.SetSpeedLimit(math.NaN()), rendezvous.ErrInvalidArgument) || p.SetSpeedLimit(0) != nil {
			t.Error("the wrong limit was refused")
		}
	})
	c.Within(3*time.Second, "catching the truck", func() bool { return len(c.truck.Got(peer.EventTeleported)) > 0 })
}

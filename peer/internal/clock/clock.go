// Package clock is a peer's local time, and its estimate of the room's.
package clock

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// Tick is how often a peer sends. It is four times the fastest tier, and no
	// finer than the timers of Windows.
	Tick = time.Second / 64
	// Epoch is added to the host's clock, so that states sampled before this process
	// began still have local times above zero.
	Epoch = time.Hour

	// Errors beyond these are stepped rather than slewed. Stepping back costs new
	// keys for every link, so it waits for a larger error.
	StepForward = 250 * time.Millisecond
	StepBack    = time.Second

	// Room time runs at most 1/slewRate faster or slower while it is being corrected.
	slewRate = 20
	// A reading loses 1/driftRate of its age in precision, as two clocks 500 ppm apart would.
	driftRate = 1000
)

// Clock follows the server's clock. Between steps it never runs backwards, which
// is what keeps a link's nonces from repeating.
type Clock struct {
	now             time.Duration
	offset, goal    time.Duration // room time less local time
	best            Reading
	synced, rewound bool
}

// Reading is one exchange with the server. It gives the offset to within half its round trip.
type Reading struct{ At, Offset, RTT time.Duration }

// Advance moves local time on to a reading of the host's clock. Goroutines read
// that before they take the peer's lock, so readings can come out of order.
func (c *Clock) Advance(hostNow time.Duration) {
	if now := hostNow + Epoch; now > c.now {
		most := (now - c.now) / slewRate
		c.now, c.offset = now, c.offset+max(-most, min(c.goal-c.offset, most))
	}
}

// Now is the local time, which every instant in a peer is given in.
func (c *Clock) Now() time.Duration { return c.now }

// RoomNow is the present in room time.
func (c *Clock) RoomNow() game.RoomTime { return c.Room(c.now) }

// Stamp is the present as packets carry it.
func (c *Clock) Stamp() wire.Stamp { return wire.StampOf(c.RoomNow()) }

// Room converts a local time.
func (c *Clock) Room(local time.Duration) game.RoomTime { return game.RoomTime(local + c.offset) }

// Local converts a room time.
func (c *Clock) Local(t game.RoomTime) time.Duration { return time.Duration(t) - c.offset }

// Synced reports whether there has been a reading.
func (c *Clock) Synced() bool { return c.synced }

// Rewound is true from a step back until Rekeyed is called. Nothing may be sealed
// on a link meanwhile, since its stamps, and so its nonces, would repeat.
func (c *Clock) Rewound() bool { return c.rewound }

// Rekeyed says that the peer has a new incarnation, and so new keys.
func (c *Clock) Rekeyed() { c.rewound = false }

// Read takes a reading. It reports whether one of the two clocks has jumped, as
// in a sleep, and whether ours had to step back.
func (c *Clock) Read(r Reading) (jumped, steppedBack bool) {
	aged := c.best.RTT + (r.At-c.best.At)/driftRate
	jumped = c.synced && (c.best.Offset-r.Offset).Abs() > (aged+r.RTT)/2+2*Tick
	// The quickest exchange had the least time to be lopsided. Keeping it means that
	// a queue of some seconds' standing does not move the clock.
	if !c.synced || jumped || r.RTT <= aged {
		c.best = r
	}
	c.goal = c.best.Offset
	behind, uncertainty := c.goal-c.offset, c.best.RTT/2
	steppedBack = c.synced && -behind > StepBack+uncertainty
	if !c.synced || steppedBack || behind > StepForward+uncertainty {
		c.offset = c.goal
	}
	c.synced, c.rewound = true, c.rewound || steppedBack
	return jumped, steppedBack
}

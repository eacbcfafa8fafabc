package peer

import "time"

const (
	// slewRate is the inverse of how much faster or slower room time may run
	// while it is being corrected.
	slewRate = 20
	// Errors beyond these are stepped rather than slewed. Stepping back costs a
	// new incarnation, so it waits for more.
	stepForward = 250 * time.Millisecond
	stepBack    = time.Second
	// An old reading grows less sure by this share of its age: two clocks 500 ppm apart.
	driftRate = 1000
)

// roomClock follows the server's clock. Between steps it never runs backwards,
// which is what keeps a link's nonces from repeating.
type roomClock struct {
	set          bool
	offset, goal time.Duration // room time less local time
	best         clockReading
}

// clockReading puts the offset within half a round trip.
type clockReading struct{ at, offset, rtt time.Duration }

func (k *roomClock) room(local time.Duration) RoomTime { return RoomTime(local + k.offset) }

func (k *roomClock) local(t RoomTime) time.Duration { return time.Duration(t) - k.offset }

func (k *roomClock) slew(elapsed time.Duration) {
	most := elapsed / slewRate
	k.offset += max(-most, min(k.goal-k.offset, most))
}

// read takes a reading. It reports whether one of the two clocks has jumped, as
// in a sleep, and whether ours had to step back.
func (k *roomClock) read(r clockReading) (jumped, steppedBack bool) {
	aged := k.best.rtt + (r.at-k.best.at)/driftRate
	jumped = k.set && (k.best.offset-r.offset).Abs() > (aged+r.rtt)/2+2*tick
	// The quickest exchange had the least time to be lopsided, so a queue of
	// some seconds' standing does not move the clock.
	if !k.set || jumped || r.rtt <= aged {
		k.best = r
	}
	k.goal = k.best.offset
	// A slow exchange says little, so a step needs an error beyond its doubt.
	behind, doubt := k.goal-k.offset, k.best.rtt/2
	steppedBack = k.set && -behind > stepBack+doubt
	if !k.set || steppedBack || behind > stepForward+doubt {
		k.offset = k.goal
	}
	k.set = true
	return jumped, steppedBack
}

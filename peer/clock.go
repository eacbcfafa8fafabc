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
)

// roomClock follows the server's clock. Between steps it never runs backwards,
// which is what keeps a link's nonces from repeating.
type roomClock struct {
	set          bool
	offset, goal time.Duration // room time less local time
	readings     [8]clockReading
	n            int
}

// clockReading puts the offset within half a round trip.
type clockReading struct{ offset, rtt time.Duration }

func (k *roomClock) room(local time.Duration) RoomTime { return RoomTime(local + k.offset) }

func (k *roomClock) local(t RoomTime) time.Duration { return time.Duration(t) - k.offset }

func (k *roomClock) slew(elapsed time.Duration) {
	most := elapsed / slewRate
	k.offset += max(-most, min(k.goal-k.offset, most))
}

// read takes a reading, and reports whether the clock had to step back.
func (k *roomClock) read(r clockReading) (steppedBack bool) {
	best := r
	for _, old := range k.readings[:min(k.n, len(k.readings))] {
		if (old.offset - r.offset).Abs() > (old.rtt+r.rtt)/2+2*tick {
			// Both cannot be true: one of the two clocks has jumped.
			k.n, best = 0, r
			break
		}
		if old.rtt < best.rtt {
			best = old // the quickest exchange had the least time to be lopsided
		}
	}
	k.readings[k.n%len(k.readings)] = r
	k.n++
	k.goal = best.offset
	// A slow exchange says little, so a step needs an error beyond its doubt.
	behind, doubt := k.goal-k.offset, best.rtt/2
	steppedBack = k.set && -behind > stepBack+doubt
	if !k.set || steppedBack || behind > stepForward+doubt {
		k.offset = k.goal
	}
	k.set = true
	return steppedBack
}

package reliable

import "time"

const (
	// ackDelay lets one acknowledgement cover the frames of a burst.
	ackDelay = 10 * time.Millisecond
	// ackSlack is what a sender allows for that delay and the far end's ticks.
	ackSlack   = 40 * time.Millisecond
	maxHold    = 150 * time.Millisecond
	initialRTT = 200 * time.Millisecond
	maxRTT     = 5 * time.Second
	maxBackoff = 2 * time.Second
	// A seed weighs as much as seedFrames, and history is halved at lossFrames.
	seedFrames = 32
	lossFrames = 256
)

// estimate is what is known of the path.
type estimate struct {
	rtt, deviation time.Duration
	lost, frames   float32
	hold           uint8 // milliseconds that the far end has lately kept urgent acknowledgements
	measured       bool
}

func newEstimate() estimate { return estimate{rtt: initialRTT, deviation: initialRTT / 4} }

// Seed replaces what c knows of the path with the owner's estimate of its round
// trip (0 for none) and of the share of frames that it loses on the way out.
func (c *Conn) Seed(rtt time.Duration, loss float64) {
	if rtt > 0 {
		c.path.rtt = min(rtt, maxRTT)
		c.path.deviation, c.path.measured = c.path.rtt/8, false
	}
	if loss >= 0 {
		c.path.lost, c.path.frames = float32(min(loss, 1)*seedFrames), seedFrames
	}
}

// RTT returns the smoothed round trip.
func (c *Conn) RTT() time.Duration { return c.path.rtt }

// Loss returns the recent share of frames that did not reach the far end.
func (c *Conn) Loss() float64 { return float64(c.path.lost / max(c.path.frames, 1)) }

func (e *estimate) sampleRTT(rtt time.Duration) {
	rtt = min(max(rtt, 0), maxRTT)
	if !e.measured {
		e.rtt, e.deviation, e.measured = rtt, rtt/8, true
		return
	}
	e.deviation += ((e.rtt - rtt).Abs() - e.deviation) / 4
	e.rtt += (rtt - e.rtt) / 8
}

func (e *estimate) sampleHold(d time.Duration) {
	e.hold = max(uint8(min(d, maxHold)/time.Millisecond), e.hold-e.hold/16)
}

func (e *estimate) sampleFrame(lost bool) {
	if lost {
		e.lost++
	}
	if e.frames++; e.frames >= lossFrames {
		e.lost, e.frames = e.lost/2, e.frames/2
	}
}

// pardon takes back the loss of a frame that was only late.
func (e *estimate) pardon() { e.lost = max(e.lost-1, 0) }

// reorderTime is how long after it left a frame that was overtaken counts as lost.
func (e *estimate) reorderTime() time.Duration { return e.rtt + max(2*e.deviation, e.rtt/8) }

// timeout is the same for a frame of which nothing is heard. Loss alone often
// causes two in a row, so only later ones back off.
func (e *estimate) timeout(inARow uint8) time.Duration {
	t := e.rtt + 4*e.deviation + max(ackSlack, time.Duration(e.hold)*time.Millisecond+ackSlack/2)
	if inARow > 2 {
		t = max(t, min(t<<(inARow-2), maxBackoff))
	}
	return t
}

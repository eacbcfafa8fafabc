package reliable

import (
	"time"

	"github.com/throngnet/throng/internal/rtt"
)

const (
	// ackDelay lets one acknowledgement cover the frames of a burst.
	ackDelay = 10 * time.Millisecond
	// ackSlack is what a sender allows for that delay and the far end's ticks.
	ackSlack       = 40 * time.Millisecond
	maxPromptDelay = 150 * time.Millisecond
	initialRTT     = 200 * time.Millisecond
	maxRTT         = 5 * time.Second
	maxBackoff     = 2 * time.Second
	firstBackoff   = 3 // timeouts in a row
	// losslessTimeout outlasts the stall after which a connection is replaced anyway.
	losslessTimeout = 8 * time.Second
	// The loss that Seed is given counts as seedFrames frames. The counts are halved when they
	// reach lossFrames, so that old losses fade.
	seedFrames = 32
	lossFrames = 256
)

// pathStats estimates the round trip and the loss of the path.
type pathStats struct {
	rtt          rtt.Estimator
	lost, frames float32
	ackDelay     uint8 // the far end's recent peak for frames that are not lazy, in milliseconds
}

// Seed replaces what c knows of the path with the owner's estimate of its round
// trip (0 for none) and of the share of frames that it loses on the way out.
func (c *Conn) Seed(roundTrip time.Duration, loss float64) {
	if guess := min(roundTrip, maxRTT); guess > 0 {
		c.path.rtt.Assume(guess, guess/8)
	}
	if loss >= 0 {
		c.path.lost, c.path.frames = float32(min(loss, 1)*seedFrames), seedFrames
	}
}

// RTT returns the smoothed round trip.
func (c *Conn) RTT() time.Duration { return c.path.rtt.Smoothed() }

// Loss returns the recent share of frames that did not reach the far end.
func (c *Conn) Loss() float64 { return float64(c.path.lost / max(c.path.frames, 1)) }

func (e *pathStats) sampleAckDelay(d time.Duration) {
	e.ackDelay = max(uint8(min(d, maxPromptDelay)/time.Millisecond), e.ackDelay-e.ackDelay/16)
}

func (e *pathStats) sampleFrame(lost bool) {
	if lost {
		e.lost++
	}
	if e.frames++; e.frames >= lossFrames {
		e.lost, e.frames = e.lost/2, e.frames/2
	}
}

// undoLoss takes back the loss of a frame that was only late.
func (e *pathStats) undoLoss() { e.lost = max(e.lost-1, 0) }

// reorderTime is how long after it left a frame that was overtaken counts as lost.
func (e *pathStats) reorderTime() time.Duration {
	return e.rtt.Smoothed() + max(2*e.rtt.Deviation(), e.rtt.Smoothed()/8)
}

// timeout is how long a frame may go unacknowledged before it counts as lost. Random loss
// often causes two timeouts in a row, so only later ones back off.
func (e *pathStats) timeout(inARow uint8) time.Duration {
	t := e.rtt.Timeout() + max(ackSlack, time.Duration(e.ackDelay)*time.Millisecond+ackSlack/2)
	if inARow >= firstBackoff {
		t = max(t, min(t<<(1+inARow-firstBackoff), maxBackoff))
	}
	return t
}

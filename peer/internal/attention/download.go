package attention

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/tiers"
)

const (
	// With no limit of the game's, states may take this many times the budget's bytes.
	usualDownload  = 1.2
	farFedDownload = 1.55
	// fedSize is a fed state with its share of a datagram's headers.
	fedSize = wire.CompactSize + 2
	// downloadGain is per second. It is low, since a sender hears that it is
	// muted only with our next packet, which is seconds away.
	downloadGain = 0.3
)

// Download keeps what a peer receives within a limit, by steering how much of the
// ladder it goes without.
type Download struct {
	clock  *clock.Clock
	socket *socket.Socket
	limit  float64 // bytes a second, or 0 to go by the budget
	budget float64

	bytes    int // of states, since at
	at       time.Duration
	rate     float64
	slowdown tiers.Tier
}

// NewDownload returns a limit in bytes a second. Zero is a little over the budget.
func NewDownload(c *clock.Clock, s *socket.Socket, limit int) *Download {
	return &Download{clock: c, socket: s, limit: float64(limit), budget: float64(s.Budget().Bytes)}
}

// Slowdown is how many tiers slower a throttled player is fed.
func (d *Download) Slowdown() tiers.Tier { return d.slowdown }

// Count adds a state from a player whose states come gap seconds apart.
func (d *Download) Count(direct bool, gap float32) {
	switch {
	case !direct:
		d.bytes += fedSize
	case gap > 0 && gap < 1.0/20: // Asking less of the others would not slow a sender who floods us.
		d.bytes += int(socket.StateSize * 16 * gap)
	default:
		d.bytes += socket.StateSize
	}
}

// CountForwarded adds so many bytes of forwarded states.
func (d *Download) CountForwarded(size int) { d.bytes += size }

// steer moves the ranker's throttle, and reports whether Slowdown changed.
func (d *Download) steer(throttle *float64, shown int, farFed bool) bool {
	elapsed := (d.clock.Now() - d.at).Seconds()
	d.rate += (float64(d.bytes) - d.rate*elapsed) / (elapsed + 1)
	d.bytes, d.at = 0, d.clock.Now()

	total := d.socket.Down().ByteRate
	rate, limit := total, d.limit
	if limit == 0 {
		// Only states count: messages and entities are the game's own choice.
		states, times := d.rate, usualDownload
		if farFed {
			// Fed players still send on their links at the floor. Those states are seldom
			// the newest, so Count has not been told of them.
			states, times = states+float64(shown)*tiers.Distant.Hz()*socket.StateSize, farFedDownload
		}
		rate, limit = min(rate, states), times*d.budget
	}
	excess := min(rate/limit-1, 1)
	if line := d.socket.Downstream.Limit(); line > 0 {
		excess = max(excess, min(total/line-1, 1))
	}
	if excess > 0 {
		excess *= 2 // It is better to stay under a limit than to swing about it.
	}
	*throttle = min(max(*throttle+downloadGain*min(elapsed, 1)*excess, 0), 1)
	was := d.slowdown
	d.slowdown = 1 + tiers.Tier(*throttle*tiers.Count)
	return d.slowdown != was
}

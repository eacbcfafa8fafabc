package tiers

import (
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
)

const (
	// burst is the credit that an idle sender may save up. It covers a late
	// tick of a 15.6 ms timer.
	burst = 35 * time.Millisecond
	// reserveFor is how long space is reserved for a refused datagram, unless it
	// is offered again.
	reserveFor = 40 * time.Millisecond
)

// Limiter keeps a socket within a [Budget] in every sliding second, and paces
// its datagrams evenly over the second. Sizes include IP and UDP headers.
//
// Call [Limiter.Allow] for each datagram, and [Limiter.Flushed] after each batch
// has been written to the socket.
type Limiter struct {
	budget         Budget
	packets, bytes ratelimit.Bucket // the pacing

	// The sliding window: the datagrams of the last second, oldest first, in a ring.
	log         []departure
	head, count int
	logBytes    int
	unflushed   int // how many of the newest entries still await Flushed

	reserved      int // the size of the largest datagram that is waiting for space
	reservedUntil time.Duration
}

type departure struct {
	at   time.Duration
	size int
}

// NewLimiter returns a limiter that has sent nothing.
func NewLimiter(b Budget) *Limiter {
	l := &Limiter{}
	l.SetBudget(b)
	return l
}

// SetBudget changes the limits. What was sent in the last second counts against
// the new ones.
func (l *Limiter) SetBudget(b Budget) { l.budget = b.OrDefault() }

// Budget returns the limits.
func (l *Limiter) Budget() Budget { return l.budget }

// Fits reports whether [Limiter.Allow] would accept a datagram of this size.
func (l *Limiter) Fits(now time.Duration, size int) bool {
	if size < l.reserved && now < l.reservedUntil {
		size += l.reserved
	}
	return l.fitsWindow(now, size) && l.packets.Ready(now, burst) && l.bytes.Ready(now, burst)
}

// Allow reports whether a datagram may be sent now, and if so counts it. Space
// is reserved for a refused datagram for as long as it is offered again at every
// tick, so that a stream of small ones cannot starve a large one.
func (l *Limiter) Allow(now time.Duration, size int) bool {
	if !l.Fits(now, size) {
		if size <= l.budget.Bytes && (size >= l.reserved || now >= l.reservedUntil) {
			l.reserved, l.reservedUntil = size, now+reserveFor
		}
		return false
	}
	if size >= l.reserved {
		l.reserved = 0
	}
	l.record(now, size)
	return true
}

// AllowUnpaced is [Limiter.Allow] for a datagram that cannot wait, such as a
// goodbye before the socket closes. It skips the pacing and any reservation,
// but still keeps to the budget of the sliding second.
func (l *Limiter) AllowUnpaced(now time.Duration, size int) bool {
	fits := l.fitsWindow(now, size)
	if fits {
		l.record(now, size)
	}
	return fits
}

// Flushed says that every allowed datagram has left the socket by now. They
// count against the budget until a second after this call, so a stall between
// Allow and the socket cannot bunch two seconds' datagrams into one.
func (l *Limiter) Flushed(now time.Duration) {
	for ; l.unflushed > 0; l.unflushed-- {
		e := l.entry(l.count - l.unflushed)
		e.at = max(e.at, now)
	}
}

// Used returns the datagrams and bytes of the last second.
func (l *Limiter) Used(now time.Duration) (packets, bytes int) {
	for l.count > l.unflushed && now-l.log[l.head].at > time.Second {
		l.logBytes -= l.log[l.head].size
		l.head = (l.head + 1) & (len(l.log) - 1)
		l.count--
	}
	return l.count, l.logBytes
}

func (l *Limiter) fitsWindow(now time.Duration, size int) bool {
	packets, bytes := l.Used(now)
	return packets < l.budget.Packets && bytes+size <= l.budget.Bytes
}

func (l *Limiter) record(now time.Duration, size int) {
	if l.count == len(l.log) {
		l.grow()
	}
	*l.entry(l.count) = departure{now, size}
	l.count++
	l.unflushed++
	l.logBytes += size
	l.packets.Spend(now, ratelimit.Cost(1, l.budget.Packets))
	l.bytes.Spend(now, ratelimit.Cost(size, l.budget.Bytes))
}

func (l *Limiter) entry(i int) *departure { return &l.log[(l.head+i)&(len(l.log)-1)] }

func (l *Limiter) grow() {
	log := make([]departure, max(16, 2*len(l.log)))
	for i := range l.count {
		log[i] = *l.entry(i)
	}
	l.log, l.head = log, 0
}

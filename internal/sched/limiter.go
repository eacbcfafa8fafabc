// Package sched decides who is sent what, and when: a viewer's [Ranker], a
// sender's [Scheduler] and the [Limiter] on its socket.
package sched

import "time"

const (
	// burst is the credit that an idle sender may save up. It covers a late
	// tick of a 15.6 ms timer.
	burst = 35 * time.Millisecond
	// holdFor is how long room is kept for a refused datagram, unless it is
	// offered again.
	holdFor = 40 * time.Millisecond
)

// Limiter keeps a socket within a number of datagrams and of bytes in every
// sliding second, and spreads them evenly. Sizes include IP and UDP headers.
type Limiter struct {
	packets, bytes int

	// The datagrams of the last second, oldest first, in a ring.
	log         []departure
	head, count int
	logBytes    int
	unsent      int // the newest entries, which Sent has yet to stamp

	// When the datagrams so far are paid for, at each of the two rates.
	packetsPaid, bytesPaid time.Duration

	held      int
	heldUntil time.Duration
}

type departure struct {
	at   time.Duration
	size int
}

// NewLimiter returns a limiter of so many datagrams and bytes a second.
func NewLimiter(packets, bytes int) *Limiter {
	l := &Limiter{packetsPaid: -time.Hour, bytesPaid: -time.Hour}
	l.SetBudget(packets, bytes)
	return l
}

// SetBudget changes the limits. What was already sent counts against the new.
func (l *Limiter) SetBudget(packets, bytes int) { l.packets, l.bytes = max(packets, 1), max(bytes, 1) }

// Budget returns the limits.
func (l *Limiter) Budget() (packets, bytes int) { return l.packets, l.bytes }

// Room reports whether Admit would take a datagram of this size.
func (l *Limiter) Room(now time.Duration, size int) bool {
	l.expire(now)
	if size < l.held && now < l.heldUntil {
		size += l.held
	}
	return l.packetsPaid <= now && l.bytesPaid <= now && l.count < l.packets && l.logBytes+size <= l.bytes
}

// Admit counts a datagram if there is room for it. If there is not, smaller
// ones give way for as long as it is offered again at every tick, so that a
// stream of them cannot shut a large one out.
func (l *Limiter) Admit(now time.Duration, size int) bool {
	if !l.Room(now, size) {
		if size <= l.bytes && (size >= l.held || now >= l.heldUntil) {
			l.held, l.heldUntil = size, now+holdFor
		}
		return false
	}
	if size >= l.held {
		l.held = 0
	}
	if l.count == len(l.log) {
		l.grow()
	}
	*l.entry(l.count) = departure{now, size}
	l.count++
	l.unsent++
	l.logBytes += size
	l.packetsPaid = max(l.packetsPaid, now-burst) + time.Second/time.Duration(l.packets)
	l.bytesPaid = max(l.bytesPaid, now-burst) + time.Second*time.Duration(size)/time.Duration(l.bytes)
	return true
}

// Sent says that all that was admitted has left the socket by now. Datagrams
// count from then, so a stall between Admit and the socket cannot bunch them.
func (l *Limiter) Sent(now time.Duration) {
	for ; l.unsent > 0; l.unsent-- {
		e := l.entry(l.count - l.unsent)
		e.at = max(e.at, now)
	}
}

// Used returns the datagrams and bytes of the last second.
func (l *Limiter) Used(now time.Duration) (packets, bytes int) {
	l.expire(now)
	return l.count, l.logBytes
}

func (l *Limiter) expire(now time.Duration) {
	for l.count > l.unsent && now-l.log[l.head].at > time.Second {
		l.logBytes -= l.log[l.head].size
		l.head = (l.head + 1) & (len(l.log) - 1)
		l.count--
	}
}

func (l *Limiter) entry(i int) *departure { return &l.log[(l.head+i)&(len(l.log)-1)] }

func (l *Limiter) grow() {
	log := make([]departure, max(16, 2*len(l.log)))
	for i := range l.count {
		log[i] = *l.entry(i)
	}
	l.log, l.head = log, 0
}

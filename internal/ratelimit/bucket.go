// Package ratelimit is the token bucket that every rate limit in Throng uses.
package ratelimit

import "time"

// Bucket is a token bucket in the form of the generic cell rate algorithm. Its
// only state is the time at which all that has been spent is paid for, so the
// caller gives the rate and the burst, both as time, and they may change. The
// zero value is full, for times from zero on.
type Bucket struct{ paid time.Duration }

// Cost is the time that n tokens take to earn, at a rate a second.
func Cost(n, rate int) time.Duration { return time.Duration(n) * time.Second / time.Duration(rate) }

// Spend takes tokens that cost so much time to earn, even into debt.
func (b *Bucket) Spend(now, cost time.Duration) { b.paid = max(b.paid, now) + cost }

// Refund gives back what an earlier Spend took.
func (b *Bucket) Refund(cost time.Duration) { b.paid -= cost }

// Debt is how long it will take to pay for what has been spent.
func (b Bucket) Debt(now time.Duration) time.Duration { return max(b.paid-now, 0) }

// ReadyAt is when the debt will be no more than a burst. It may have passed.
func (b Bucket) ReadyAt(burst time.Duration) time.Duration { return b.paid - burst }

// Ready reports whether the debt is no more than a burst.
func (b Bucket) Ready(now, burst time.Duration) bool { return b.ReadyAt(burst) <= now }

// Allow spends the cost of one event if the bucket is ready. A full bucket allows
// count events in a row.
func (b *Bucket) Allow(now, cost time.Duration, count int) bool {
	ready := b.Ready(now, time.Duration(count-1)*cost)
	if ready {
		b.Spend(now, cost)
	}
	return ready
}

// Window counts events in each whole second of the clock, for the limits that the
// protocol states that way. The zero value is ready.
type Window struct{ second, count int32 }

// Count adds an event, and returns how many this second has had.
func (w *Window) Count(now time.Duration) int {
	if second := int32(now / time.Second); second != w.second {
		*w = Window{second: second}
	}
	w.count++
	return int(w.count)
}

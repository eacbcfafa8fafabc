// Package congest finds how fast a peer may send without filling a queue. It
// does no I/O.
//
// A peer's 510 links share one bottleneck, its uplink, and most carry a packet only every
// few seconds. So there is one controller for all. Delay is measured only on the path to
// the server, whose base delay was known before we could build a queue. A link that opens
// during congestion would mistake the queue for distance. Loss is counted over all links.
package congest

import (
	"math"
	"time"
)

const (
	// Floor is the least budget, in bytes a second, unless the ceiling is lower.
	Floor = 2000

	// BusyProbe is the time between probes while there may be a queue.
	BusyProbe = 125 * time.Millisecond
	// IdleProbe is that time otherwise.
	IdleProbe = time.Second

	// targetShare is the share of the measured capacity used after a queue drains.
	targetShare = 0.92
	// The budget then grows by slowGrowth a second, which overshoots by little. After
	// fastAfter with no queue, the bottleneck has probably gone, and growth speeds up to
	// fastGrowth.
	slowGrowth, fastGrowth = 0.02, 0.25
	fastAfter              = 9 * time.Second
	// drainIn is how soon a cut aims to empty the queue.
	drainIn = 1500 * time.Millisecond
)

// Controller turns delay and loss into a byte budget.
type Controller struct {
	ceiling, floor float64
	budget         float64
	sent           uint64
	delay          delayMeter
	loss           lossMeter

	grownAt time.Duration
	calmAt  time.Duration // when the last congestion ended

	// An episode lasts from the first cut until the queue has gone.
	draining   bool
	before     float64 // the budget when it began
	capacity   float64
	cutAt      time.Duration
	cutQueue   time.Duration
	failedCuts int // cuts at the floor that did not shorten the queue
}

// New returns a controller that starts at its ceiling, in bytes a second.
func New(ceiling int) *Controller {
	c := float64(ceiling)
	return &Controller{ceiling: c, floor: min(c, Floor), budget: c}
}

// Reset forgets the path, for another server or another network.
func (c *Controller) Reset() { *c = *New(int(c.ceiling)) }

// Sent counts bytes that left the socket, headers included.
func (c *Controller) Sent(bytes int) { c.sent += uint64(bytes) }

// ProbeEvery is how often the server should be pinged.
func (c *Controller) ProbeEvery() time.Duration {
	if c.budget < c.ceiling || c.delay.suspect() || c.delay.count < 2 {
		return BusyProbe
	}
	return IdleProbe
}

// Probe notes that a ping leaves now.
func (c *Controller) Probe(now time.Duration) { c.delay.mark(now, c.sent) }

// Delay takes the one-way delay of the ping that left at sentAt, to within a
// millisecond. Any constant may be added to it, so clocks need not agree.
func (c *Controller) Delay(now, sentAt, oneWay time.Duration) {
	if !c.delay.add(sentAt, oneWay) {
		return
	}
	c.grow(now)
	queue := c.delay.queue()
	switch {
	case c.draining && c.delay.latest() < c.delay.threshold()/2, c.draining && queue < c.delay.threshold()/4:
		c.draining, c.calmAt = false, now
		c.set(min(c.before, max(c.budget, targetShare*c.capacity)))
	case c.draining && c.delay.oldest() < c.cutAt:
		// These pings were sent before the last cut, so they cannot show its effect.
	case c.draining || queue > c.delay.threshold():
		c.cut(now, queue)
	}
}

func (c *Controller) cut(now, queue time.Duration) {
	// While there is a queue, bytes arrive at the bottleneck's own rate.
	capacity := c.delay.deliveryRate()
	share := min(max(1-queue.Seconds()/drainIn.Seconds(), 0.3), 0.85)
	switch {
	case !c.draining && capacity > 1.25*c.budget:
		return // a stall that is already clearing, as after a Wi-Fi scan
	case !c.draining:
		c.draining, c.before, c.failedCuts = true, c.budget, 0
	case queue < c.cutQueue-5*time.Millisecond:
		c.failedCuts = 0
	case c.budget > c.floor:
		share = min(share, 0.6)
	default:
		if c.failedCuts++; c.failedCuts == 3 {
			// Cutting does not help, so other traffic causes the queue, or the route is longer.
			c.delay.rebase()
			c.draining, c.calmAt = false, now
			c.set(c.before)
			return
		}
	}
	c.capacity, c.cutAt, c.cutQueue = capacity, now, queue
	c.set(min(c.before, share*capacity))
}

// Delivered counts link packets that acknowledgements show to have arrived and
// to be lost.
func (c *Controller) Delivered(now time.Duration, arrived, lost int) {
	loss, rate, ok := c.loss.add(now, arrived, lost, c.sent)
	if !ok || c.draining {
		return
	}
	c.grow(now)
	if budget, changed := c.loss.adjust(loss, rate, c.budget); changed {
		c.set(budget)
		c.calmAt = now
	}
}

// Budget is how many bytes a second may be sent.
func (c *Controller) Budget(now time.Duration) int {
	c.grow(now)
	return int(c.budget)
}

func (c *Controller) grow(now time.Duration) {
	elapsed := min(now-c.grownAt, time.Second)
	c.grownAt = now
	if c.draining || c.budget == c.ceiling || elapsed <= 0 {
		return
	}
	rate := slowGrowth
	if calm := now - c.calmAt; calm > fastAfter && c.delay.latest() < c.delay.threshold()/2 {
		rate = min(fastGrowth, slowGrowth*math.Exp2((calm-fastAfter).Seconds()))
	}
	c.set(c.budget * (1 + rate*elapsed.Seconds()))
}

func (c *Controller) set(budget float64) { c.budget = min(max(budget, c.floor), c.ceiling) }

package congest

import "time"

const (
	// Distant senders learn of a lower rate seconds late, so the limit must move slowly.
	downloadCutGap = 3 * time.Second
	downloadCut    = 0.8
	downloadGrowth = 0.02 // a second
	// downloadFloor, in bytes a second, is what a full pool sends unasked.
	downloadFloor = 4000
)

// Download finds how much a peer may ask for without filling a queue on the way
// to it. The zero value has no limit.
type Download struct {
	delay delayMeter
	limit float64 // 0 for none
	cutAt time.Duration
}

// Delay takes the one-way delay, plus any constant, of a packet that has just
// come from the server, and the bytes a second now arriving from everyone.
func (d *Download) Delay(now, oneWay time.Duration, rate float64) {
	elapsed := min(now-d.delay.recent[window-1].at, time.Second)
	d.delay.push(ping{at: now, delay: oneWay})
	// Jitter is worse this way: the server's own packets come in bursts.
	switch queued := d.delay.queue() > 2*d.delay.threshold(); {
	case queued && rate > downloadFloor && now-d.cutAt > downloadCutGap:
		d.limit, d.cutAt = max(downloadCut*rate, downloadFloor), now
	case queued || d.limit == 0:
	case d.delay.suspect(): // the first sign of the line's capacity
		d.limit = max(d.limit*(1-2*downloadGrowth*elapsed.Seconds()), downloadFloor)
	case now-d.cutAt <= 10*downloadCutGap: // the rate undershoots after a cut, and proves nothing
		d.limit *= 1 + downloadGrowth*elapsed.Seconds()
	case d.limit > 2*rate:
		d.limit = 0 // the limit is far above what arrives
	default:
		d.limit *= 1 + 4*downloadGrowth*elapsed.Seconds()
	}
}

// Limit is the bytes a second to ask for, or zero for no limit.
func (d *Download) Limit() float64 { return d.limit }

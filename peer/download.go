package peer

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// With no DownloadLimit, states may take this many times the budget's bytes.
	usualDownload  = 1.2
	farFedDownload = 1.55
	// fedSize is a fed state with its share of a datagram's headers.
	fedSize = wire.CompactSize + 2
	// downloadGain is per second. It is low, since a sender hears that it is
	// muted only with our next packet, which is seconds away.
	downloadGain = 0.3
)

// download steers how much of the ladder the viewer goes without.
type download struct {
	bytes int // of states, since the last ranking
	at    time.Duration
	rate  float64
	step  tiers.Tier // by which spared players are fed more slowly
}

// limitDownload sets the ranker's Throttle, and reports whether the step changed.
func (c *core) limitDownload() (stepped bool) {
	d, slow := &c.ranking.download, &c.ranking.ranker.Throttle
	elapsed := (c.now - d.at).Seconds()
	d.rate += (float64(d.bytes) - d.rate*elapsed) / (elapsed + 1)
	d.bytes, d.at = 0, c.now

	rate, limit := c.meter.down.ByteRate, float64(c.cfg.DownloadLimit)
	if limit == 0 {
		// Messages and entities are the game's choice, and slow nobody unasked.
		states, times := d.rate, usualDownload
		if c.settings.FarFeed < tiers.Distant {
			// The muted links still carry the floor, mostly states that we have.
			states, times = states+float64(c.shown)*tiers.Distant.Hz()*baseSize, farFedDownload
		}
		rate, limit = min(rate, states), times*float64(c.cfg.Budget.Bytes)
	}
	excess := min(rate/limit-1, 1)
	if line := c.paths.congestion.down.Limit(); line > 0 {
		excess = max(excess, min(c.meter.down.ByteRate/line-1, 1))
	}
	if excess > 0 {
		excess *= 2 // it is a limit: better to stay under it than to swing about it
	}
	*slow = min(max(*slow+downloadGain*min(elapsed, 1)*excess, 0), 1)
	was := d.step
	d.step = 1 + tiers.Tier(*slow*tiers.Count)
	return d.step != was
}

// spared reports whether a link is held to the floor for the download's sake.
func (c *core) spared(i index) bool {
	return c.remotes[i].tier == tiers.Distant && c.subjects[i].Throttled
}

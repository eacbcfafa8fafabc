package peer

import (
	"time"

	"github.com/throngnet/throng/internal/congest"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// Punches, challenges and echoes go before states, so they get only a share of
// the budget. A link whose echo is late goes to the feed meanwhile.
const (
	probeShare          = 0.55
	congestedProbeShare = 0.15
	probeSize           = baseSize + wire.LongSize + wire.NamedSize
)

// congestion lowers the byte budget to what the uplink carries. The scheduler
// then does the rest: far tiers slow down first, and then go to the feed.
type congestion struct {
	*congest.Controller
	counted uint64 // of the bytes sent
	down    congest.Download
}

// reset forgets the path.
func (k *congestion) reset() {
	k.Reset()
	k.down = congest.Download{}
}

func (c *core) tendCongestion() {
	k := &c.paths.congestion
	k.Sent(int(c.meter.up.Bytes - k.counted))
	k.counted = c.meter.up.Bytes
	budget := c.cfg.Budget
	bytes, share := k.Budget(c.now), probeShare
	if bytes < budget.Bytes {
		share = congestedProbeShare
	}
	c.limiter.SetBudget(tiers.Budget{Packets: budget.Packets, Bytes: bytes})
	c.paths.agent.SetProbeRate(share * min(float64(budget.Packets), float64(bytes)/probeSize))
}

// measured takes what a link's acknowledgement says of loss.
func (c *core) measured(v verdict) {
	if v.arrived+v.lost > 0 {
		c.paths.congestion.Delivered(c.now, v.arrived, v.lost)
	}
}

// pingEvery is the time to the next ping.
func (c *core) pingEvery() time.Duration {
	n := c.uplink.conn
	switch {
	case c.now-n.heard > serverSilence:
		return wire.Heartbeat - tick // a server in trouble is not helped by more
	case n.pongs < quickPings:
		return quickPingEvery
	}
	return min(c.paths.congestion.ProbeEvery(), wire.Heartbeat-tick)
}

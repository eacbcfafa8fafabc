package rendezvous

import (
	"time"

	"github.com/throngnet/throng/tiers"
)

// demandLife outlasts the gap between two flushes of a viewer, and a glance away.
const demandLife = 2 * time.Second

// demand is until when some viewer needs a player at each of the tiers that are
// faster than its heartbeat.
type demand [heartbeatTier]time.Duration

// want has a player report at a tier's rate for a while.
func (c *core) want(p *Player, t tiers.Tier) {
	if !p.local {
		c.clusterDemand(p, t)
		return
	}
	if p.demand[t] <= c.now && p.session != nil && t < p.wanted(c.now) {
		c.prompt(p.session)
	}
	p.demand[t] = c.now + demandLife
}

// wanted is the tier at which a player should report.
func (p *Player) wanted(now time.Duration) tiers.Tier {
	for t := range p.room.reportTier {
		if now < p.demand[t] {
			return t
		}
	}
	return p.room.reportTier
}

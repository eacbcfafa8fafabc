package peer

import (
	"maps"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// doubtAfter is how long a far player has tier 0 before we ask whether everyone
	// is giving it that.
	doubtAfter = 3 * time.Second
	// curbFor is how long one who turns out to be greedy then gets no fast tier.
	curbFor = time.Minute
)

// greed finds players who ask everyone for tier 0.
type greed struct {
	askers  map[ID]asker // those who ask it from beyond our fast tiers
	doubt   ID           // to be named to the server
	doubtAt time.Duration
	sweepAt time.Duration
}

type asker struct {
	askedAt     time.Duration
	served      time.Duration // of late, less the time in which it did not ask
	curbedUntil time.Duration
}

// granted returns the tier that a player gets for its ask.
func (c *core) granted(i index, ask tiers.Tier) tiers.Tier {
	r, g := &c.remotes[i], &c.greed
	if ask > tiers.Near || r.tier <= tiers.Close && r.shown {
		return ask
	}
	a := g.askers[r.id]
	if c.now < a.curbedUntil {
		return tiers.Near + 1
	}
	if ask != tiers.Target {
		return ask
	}
	gap := c.now - a.askedAt
	a.askedAt, a.served = c.now, max(a.served+min(gap, 2*time.Second-gap), 0)
	if a.served >= doubtAfter && c.now >= g.doubtAt {
		g.doubt, g.doubtAt, a.served = r.id, c.now+wire.AbuseReportPeriod, 0
	}
	if c.now >= g.sweepAt {
		g.sweepAt = c.now + wire.AbuseReportPeriod
		maps.DeleteFunc(g.askers, func(_ ID, a asker) bool { return max(a.askedAt+doubtAfter, a.curbedUntil) < c.now })
	}
	put(&g.askers, r.id, a)
	return ask
}

func (g *greed) appendDoubt(b []byte) []byte {
	if g.doubt != 0 {
		b, g.doubt = wire.AppendAbuseReport(b, g.doubt), 0
	}
	return b
}

// doubted curbs a player who has tier 0 from half as many again as a budget like
// ours could ask it of.
func (c *core) doubted(d wire.AbuseCount) {
	most := float64(c.cfg.Budget.Packets) / tiers.Target.Hz()
	if a, ok := c.greed.askers[d.ID]; ok && float64(d.Peers) >= 1.5*most {
		a.curbedUntil = c.now + curbFor
		c.greed.askers[d.ID] = a
		c.misbehaved(d.ID, "asks")
	}
}

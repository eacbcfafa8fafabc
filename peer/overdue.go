package peer

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// updateGap is the longest that the player's next state should take to come,
// given the pace that its link last promised.
func (r *remote) updateGap(pace tiers.Tier) time.Duration {
	if r.path == PathDirect {
		return pace.Period()
	}
	tier := r.tier
	if r.want != wire.Direct {
		tier = max(tier, r.want.Tier())
	}
	gap := tier.Period()
	if tier > tiers.Near {
		// The feed gives a predictable player as little as a quarter of a slow tier's rate.
		gap = min(4*gap, tiers.Distant.Period())
	}
	return gap + wire.Heartbeat // the server may have to wait for a report
}

package session

import (
	"time"

	"github.com/throngnet/throng/tiers"
)

// demandEvery is how often a demand for reports is renewed. It lasts for 3 s, so several
// renewals may be lost.
const demandEvery = 400 * time.Millisecond

// demandNotices chooses the packets that tell a peer how often to report.
type demandNotices struct {
	tier              tiers.Tier
	changedAt, sentAt time.Duration
}

// due reports whether the packet being made should carry the demand. A new demand goes in
// every packet for a while, so that one loss does not delay it.
func (d *demandNotices) due(now time.Duration, tier tiers.Tier) bool {
	// After a pause in the renewals, the same demand counts as new.
	if tier != d.tier || now-d.sentAt >= 2*demandEvery {
		d.tier, d.changedAt = tier, now
	}
	if now-d.changedAt >= demandEvery && now-d.sentAt < demandEvery {
		return false
	}
	d.sentAt = now
	return true
}

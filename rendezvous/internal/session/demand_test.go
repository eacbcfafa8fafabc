package session

import (
	"testing"
	"time"

	"github.com/throngnet/throng/tiers"
)

func TestADemandIsRepeatedWhileNewAndThenOnlyRenewed(t *testing.T) {
	var d demandNotices
	now := time.Hour
	// carried returns how many of a second's 20 packets carry the demand.
	carried := func(tier tiers.Tier) (n int) {
		for range 20 {
			if now += 50 * time.Millisecond; d.due(now, tier) {
				n++
			}
		}
		return n
	}
	got := [...]int{carried(tiers.Close), carried(tiers.Close), carried(tiers.Target)}
	if want := [...]int{9, 3, 9}; got != want {
		t.Errorf("packets with the demand in each second: %v, want %v", got, want)
	}
}

package peertest

import (
	"math"

	"github.com/throngnet/throng/tiers"
)

// tierCounts is what the rate received in each tier is worked out from.
type tierCounts struct {
	samples  [tiers.Count]int64
	occupied [tiers.Count]float64 // players times seconds
}

func (c *tierCounts) add(d *tierCounts) {
	for t := range tiers.Count {
		c.samples[t] += d.samples[t]
		c.occupied[t] += d.occupied[t]
	}
}

// fewestInTier is the mean number of players below which a tier counts as empty.
// Those who only pass through a tier say nothing of its rate.
const fewestInTier = 0.05

// rate gives the mean number of players in a tier, and the rate at which they
// arrived. That is NaN if the tier was empty.
func (c *tierCounts) rate(t tiers.Tier, viewerSeconds float64) (players, hz float64) {
	if players = ratio(c.occupied[t], viewerSeconds); players < fewestInTier {
		return players, math.NaN()
	}
	return players, ratio(c.samples[t], c.occupied[t])
}

// recentSeconds is the span of a live rate: one period of the slowest tier.
const recentSeconds = 8

// recentCounts is one viewer's counts for its last seconds, the newest first. The
// first is still being counted.
type recentCounts [1 + recentSeconds]struct {
	tierCounts
	seconds float64
}

func (r *recentCounts) endSecond(seconds float64) {
	r[0].seconds = seconds
	copy(r[1:], r[:])
	clear(r[:1])
}

// addTo adds the whole seconds to sum, and returns how long they were.
func (r *recentCounts) addTo(sum *tierCounts) (seconds float64) {
	for i := 1; i < len(r); i++ {
		sum.add(&r[i].tierCounts)
		seconds += r[i].seconds
	}
	return seconds
}

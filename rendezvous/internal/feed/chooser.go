package feed

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

// chooser picks one viewer's updates. The slow tiers together get the updates that
// their rates add up to, and those go to the players whose accumulated error is the
// largest for their tier. The zero value is ready.
type chooser struct {
	level     float32       // the threshold is two metres times 2 to this power
	threshold uint32        // of error, in centimetres
	at        time.Duration // of the last whole scan
	asked     uint32        // the slow tiers' rates in this scan, in multiples of the slowest
	chosen    uint16        // the slow tiers' updates since the last whole scan
	pooled    bool          // in the last whole scan, some asked for more than the slowest rate
	spare     bool          // the same, in the scan so far
}

// thresholdByTier, in sixteenths, lets an error grow with the square root of distance.
var thresholdByTier = [tiers.Count]uint32{3: 16, 4: 19, 5: 23, 6: 27, 7: 32}

// urgency says whether a player's newest state is due to a viewer who has waited
// so long for one, and how it ranks when the feed limit binds. Call it for every
// fed player in a scan; fresh is whether the viewer lacks that state.
func (ch *chooser) urgency(tier tiers.Tier, fresh bool, waited time.Duration, accumulated room.Odometer) (rank tiers.Tier, due bool) {
	period := tier.Period()
	if tier > tiers.Near {
		ch.asked += 1 << (tiers.Distant - tier)
		ch.spare = ch.spare || tier < tiers.Distant
	}
	switch {
	case !fresh:
		return tier, false
	case tier == tiers.Target:
		return tier, true
	case waited >= tiers.Distant.Period():
		rank, due = min(tier, tiers.Near), true // the slowest rate is promised
	case tier > tiers.Close && accumulated == 0:
		rank, due = tiers.Distant, waited >= 4*period // in case the last was lost
	case tier <= tiers.Near || !ch.pooled:
		rank, due = tier, waited >= period
	default:
		wrong := uint32(accumulated)*16 >= ch.threshold*thresholdByTier[tier]
		rank, due = tier, waited >= 4*period || wrong && waited >= min(period, wire.Heartbeat)
	}
	if due && tier > tiers.Near {
		ch.chosen++
	}
	return rank, due
}

// endPartialScan ends a scan of only some tiers. What it chose counts in the next whole one.
func (ch *chooser) endPartialScan() { ch.asked, ch.spare = 0, false }

// endScan ends a scan, and moves the threshold towards the rate that was asked for.
// A viewer that is not adaptive gets each tier at its own rate.
func (ch *chooser) endScan(now time.Duration, adaptive bool) {
	if ch.pooled = ch.spare && adaptive; ch.pooled {
		rate := float64(ch.asked) * tiers.Distant.Hz()
		excess := float64(ch.chosen)/rate - min(now-ch.at, tiers.Far.Period()).Seconds()
		ch.level = min(max(ch.level+float32(excess/2), -7), 6)
		ch.threshold = uint32(200 * math.Exp2(float64(ch.level)))
	}
	ch.at, ch.asked, ch.chosen, ch.spare = now, 0, 0, false
}

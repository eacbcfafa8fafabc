package rendezvous

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/curve"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// drift is an odometer of how far a player's states have strayed from what the
// ones before them foretold, in centimetres. The difference of two readings
// estimates a viewer's error, and costs an entry two bytes rather than a state.
type drift uint16

const (
	// mostDrift, a second, keeps the odometer from lapping a viewer within the floor.
	mostDrift = 7000
	// changeDrift stands for a change of flags or extra bytes, or a radian of turn.
	changeDrift = 40
)

func surprise(was, is *wire.Sample) drift {
	gap := min(max(is.Stamp.Sub(was.Stamp), 0), tiers.Distant.Period())
	if was.Teleports != is.Teleports {
		return mostDrift
	}
	if was.Pos == is.Pos && was.Aim == is.Aim && was.Vel == is.Vel && was.Flags == is.Flags && was.Extra == is.Extra && is.Vel == 0 {
		return 0
	}
	before, after := was.Vel.Vec(), is.Vel.Vec()
	foretold := was.Pos.Vec().Add(before.Scale(gap.Seconds() * float64(curve.Damping(uint8(was.Hint), float32(gap.Seconds())).Level)))
	// Close reports hide a turn from the position, but not from the velocity.
	d := 100 * (is.Pos.Vec().Sub(foretold).Len() + after.Sub(before).Len()*max(1-gap.Seconds(), 0)/2)
	wasYaw, _ := was.Aim.Angles()
	yaw, _ := is.Aim.Angles()
	d += changeDrift * (math.Pi - math.Abs(math.Pi-math.Abs(yaw-wasYaw)))
	if was.Flags != is.Flags || was.Extra != is.Extra {
		d += changeDrift
	}
	return max(drift(min(d, mostDrift*min(gap.Seconds(), 1))), 1)
}

// chooser picks one viewer's updates. The slow tiers together get the updates
// that their rates add up to, and those go to the players who have strayed
// farthest for their tier. The zero value is ready.
type chooser struct {
	level  float32 // the bar is two metres times 2 to this power
	bar    uint32  // in centimetres
	at     time.Duration
	asked  uint32 // by the slow tiers in this scan, in floors
	chosen uint16
	pooled bool // some of them asked for more than the floor
	spare  bool // the same, in the scan so far
}

// barByTier, in sixteenths, lets an error grow with the square root of distance.
var barByTier = [tiers.Count]uint32{3: 16, 4: 19, 5: 23, 6: 27, 7: 32}

// urgency says whether a player's newest state is due to a viewer who has waited
// so long for one, and how it ranks when the feed limit binds. Call it for every
// fed player in a scan; fresh is whether the viewer lacks that state.
func (ch *chooser) urgency(tier tiers.Tier, fresh bool, waited time.Duration, strayed drift) (rank tiers.Tier, due bool) {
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
		rank, due = min(tier, tiers.Near), true // the floor is promised
	case tier > tiers.Close && strayed == 0:
		rank, due = tiers.Distant, waited >= 4*period // in case the last was lost
	case tier <= tiers.Near || !ch.pooled:
		rank, due = tier, waited >= period
	default:
		wrong := uint32(strayed)*16 >= ch.bar*barByTier[tier]
		rank, due = tier, waited >= 4*period || wrong && waited >= min(period, wire.Heartbeat)
	}
	if due && tier > tiers.Near {
		ch.chosen++
	}
	return rank, due
}

// glanced ends a scan of only some tiers. What it chose counts in the next whole one.
func (ch *chooser) glanced() { ch.asked, ch.spare = 0, false }

// scanned ends a scan, and moves the bar towards the rate that was asked for.
// A viewer that is not adaptive gets each tier at its own rate.
func (ch *chooser) scanned(now time.Duration, adaptive bool) {
	if ch.pooled = ch.spare && adaptive; ch.pooled {
		rate := float64(ch.asked) * tiers.Distant.Hz()
		excess := float64(ch.chosen)/rate - min(now-ch.at, tiers.Far.Period()).Seconds()
		ch.level = min(max(ch.level+float32(excess/2), -7), 6)
		ch.bar = uint32(200 * math.Exp2(float64(ch.level)))
	}
	ch.at, ch.asked, ch.chosen, ch.spare = now, 0, 0, false
}

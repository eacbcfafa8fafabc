package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// drift is an odometer of how far a player's states have strayed from what the
// ones before them foretold, in centimetres. The difference of two readings
// bounds a viewer's error, and costs an entry two bytes rather than a state.
type drift uint16

// mostSurprise keeps the odometer from lapping a viewer within the floor.
const mostSurprise drift = 500

func surprise(was, is *wire.Sample) drift {
	if was.Teleports != is.Teleports || was.Flags != is.Flags || was.Extra != is.Extra {
		return mostSurprise
	}
	foretold := was.Pos.Vec().Add(was.Vel.Vec().Scale(is.Stamp.Sub(was.Stamp).Seconds()))
	d := drift(min(is.Pos.Vec().Sub(foretold).Len()*100, float64(mostSurprise)))
	if was.Pos != is.Pos || was.Aim != is.Aim || was.Vel != is.Vel {
		d = max(d, 1)
	}
	return d
}

// urgency says whether a newer state is due to a viewer who has waited so long
// for it, and how it ranks when the feed limit binds.
func urgency(tier tiers.Tier, waited time.Duration, strayed drift) (tiers.Tier, bool) {
	switch {
	case tier == tiers.Target:
		return tier, true
	case waited >= tiers.Distant.Period():
		return min(tier, tiers.Near), true // the floor is promised
	case strayed == 0 && tier > tiers.Close:
		// At rest it is sent only in case the last was lost.
		return tiers.Distant, waited >= 4*tier.Period()
	}
	return tier, waited >= tier.Period()
}

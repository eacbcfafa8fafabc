package tiers

import (
	"cmp"
	"math"

	"github.com/throngnet/throng/predict"
)

// View is where a viewer looks from.
type View struct {
	Pos predict.Vec3
	Dir predict.Vec3 // of any length; zero for a view with no direction
	FOV float64      // the full angle in radians; 0 means 120°
	// Range is where the line of sight ends, as at a wall, in metres. Nobody more than
	// [RangeSlack] beyond it counts as aimed at. Zero is no end.
	Range float64
}

// RangeSlack is how many metres beyond [View.Range] a player can still count as aimed
// at. It allows for a ray that ends on that player's own body.
const RangeSlack = 2

// Aim says where a player is in relation to the viewer's crosshair. It is optional, for
// a caller that tracks the crosshair itself between rankings. If no subject has one, the
// ranker takes the nearest player in a wide cone to be aimed at.
type Aim uint8

// The values of an [Aim].
const (
	AimNone   Aim = iota // not near the crosshair, or not known
	AimOn                // under the crosshair; ranks next after the targets
	AimBeside            // close enough to be the real aim; ranks after AimOn
	AimStale             // drawn under the crosshair from an old state, so a fresh one is needed to tell
)

// Subject is one player to be ranked. The caller sets the inputs, and
// [Ranker.Rank] sets the results. Keep it from one ranking to the next, because
// its last result keeps it from flapping between tiers.
type Subject struct {
	// Inputs.
	Pos         predict.Vec3
	Uncertainty float32 // metres by which Pos may be wrong, as from [predict.Track.Uncertainty]
	Weight      float32 // the player counts as this many times nearer; 0 means 1
	Present     bool    // false for an empty slot, which is skipped
	Target      bool    // the game has chosen the player, who ranks first
	Interacted  bool    // it has lately dealt with the viewer, and ranks above the merely near
	Aim         Aim     // where it stands to the crosshair, if the caller knows
	Important   bool    // it matters to everyone, and gets a faster tier without taking a place in it

	// Results.
	Tier         Tier    // what to ask of the player
	DistanceTier Tier    // its tier by distance alone, which estimates what it asks of the viewer
	Distance     float32 // metres from the viewer
	Throttled    bool    // [Ranker.Throttle] has muted it, so set [Ask.Muted]
	Changed      bool    // Tier or Throttled differs from the last ranking
	NearAim      bool    // it is within 15° of the view's direction, so keep its Pos fresh

	lastTier    uint8  // 1 + its tier by rank alone; 0 if it was never ranked
	aimed       uint8  // for how many rankings it has been in the aim cone
	key, byDist uint16 // its sort keys, by attention and by distance alone
}

// Ranker sorts a viewer's players into tiers. The zero value is not usable:
// set Packets.
type Ranker struct {
	Policy Policy
	// Packets is the budget, in packets a second, that [Plan] sizes the tiers by.
	Packets int
	// Throttle, from 0 to 1, holds down the viewer's download by muting more and more
	// players: see [Subject.Throttled]. The lowest ranked are muted first, and the
	// highest never is.
	Throttle float64

	counts           Counts
	packets, players int
}

const (
	defaultFOV = 2 * math.Pi / 3
	// outOfView is how many times farther a player behind the viewer counts.
	outOfView = 1.7
	// aimCone is the tangent of the aim cone's half angle. Uncertainty widens it.
	aimCone = 0.05
	// cosNearAim is the cosine of 15°.
	cosNearAim = 0.966
	// bodyRadius is a player's radius in metres, for aiming.
	bodyRadius = 0.5
	// hysteresis is the head start, in sort keys, that a player has over those who
	// were one tier slower in the last ranking.
	hysteresis = 8
	// importantBoost is how many tiers faster than its distance gives an important player
	// comes, as if it were about twice as near. The fast tiers are left to the viewer.
	importantBoost = 2
)

// Players are ranked by a counting sort, in linear time. The sort keys put targets
// first, then the player aimed at, then recent interactions, and then all others
// by squared distance on a logarithmic scale with 16 steps to a doubling. Players
// within 2% of each other keep the order of their slots.
const (
	keyTarget = iota * Count
	keyAimed
	keyBesideAim
	keyInteracted
	keyDistance
	distanceKeys = 16 * 36 // from 0.25 m to 65 km
	keyCount     = keyDistance + distanceKeys + hysteresis*Count
)

func distanceKey(squared float32) uint16 {
	const nearest = (127 - 4) << 4
	return uint16(min(max(int(math.Float32bits(squared)>>19)-nearest, 0), distanceKeys-1))
}

// Rank sets the results of every subject that is present. Call it several times a
// second. A player counts as aimed at after two rankings in a row.
func (r *Ranker) Rank(view View, subjects []Subject) {
	var byKey, byDist [keyCount]int32
	players, uncertain := assignKeys(view, subjects, &byKey, &byDist)
	if r.packets != r.Packets || r.players != players {
		r.counts, r.packets, r.players = Plan(r.Packets, players), r.Packets, players
	}
	if r.Policy == Uniform {
		r.counts = Counts{}
		r.counts[tierWithin(float64(r.Packets)/float64(max(players, 1)))] = players
	}
	startRanks(&byKey)
	startRanks(&byDist)
	ladder, keep := newTierEnds(r.counts), unthrottled(players, r.Throttle)
	for i := range subjects {
		s := &subjects[i]
		if !s.Present {
			continue
		}
		rank := byKey[s.key]
		tier, estimate, throttled := ladder.tier(rank), ladder.tier(byDist[s.byDist]), rank >= keep
		byKey[s.key]++
		byDist[s.byDist]++
		first := s.lastTier == 0
		s.lastTier = uint8(tier) + 1
		if s.Important && r.Policy != Uniform {
			tier = min(tier, max(estimate, Near+importantBoost)-importantBoost)
		}
		if throttled {
			tier = Distant
		} else if (s == uncertain || s.Aim == AimStale) && r.Policy != Uniform {
			// One fresh state shows whether it is really aimed at. In a crowd some stale
			// player is always in the cone, so tier 0 would be wasted on finding out.
			tier = min(tier, Near)
		}
		s.Changed = first || tier != s.Tier || throttled != s.Throttled
		s.Tier, s.DistanceTier, s.Throttled = tier, estimate, throttled
	}
}

// assignKeys gives each subject its sort keys, and counts the subjects with each
// key. uncertain is a player who may be under the viewer's aim, but whose position
// is too stale to tell.
func assignKeys(view View, subjects []Subject, byKey, byDist *[keyCount]int32) (players int, uncertain *Subject) {
	dir, fov := view.Dir, view.FOV
	if fov <= 0 {
		fov = defaultFOV
	}
	directed := dir.Len() > 0
	if directed {
		dir = dir.Scale(1 / dir.Len())
	}
	edge := float32(math.Cos(min(fov/2, math.Pi)))
	var aim *Subject
	best, named, reach := float32(math.MaxFloat32), false, float32(cmp.Or(view.Range, math.Inf(1))+RangeSlack)
	for i := range subjects {
		s := &subjects[i]
		if !s.Present {
			continue
		}
		players++
		to := s.Pos.Sub(view.Pos)
		squared, ahead := float32(to.Dot(to)), float32(to.Dot(dir))
		s.Distance = float32(math.Sqrt(float64(squared)))
		s.byDist = distanceKey(squared)
		last := uint16(Distant)
		if s.lastTier > 0 {
			last = uint16(s.lastTier - 1)
		}

		weighted := squared
		if directed && ahead+s.Uncertainty+bodyRadius < edge*s.Distance {
			weighted *= outOfView * outOfView
		}
		if s.Weight > 0 {
			weighted /= s.Weight * s.Weight
		}
		s.key = keyDistance + distanceKey(weighted) + hysteresis*last
		switch {
		case s.Target:
			s.key = keyTarget + last
		case s.Aim == AimOn:
			s.key, named = keyAimed, true
		case s.Aim == AimBeside:
			s.key = keyBesideAim + last
		case s.Interacted:
			s.key = keyInteracted + last
		}

		s.NearAim = ahead > cosNearAim*s.Distance
		cone, miss := bodyRadius+aimCone*ahead+s.Uncertainty, squared-ahead*ahead
		if ahead <= 0 || miss > cone*cone || s.Aim == AimStale || ahead-s.Uncertainty > reach {
			s.aimed = 0
		} else if s.aimed = min(s.aimed+1, 2); s.aimed == 2 && !s.Target {
			// Of those in the cone, the nearest and most central hides the rest.
			cost := s.Distance * (1 + miss/(cone*cone))
			if last == 0 {
				cost /= 2
			}
			if cost < best {
				aim, best = s, cost
			}
		}
		byKey[s.key]++
		byDist[s.byDist]++
	}
	if named {
		return players, nil
	}
	if aim != nil && aim.Uncertainty > 2*bodyRadius {
		return players, aim
	}
	if aim != nil {
		byKey[aim.key]--
		aim.key = keyAimed
		byKey[aim.key]++
	}
	return players, nil
}

// startRanks turns a count for each key into the first rank with that key.
func startRanks(counts *[keyCount]int32) {
	var sum int32
	for i, n := range counts {
		counts[i] = sum
		sum += n
	}
}

// tierEnds holds the first rank past each tier but the last.
type tierEnds [Count - 1]int32

func newTierEnds(c Counts) (r tierEnds) {
	var sum int32
	for t := range r {
		sum += int32(c[t])
		r[t] = sum
	}
	return r
}

func (r *tierEnds) tier(rank int32) Tier {
	// A sum of sign bits: a search would mispredict a branch for most players.
	sign := func(end int32) uint32 { return uint32(end-1-rank) >> 31 }
	return Tier(sign(r[0]) + sign(r[1]) + sign(r[2]) + sign(r[3]) + sign(r[4]) + sign(r[5]) + sign(r[6]))
}

// unthrottled returns how many players keep their tiers. Each tier costs about the
// same and holds twice the players of the one before, so cutting geometrically
// makes the saving linear in the throttle.
func unthrottled(players int, throttle float64) int32 {
	if !(throttle > 0) {
		return int32(players)
	}
	return int32(math.Ceil(math.Pow(float64(players), 1-min(throttle, 1))))
}

// tierWithin returns the fastest tier of at most hz, or the floor.
func tierWithin(hz float64) Tier {
	t := Target
	for t < Distant && t.Hz() > hz {
		t++
	}
	return t
}

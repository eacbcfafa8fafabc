package tiers

import (
	"math"

	"github.com/throngnet/throng/predict"
)

// View is where a viewer looks from.
type View struct {
	Pos predict.Vec3
	Dir predict.Vec3 // of any length; zero for a view with no direction
	FOV float64      // the full angle in radians; 0 means 120°
}

// Subject is one player to be ranked. Keep it from one ranking to the next:
// its last result gives the hysteresis.
type Subject struct {
	Pos         predict.Vec3
	Uncertainty float32 // metres
	Weight      float32 // it counts as this many times nearer; 0 means 1
	Present     bool    // false for an empty slot
	Target      bool
	Interacted  bool // recently

	// Results.
	Tier         Tier // what to ask of it
	DistanceTier Tier // what it would ask of us, going by distance alone
	Distance     float32
	Throttled    bool // Throttle has put it at the floor: mute it, or Adaptive may send more
	Changed      bool // Tier or Throttled has
	NearAim      bool // it is near enough to the aim that a stale Pos would matter

	rung        uint8 // 1 + its place on the ladder; 0 if never ranked
	aimed       uint8 // for how many rankings it has been in the aim cone
	key, byDist uint16
}

// Ranker sorts a viewer's players into tiers. The zero value is not usable:
// set Packets.
type Ranker struct {
	Policy Policy
	// Packets is the budget that the ladder is computed from.
	Packets int
	// Throttle, from 0 to 1, puts more and more players at the floor, for a download
	// limit. The lowest ranks go first, and the highest never does.
	Throttle float64

	counts           Counts
	packets, players int
}

const (
	defaultFOV = 2 * math.Pi / 3
	// outOfView is how many times farther a player behind the viewer counts.
	outOfView = 1.7
	// aimCone is the tangent of the aim cone's half angle, before doubt.
	aimCone = 0.05
	// central is the cosine of 15°.
	central = 0.966
	// body is a player's radius in metres, for aiming.
	body = 0.5
	// stick is the head start, in keys, that each tier has over the next.
	stick = 8
)

// Keys order players: first the classes below, then squared distance on a
// logarithmic scale, 16 steps to a doubling. Counting keys ranks a pool in
// linear time, and players within 2% of each other keep their slots' order.
const (
	keyTarget = iota * Count
	keyAimed
	keyInteracted
	keyDistance
	distanceKeys = 16 * 36 // from 0.25 m to 65 km
	keyCount     = keyDistance + distanceKeys + stick*Count
)

func distanceKey(squared float32) uint16 {
	const nearest = (127 - 4) << 4
	return uint16(min(max(int(math.Float32bits(squared)>>19)-nearest, 0), distanceKeys-1))
}

// Rank sets the results of every subject that is present.
func (r *Ranker) Rank(view View, subjects []Subject) {
	var byKey, byDist [keyCount]int32
	players, glimpsed := score(view, subjects, &byKey, &byDist)
	if r.packets != r.Packets || r.players != players {
		r.counts, r.packets, r.players = Plan(r.Packets, players), r.Packets, players
	}
	if r.Policy == Uniform {
		r.counts = Counts{}
		r.counts[tierWithin(float64(r.Packets)/float64(max(players, 1)))] = players
	}
	startRanks(&byKey)
	startRanks(&byDist)
	ladder, keep := newRungs(r.counts), unspared(players, r.Throttle)
	for i := range subjects {
		s := &subjects[i]
		if !s.Present {
			continue
		}
		rank := byKey[s.key]
		tier, guess, spared := ladder.tier(rank), ladder.tier(byDist[s.byDist]), rank >= keep
		byKey[s.key]++
		byDist[s.byDist]++
		first := s.rung == 0
		s.rung = uint8(tier) + 1
		if spared {
			tier = Distant
		} else if s == glimpsed && r.Policy != Uniform {
			// One fresh state settles the doubt. In a crowd some stale player is
			// always in the cone, and the fastest tier would be spent on finding out.
			tier = min(tier, Near)
		}
		s.Changed = first || tier != s.Tier || spared != s.Throttled
		s.Tier, s.DistanceTier, s.Throttled = tier, guess, spared
	}
}

// score gives each subject its keys, and counts them. glimpsed is a player who
// may be under the viewer's aim, but whose position is too doubtful to tell.
func score(view View, subjects []Subject, byKey, byDist *[keyCount]int32) (players int, glimpsed *Subject) {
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
	best := float32(math.MaxFloat32)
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
		if s.rung > 0 {
			last = uint16(s.rung - 1)
		}

		felt := squared
		if directed && ahead+s.Uncertainty+body < edge*s.Distance {
			felt *= outOfView * outOfView
		}
		if s.Weight > 0 {
			felt /= s.Weight * s.Weight
		}
		s.key = keyDistance + distanceKey(felt) + stick*last
		if s.Target {
			s.key = keyTarget + last
		} else if s.Interacted {
			s.key = keyInteracted + last
		}

		s.NearAim = ahead > central*s.Distance
		cone, miss := body+aimCone*ahead+s.Uncertainty, squared-ahead*ahead
		if ahead <= 0 || miss > cone*cone {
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
	if aim != nil && aim.Uncertainty > 2*body {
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

// rungs holds the first rank past each tier but the last.
type rungs [Count - 1]int32

func newRungs(c Counts) (r rungs) {
	var sum int32
	for t := range r {
		sum += int32(c[t])
		r[t] = sum
	}
	return r
}

func (r *rungs) tier(rank int32) Tier {
	// A sum of sign bits: a search would mispredict a branch for most players.
	sign := func(end int32) uint32 { return uint32(end-1-rank) >> 31 }
	return Tier(sign(r[0]) + sign(r[1]) + sign(r[2]) + sign(r[3]) + sign(r[4]) + sign(r[5]) + sign(r[6]))
}

// unspared returns how many players keep their tiers. Each tier costs about the
// same and is twice the size of the last, so a geometric cut saves evenly.
func unspared(players int, slow float64) int32 {
	if !(slow > 0) {
		return int32(players)
	}
	return int32(math.Ceil(math.Pow(float64(players), 1-min(slow, 1))))
}

// tierWithin returns the fastest tier of at most hz, or the floor.
func tierWithin(hz float64) Tier {
	t := Target
	for t < Distant && t.Hz() > hz {
		t++
	}
	return t
}

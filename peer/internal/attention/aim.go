package attention

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// aimEvery is how often the crosshair is sampled.
	aimEvery = time.Second / 16
	// A player is under the crosshair to the degree that the ray passes within
	// aimRadius metres and aimSpread radians of it: a body, and an unsteady hand.
	aimRadius = 0.4
	aimSpread = 0.007
	// searchRadius, in metres, allows for the age of crosshair.places. Of the players
	// within it, only those are drawn who may have come within nearRay since they were
	// placed, at the speed that they had then and spareSpeed more.
	searchRadius = 10
	nearRay      = 1.5
	spareSpeed   = 5

	// A player's dwell is a moving average of that degree. With this gain it passes
	// acquireDwell at the second sample, so that a view sweeping by asks for nobody.
	dwellGain    = 0.3
	acquireDwell = 0.4
	releaseDwell = 0.2
	// An unsteady aim cannot tell apart players who are nearly in line, so up to
	// maxAimed are chosen, if their dwell is within rivalShare of the best.
	maxAimed   = 3
	rivalShare = 0.7

	// A player whose picture may be off by more than settledDoubt, in metres, is first
	// asked for one fresh state. Most often it then moves out from under the crosshair,
	// unless the aim follows it. One that is followed counts regardless: either for
	// settleWithin, or until the first line of sight covers it less than leftBehind.
	settledDoubt = 0.3
	leftBehind   = 0.02
	settleWithin = 350 * time.Millisecond
)

// crosshair finds whom the viewer is aiming at. It goes by where players are drawn,
// however stale that is, because that is what a human aims at.
type crosshair struct {
	due        time.Duration
	places     []place     // where each player was drawn, up to a second ago
	candidates []candidate // the longest dwell first
}

// place is small, because every one is read at each sample. It only rules players out, for
// which a metre's precision is enough.
type place struct {
	x, y, z float32
	speed   uint16 // metres a second, rounded up
	at      moment
}

// moment is a time in milliseconds that wraps around, after longer than any place is kept.
type moment uint16

func momentOf(t time.Duration) moment { return moment(t.Milliseconds()) }

type candidate struct {
	index          players.Index
	covered, dwell float64
	fresh          bool // the crosshair has just come to it

	aimed    bool
	aimedAt  time.Duration
	aimedBy  predict.Vec3 // the ray's direction at that time
	followed bool         // the ray has had to turn since, to stay on it
	settled  bool         // since then, its picture has been good enough to be sure
}

// scene is the players as the viewer has them now.
type scene interface {
	// drawn returns a state that is valid until the next call.
	drawn(players.Index) *predict.State
	// doubt is how far from the truth a player may well be drawn, in metres.
	doubt(players.Index) float64
}

// ray is a line of sight with a direction of length one.
type ray struct {
	from, dir predict.Vec3
	length    float64
}

// covers says, from 0 to 1, how squarely the ray meets a player.
func (r *ray) covers(pos predict.Vec3) float64 {
	to := pos.Sub(r.from)
	along := to.Dot(r.dir)
	if along <= 0 || along > r.length+tiers.RangeSlack {
		return 0
	}
	besideSquared, width := to.Dot(to)-along*along, aimRadius+aimSpread*along
	return math.Exp(-besideSquared / (2 * width * width))
}

// sample updates each subject's Aimed, and reports whether any has changed.
func (c *crosshair) sample(now time.Duration, view tiers.View, subjects []tiers.Subject, shown scene) (changed bool) {
	r := ray{from: view.Pos}
	if size := view.Dir.Len(); size > 0 {
		r.dir, r.length = view.Dir.Scale(1/size), cmp.Or(view.Range, math.Inf(1))
		c.search(now, &r, subjects)
	}
	for i := range c.candidates {
		k := &c.candidates[i]
		was := k.dwell
		drawn := shown.drawn(k.index)
		c.place(now, k.index, drawn)
		first := ray{r.from, k.aimedBy, r.length}
		k.covered, k.followed = r.covers(drawn.Pos), k.aimed && first.covers(drawn.Pos) < leftBehind
		k.dwell += dwellGain * (k.covered - k.dwell)
		k.fresh = was < releaseDwell && k.dwell >= releaseDwell
	}
	slices.SortStableFunc(c.candidates, func(a, b candidate) int { return cmp.Compare(b.dwell, a.dwell) })
	for i := range c.candidates {
		k, least := &c.candidates[i], max(acquireDwell, rivalShare*c.candidates[0].dwell)
		if k.aimed {
			least *= releaseDwell / acquireDwell
		} else {
			k.aimedAt, k.aimedBy, k.settled = now, r.dir, false
		}
		k.aimed = i < maxAimed && k.dwell >= least
		if k.aimed && !k.settled && k.covered >= acquireDwell {
			k.settled = k.followed || now-k.aimedAt >= settleWithin || shown.doubt(k.index) <= settledDoubt
		}
		s, aim := &subjects[k.index], tiers.AimBeside
		switch {
		case !k.aimed:
			aim = tiers.AimNone
		case !k.settled:
			aim = tiers.AimStale
		case i == 0:
			aim = tiers.AimOn
		}
		s.Aim, changed = aim, changed || aim != s.Aim
	}
	c.candidates = slices.DeleteFunc(c.candidates, func(k candidate) bool { return k.dwell < releaseDwell/10 })
	return changed
}

// wait returns the time to the next sample, which is sooner if that may confirm a new target.
func (c *crosshair) wait() time.Duration {
	if slices.ContainsFunc(c.candidates, func(k candidate) bool { return !k.aimed && k.fresh || k.aimed && !k.settled }) {
		return aimEvery / 2
	}
	return aimEvery
}

// search adds the players who may be near the ray to the candidates.
func (c *crosshair) search(now time.Duration, r *ray, subjects []tiers.Subject) {
	known, at := c.candidates, momentOf(now)
	x, y, z := float32(r.from.X), float32(r.from.Y), float32(r.from.Z)
	dx, dy, dz := float32(r.dir.X), float32(r.dir.Y), float32(r.dir.Z)
	for i := range c.places {
		p := &c.places[i]
		tx, ty, tz := p.x-x, p.y-y, p.z-z
		along := tx*dx + ty*dy + tz*dz
		beside := tx*tx + ty*ty + tz*tz - along*along
		reach := nearRay + 2*aimSpread*along + (float32(p.speed)+spareSpeed)*float32(at-p.at)*0.001
		// The first test rules out nearly everyone, so the processor predicts it well.
		if beside > reach*reach || along < -searchRadius ||
			beside > searchRadius*searchRadius+4*aimSpread*aimSpread*along*along || !subjects[i].Present {
			continue
		}
		if index := players.Index(i); !slices.ContainsFunc(known, func(k candidate) bool { return k.index == index }) {
			c.candidates = append(c.candidates, candidate{index: index})
		}
	}
}

// place notes where a player is drawn.
func (c *crosshair) place(now time.Duration, i players.Index, s *predict.State) {
	speed := uint16(min(math.Ceil(s.Vel.Len()), math.MaxUint16))
	c.places[i] = place{float32(s.Pos.X), float32(s.Pos.Y), float32(s.Pos.Z), speed, momentOf(now)}
}

// forget drops a player who has gone out of view.
func (c *crosshair) forget(i players.Index) {
	c.candidates = slices.DeleteFunc(c.candidates, func(k candidate) bool { return k.index == i })
}

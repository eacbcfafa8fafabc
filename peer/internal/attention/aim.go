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
	// unless the aim follows it. One that is followed for settleWithin counts regardless.
	settledDoubt = 0.3
	settleWithin = 350 * time.Millisecond
)

// crosshair finds whom the viewer is aiming at. It goes by where players are drawn,
// however stale that is, because that is what a human aims at.
type crosshair struct {
	due        time.Duration
	places     []predict.Vec3 // where each player was drawn, up to a second ago
	placings   []placing
	candidates []candidate // the longest dwell first
}

// placing is kept apart from its place, because every place is read at each sample.
type placing struct {
	at    time.Duration
	speed float32
}

type candidate struct {
	index          players.Index
	covered, dwell float64
	fresh          bool // the crosshair has just come to it

	aimed   bool
	aimedAt time.Duration
	settled bool // since then, its picture has been good enough to be sure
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

// offset returns how far along the ray a point is, and the square of how far beside it.
func (r *ray) offset(pos predict.Vec3) (along, besideSquared float64) {
	to := pos.Sub(r.from)
	along = to.Dot(r.dir)
	return along, to.Dot(to) - along*along
}

// covers says, from 0 to 1, how squarely the ray meets a player.
func (r *ray) covers(pos predict.Vec3) float64 {
	along, beside := r.offset(pos)
	if along <= 0 || along > r.length+tiers.AimSlack {
		return 0
	}
	width := aimRadius + aimSpread*along
	return math.Exp(-beside / (2 * width * width))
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
		c.place(now, k.index, shown.drawn(k.index))
		k.covered = r.covers(c.places[k.index])
		k.dwell += dwellGain * (k.covered - k.dwell)
		k.fresh = was < releaseDwell && k.dwell >= releaseDwell
	}
	slices.SortStableFunc(c.candidates, func(a, b candidate) int { return cmp.Compare(b.dwell, a.dwell) })
	for i := range c.candidates {
		k, least := &c.candidates[i], max(acquireDwell, rivalShare*c.candidates[0].dwell)
		if k.aimed {
			least *= releaseDwell / acquireDwell
		} else {
			k.aimedAt, k.settled = now, false
		}
		k.aimed = i < maxAimed && k.dwell >= least
		if k.aimed && !k.settled && k.covered >= acquireDwell {
			k.settled = now-k.aimedAt >= settleWithin || shown.doubt(k.index) <= settledDoubt
		}
		s, place := &subjects[k.index], tiers.BesideAim
		switch {
		case !k.aimed:
			place = tiers.NotAimed
		case !k.settled:
			place = tiers.StaleAim
		case i == 0:
			place = tiers.AimedAt
		}
		s.Aim, changed = place, changed || place != s.Aim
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
	known := c.candidates
	for i, place := range c.places {
		along, beside := r.offset(place)
		if beside > searchRadius*searchRadius+4*aimSpread*aimSpread*along*along || along < -searchRadius {
			continue
		}
		p := c.placings[i]
		reach := nearRay + 2*aimSpread*along + float64(p.speed+spareSpeed)*(now-p.at).Seconds()
		if beside > reach*reach || !subjects[i].Present {
			continue
		}
		if index := players.Index(i); !slices.ContainsFunc(known, func(k candidate) bool { return k.index == index }) {
			c.candidates = append(c.candidates, candidate{index: index})
		}
	}
}

// place notes where a player is drawn.
func (c *crosshair) place(now time.Duration, i players.Index, s *predict.State) {
	c.places[i], c.placings[i] = s.Pos, placing{now, float32(s.Vel.Len())}
}

// forget drops a player who has gone out of view.
func (c *crosshair) forget(i players.Index) {
	c.candidates = slices.DeleteFunc(c.candidates, func(k candidate) bool { return k.index == i })
}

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
	// searchRadius, in metres, allows for the age of crosshair.places.
	searchRadius = 10

	// A player's dwell is a moving average of that degree. With this gain it passes
	// acquireDwell at the second sample, so that a view sweeping by asks for nobody.
	dwellGain    = 0.3
	acquireDwell = 0.4
	releaseDwell = 0.2
	// An unsteady aim cannot tell apart players who are nearly in line, so up to
	// maxAimed are chosen, if their dwell is within rivalShare of the best.
	maxAimed   = 3
	rivalShare = 0.7
)

// crosshair finds whom the viewer is aiming at. It goes by where players are drawn,
// however stale that is, because that is what a human aims at.
type crosshair struct {
	due        time.Duration
	places     []predict.Vec3 // where each player was drawn, up to a second ago
	candidates []candidate    // the longest dwell first
}

type candidate struct {
	index players.Index
	dwell float64
	aimed bool
	fresh bool // the crosshair has just come to it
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
func (c *crosshair) sample(view tiers.View, subjects []tiers.Subject, drawn func(players.Index) predict.Vec3) (changed bool) {
	r := ray{from: view.Pos}
	if size := view.Dir.Len(); size > 0 {
		r.dir, r.length = view.Dir.Scale(1/size), cmp.Or(view.Range, math.Inf(1))
		c.search(&r, subjects)
	}
	for i := range c.candidates {
		k := &c.candidates[i]
		was := k.dwell
		k.dwell += dwellGain * (r.covers(drawn(k.index)) - k.dwell)
		k.fresh = was < releaseDwell && k.dwell >= releaseDwell
	}
	slices.SortStableFunc(c.candidates, func(a, b candidate) int { return cmp.Compare(b.dwell, a.dwell) })
	for i := range c.candidates {
		k, least := &c.candidates[i], max(acquireDwell, rivalShare*c.candidates[0].dwell)
		if k.aimed {
			least *= releaseDwell / acquireDwell
		}
		k.aimed = i < maxAimed && k.dwell >= least
		s, place := &subjects[k.index], tiers.NotAimed
		if k.aimed && i == 0 {
			place = tiers.AimedAt
		} else if k.aimed {
			place = tiers.BesideAim
		}
		s.Aim, changed = place, changed || place != s.Aim
	}
	c.candidates = slices.DeleteFunc(c.candidates, func(k candidate) bool { return k.dwell < releaseDwell/10 })
	return changed
}

// wait returns the time to the next sample, which is sooner if that may confirm a new target.
func (c *crosshair) wait() time.Duration {
	if slices.ContainsFunc(c.candidates, func(k candidate) bool { return !k.aimed && k.fresh }) {
		return aimEvery / 2
	}
	return aimEvery
}

// search adds the players who may be near the ray to the candidates.
func (c *crosshair) search(r *ray, subjects []tiers.Subject) {
	known := c.candidates
	for i, place := range c.places {
		along, beside := r.offset(place)
		if beside > searchRadius*searchRadius+4*aimSpread*aimSpread*along*along || along < -searchRadius || !subjects[i].Present {
			continue
		}
		if index := players.Index(i); !slices.ContainsFunc(known, func(k candidate) bool { return k.index == index }) {
			c.candidates = append(c.candidates, candidate{index: index})
		}
	}
}

// forget drops a player who has gone out of view.
func (c *crosshair) forget(i players.Index) {
	c.candidates = slices.DeleteFunc(c.candidates, func(k candidate) bool { return k.index == i })
}

// Package referee judges players' movement: whether it keeps to a speed limit,
// and where a player was a moment ago.
package referee

import (
	"time"

	"github.com/throngnet/throng/internal/curve"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

const (
	// carrySeconds is how much unused movement a player may save up, which
	// absorbs a game's uneven frames.
	carrySeconds = 0.25
	// leashSeconds is how far, at the limit, a player may move about the point that
	// is charged for. A peer carries a late frame forward by up to twice this, and
	// then takes it back.
	leashSeconds = 0.125

	// A game that hitches is seen to stop, and may then make up the lost time at
	// once. So a player who has just stopped, or says that its game has stalled,
	// saves up for as long as maxHitch, and has catchUp in which to spend that.
	maxHitch = 2250 * time.Millisecond
	catchUp  = time.Second

	// Positions are rounded on the wire, which lengthens a path a little.
	roundingMetres = 0.05
	roundingSpeed  = 0.25
)

// Speed holds one player to a speed limit over time: distance is paid for from
// an allowance that time refills, so many small hops gain no more than one.
// The zero value accepts any first position.
type Speed struct {
	pos     predict.Vec3 // the last that was accepted
	charged predict.Vec3 // trails pos on a leash
	at      game.RoomTime
	// Until hitchUntil, standing still may be a hitch. Until savingUntil, the
	// allowance that a hitch has saved is kept.
	hitchUntil, savingUntil game.RoomTime

	saved  float32 // metres
	known  bool
	placed bool // saved is full, whatever the limit
	// unproven is set for a player who was standing still when first seen, and so
	// may be in a hitch for which nothing has been saved.
	unproven bool
}

// Allow reports whether the player can have reached a state, given a limit in
// metres a second. A refused position is forgotten, so a player is accepted
// again once there has been time to get there. The caller must refuse stamps
// from the future, which would buy distance.
func (s *Speed) Allow(limit float64, sample *wire.Sample) bool {
	at, to := sample.Stamp.Time(), sample.State()
	if !s.known {
		s.Place(at, to.Pos)
	}
	at = max(at, s.at)
	usual, hitch := limit*carrySeconds+roundingMetres, limit*maxHitch.Seconds()+roundingMetres
	saved, step := float64(s.saved), to.Pos.Sub(s.pos).Len()
	if s.unproven && s.at <= s.hitchUntil && step > usual {
		saved = hitch
	} else if s.placed {
		saved = max(saved, usual)
	}
	pull := to.Pos.Sub(s.charged)
	cost := max(pull.Len()-limit*leashSeconds, 0)
	left := saved + (limit+roundingSpeed)*at.Sub(s.at).Seconds() - cost
	if !(left >= 0) {
		return false
	}

	if cost > 0 {
		s.charged = s.charged.Add(pull.Scale(cost / pull.Len()))
	}
	stopped := to.Vel == predict.Vec3{}
	if !stopped || step > roundingMetres {
		s.hitchUntil, s.unproven = at.Add(maxHitch), false
	}
	if stopped && (sample.Hint == curve.Stalled || at <= s.hitchUntil && !s.unproven) {
		s.savingUntil = at.Add(catchUp)
	}
	most := usual
	if at < s.savingUntil {
		most = hitch
	}
	s.pos, s.at, s.saved, s.placed = to.Pos, at, float32(min(left, most)), false
	return true
}

// Vouch takes a state that another referee has allowed. Unlike Place, it keeps
// what a hitch has saved so far.
func (s *Speed) Vouch(limit float64, sample *wire.Sample) {
	at, to, first := sample.Stamp.Time(), sample.State(), !s.known
	if at < s.at || !s.Allow(limit, sample) {
		s.Place(at, to.Pos)
		s.Allow(limit, sample)
	}
	s.placed = true
	if first && to.Vel == (predict.Vec3{}) {
		s.hitchUntil, s.unproven = at.Add(maxHitch), true
	}
}

// Place puts the player at pos free of charge, as after a teleport that the
// server ordered.
func (s *Speed) Place(at game.RoomTime, pos predict.Vec3) {
	*s = Speed{pos: pos, charged: pos, at: at, known: true, placed: true}
}

// At returns the time of the last position that was accepted or placed.
func (s *Speed) At() game.RoomTime { return s.at }

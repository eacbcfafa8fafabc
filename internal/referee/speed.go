// Package referee judges players' movement: whether it keeps to a speed limit,
// and where a player was a moment ago.
package referee

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// carrySeconds is how much unused movement a player may save up, which
	// absorbs a game's uneven frames.
	carrySeconds = 0.25
	// Positions are rounded on the wire, which lengthens a path a little.
	roundingMetres = 0.05
	roundingSpeed  = 0.25
)

// Speed holds one player to a speed limit over time: distance is paid for from
// an allowance that time refills, so many small hops gain no more than one.
// The zero value accepts any first position.
type Speed struct {
	pos   predict.Vec3
	at    game.RoomTime
	saved float32 // metres
	known bool
}

// Allow reports whether the player can have reached pos by at, given a limit in
// metres a second. A refused position is forgotten, so a player is accepted
// again once there has been time to get there. The caller must refuse stamps
// from the future, which would buy distance.
func (s *Speed) Allow(limit float64, at game.RoomTime, pos predict.Vec3) bool {
	most := limit*carrySeconds + roundingMetres
	left := most
	if s.known {
		at = max(at, s.at)
		left = min(float64(s.saved), most) + (limit+roundingSpeed)*at.Sub(s.at).Seconds() - pos.Sub(s.pos).Len()
	}
	if !(left >= 0) {
		return false
	}
	*s = Speed{pos: pos, at: at, saved: float32(min(left, most)), known: true}
	return true
}

// Place puts the player at pos free of charge, as after a teleport that the
// server ordered.
func (s *Speed) Place(at game.RoomTime, pos predict.Vec3) {
	*s = Speed{pos: pos, at: at, saved: predict.MaxSpeed, known: true}
}

// At returns the time of the last position that was accepted or placed.
func (s *Speed) At() game.RoomTime { return s.at }

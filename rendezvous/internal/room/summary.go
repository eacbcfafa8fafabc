package room

import (
	"math"

	"github.com/throngnet/throng/internal/curve"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/tiers"
)

// Summary is a player as its far viewers are told of it, encoded once for them all.
// It fills one cache line, and spares nearly every record a look at the Player.
// Other packages only read it.
type Summary struct {
	State    wire.Compact
	ID       game.ID
	Token    keys.PlayerToken
	Revision Revision
	Error    Odometer
	Samples  uint8 // counts its states

	// These, with ID and Token, are filled in by [Room.Summary] after a revision.
	current     bool
	Plain       bool // it has no team and no fields, and is not private
	scope       scope
	LinkVersion uint8
	Candidates  [wire.ShortCandidatesSize]byte
}

// scope says for which viewers a summary's candidates are all that they would be given.
type scope uint8

const (
	forNobody    scope = iota
	forStrangers       // those at another public address
	forAnyone
)

// Summaries returns every summary by handle, with only its state and counts sure to
// be current.
func (r *Room) Summaries() []Summary { return r.summaries }

// Summary returns a player's summary, brought up to date.
func (r *Room) Summary(h interest.Handle) *Summary {
	s := &r.summaries[h]
	if !s.current {
		s.describe(r.players[h])
	}
	return s
}

func (s *Summary) describe(p *Player) {
	d := &p.desc
	s.current, s.ID, s.Token, s.LinkVersion = true, p.id, d.Token, d.LinkVersion
	s.Plain, s.scope = d.Team == 0 && !p.hadFields && !d.Private, forNobody
	if short, whole, ok := d.Candidates.Short(); ok {
		if s.Candidates, s.scope = short, forStrangers; whole {
			s.scope = forAnyone
		}
	}
}

func (s *Summary) moved(was, is *wire.Sample) {
	s.Samples++
	s.State = wire.CompactOf(is)
	s.Error += predictionError(was, is)
}

// Serves reports whether the summary's candidates are the ones to offer a viewer.
func (s *Summary) Serves(viewer *Summary) bool {
	return s.scope == forAnyone || s.scope == forStrangers && viewer.scope != forNobody && [4]byte(s.Candidates[1:]) != [4]byte(viewer.Candidates[1:])
}

// Odometer accumulates a player's prediction errors, in centimetres, and wraps. The
// difference of two readings estimates the error on a viewer's screen, and costs
// each known player two bytes rather than a whole state.
type Odometer uint16

const (
	// maxError, a second, keeps the odometer from wrapping between two updates of
	// the slowest tier.
	maxError = 7000
	// changeError stands for a change of flags or extra bytes, or a radian of turn.
	changeError = 40
)

// predictionError estimates how far a state is from what the one before predicted.
func predictionError(was, is *wire.Sample) Odometer {
	gap := min(max(is.Stamp.Sub(was.Stamp), 0), tiers.Distant.Period())
	if was.Teleports != is.Teleports {
		return maxError
	}
	if was.Pos == is.Pos && was.Aim == is.Aim && was.Vel == is.Vel && was.Flags == is.Flags && was.Extra == is.Extra && is.Vel == 0 {
		return 0
	}
	before, after := was.Vel.Vec(), is.Vel.Vec()
	predicted := was.Pos.Vec().Add(before.Scale(gap.Seconds() * float64(curve.Damping(uint8(was.Hint), float32(gap.Seconds())).Level)))
	// Close reports hide a turn from the position, but not from the velocity.
	d := 100 * (is.Pos.Vec().Sub(predicted).Len() + after.Sub(before).Len()*max(1-gap.Seconds(), 0)/2)
	wasYaw, _ := was.Aim.Angles()
	yaw, _ := is.Aim.Angles()
	d += changeError * (math.Pi - math.Abs(math.Pi-math.Abs(yaw-wasYaw)))
	if was.Flags != is.Flags || was.Extra != is.Extra {
		d += changeError
	}
	return max(Odometer(min(d, maxError*min(gap.Seconds(), 1))), 1)
}

package room

import (
	"math"

	"github.com/throngnet/throng/internal/curve"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/tiers"
)

// Summary is a player as its viewers are told of it, encoded once for them all. Summaries
// lie together, three cache lines each, and spare nearly every record a look at the Player.
// Other packages only read them.
type Summary struct {
	// A scan needs only the first line, and an update the first two.
	Compact     wire.Compact
	Error       Odometer
	Samples     uint8 // counts its states
	LinkVersion uint8
	Token       keys.PlayerToken
	Sample      wire.Sample

	// Description has the fields that anyone may see, and the low bits of their version.
	wire.Description
	Heavy      bool // some of its fields are
	Candidates punch.CandidateSet
}

// Summaries returns every summary by handle.
func (r *Room) Summaries() []Summary { return r.summaries }

// summarise follows any change to a player but one of its state.
func (r *Room) summarise(p *Player) {
	s, d := &r.summaries[p.handle], &p.desc
	s.Token, s.LinkVersion, s.Candidates = d.Token, d.LinkVersion, d.Candidates
	s.Version, s.Heavy = uint32(p.fields.Version()), p.fields.HeavySize(fields.Team) > 0
	r.describe(&s.Description, p, fields.All)
	if r.teamFields && d.Team != 0 {
		r.describe(&p.forTeam, p, fields.Team)
	}
}

func (r *Room) describe(d *wire.Description, p *Player, audience fields.Audience) {
	encoded := r.scratch.fields[:0]
	if p.fields.Len() > 0 {
		encoded = p.fields.AppendAll(encoded, audience)
	}
	r.scratch.fields = encoded
	d.Encode(p.id, p.desc.Private, p.desc.Team, encoded)
}

// Description returns a player's encoded description for an audience.
func (r *Room) Description(h interest.Handle, audience fields.Audience) *wire.Description {
	if audience == fields.Team && r.teamFields {
		return &r.players[h].forTeam
	}
	return &r.summaries[h].Description
}

// Audience says which of the player's fields a viewer may see.
func (s *Summary) Audience(viewer *Summary) fields.Audience {
	if s.Team != 0 && s.Team == viewer.Team {
		return fields.Team
	}
	return fields.All
}

func (s *Summary) moved(to *wire.Sample) {
	s.Samples++
	s.Error += predictionError(&s.Sample, to)
	s.Sample, s.Compact = *to, wire.CompactOf(to)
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

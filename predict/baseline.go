package predict

import (
	"math"
	"time"
)

// Baseline is a compact record of a state that was sent. A sender keeps one for
// each viewer, so that it can repeat that viewer's prediction and learn how
// wrong it has become. A tiers.Scheduler does this by itself.
type Baseline struct {
	pos        Vec3
	at         time.Duration
	vel        vec
	yaw, pitch float32
	hint       Hint
	flags      uint8
	extraSum   uint16 // a checksum that detects most changes of the extra bytes
}

// NewBaseline records a state that was true at the given time.
func NewBaseline(at time.Duration, s *State, hint Hint) Baseline {
	sum := uint16(len(s.Extra.Bytes()))
	for _, b := range s.Extra.Bytes() {
		sum = sum*257 + uint16(b)
	}
	return Baseline{
		pos: s.Pos, at: at, vel: narrow(s.Vel),
		yaw: float32(wrap(s.Yaw)), pitch: float32(wrap(s.Pitch)),
		hint: hint % Hints, flags: s.Flags, extraSum: sum,
	}
}

// Position returns the position that b records.
func (b *Baseline) Position() Vec3 { return b.pos }

// Extrapolate returns b with its position predicted for a later time, to be
// given to [Model.PredictionError] as the truth at that time.
func (m *Model) Extrapolate(b Baseline, at time.Duration) Baseline {
	b.pos, b.at = m.position(&b, at), at
	return b
}

// PredictionError returns the error, in metres, of a viewer who predicts a player from
// sent, at the time of truth. A difference in yaw or pitch counts by how far it moves a
// hand or a gun, and a change of the flags or the extra bytes counts as half a metre.
func (m *Model) PredictionError(sent, truth *Baseline) float32 {
	const arm, step = 0.3, 0.5
	d := narrow(m.position(sent, truth.at).Sub(truth.pos))
	yaw, pitch := sent.yaw-truth.yaw, sent.pitch-truth.pitch
	yaw = max(yaw, -yaw)
	yaw = min(yaw, 2*math.Pi-yaw)
	squared := d.dot(d) + arm*arm*(yaw*yaw+pitch*pitch)
	if sent.flags != truth.flags || sent.extraSum != truth.extraSum {
		squared += step * step
	}
	return sqrt(squared)
}

package entity

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	perMetre  = 64                      // steps of position, and of velocity
	perRadian = (1 << 16) / 2 / math.Pi // steps of an angle
	maxPos    = predict.MaxCoordinate * perMetre
	maxVel    = predict.MaxSpeed * perMetre
	// maxMillis keeps a stamp within what a RoomTime holds.
	maxMillis = math.MaxInt64 / int64(time.Millisecond)
)

// pose is a state as the wire holds it. Changes are judged on poses, so that
// what no viewer could see is not sent.
type pose struct {
	pos, vel   [3]int32
	yaw, pitch int16
	flags      uint8
	teleports  uint8
	extra      predict.Extra
	millis     int64 // room time of the sample
}

func quantise(s *predict.State, at game.RoomTime, teleports uint8) pose {
	return pose{
		pos: steps(s.Pos), vel: steps(s.Vel), yaw: turn(s.Yaw), pitch: turn(s.Pitch),
		flags: s.Flags, teleports: teleports, extra: s.Extra,
		millis: max(int64(at)/int64(time.Millisecond), 0),
	}
}

func (p *pose) state() predict.State {
	return predict.State{
		Pos: metres(p.pos), Vel: metres(p.vel),
		Yaw: float64(p.yaw) / perRadian, Pitch: float64(p.pitch) / perRadian,
		Flags: p.flags, Extra: p.extra,
	}
}

func (p *pose) stamp() game.RoomTime { return game.RoomTime(p.millis * int64(time.Millisecond)) }

func (p *pose) moving() bool { return p.vel != [3]int32{} }

// changes names the parts in which p differs from old.
func (p *pose) changes(old *pose) parts {
	var c parts
	// Viewers extrapolate a moving entity, so the same position at a later time is a change.
	if p.pos[0] != old.pos[0] || p.pos[1] != old.pos[1] || p.moving() && p.millis != old.millis {
		c |= partXY
	}
	if p.pos[2] != old.pos[2] {
		c |= partXY | partZ
	}
	if p.vel != old.vel {
		c |= partVel
	}
	if p.yaw != old.yaw {
		c |= partYaw
	}
	if p.pitch != old.pitch {
		c |= partPitch
	}
	if p.flags != old.flags || p.teleports != old.teleports || p.extra != old.extra {
		c |= partMisc
	}
	return c
}

// maxDelta is the largest difference on any axis, in steps.
func maxDelta(a, b [3]int32) uint64 {
	var most int64
	for i := range a {
		d := int64(a[i]) - int64(b[i])
		most = max(most, d, -d)
	}
	return uint64(most)
}

func steps(v predict.Vec3) [3]int32 {
	return [3]int32{int32(math.Round(v.X * perMetre)), int32(math.Round(v.Y * perMetre)), int32(math.Round(v.Z * perMetre))}
}

func metres(v [3]int32) predict.Vec3 {
	return predict.Vec3{X: float64(v[0]) / perMetre, Y: float64(v[1]) / perMetre, Z: float64(v[2]) / perMetre}
}

func turn(radians float64) int16 { return int16(int64(math.Round(radians * perRadian))) }

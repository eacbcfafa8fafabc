package game

import (
	"math"

	"github.com/throngnet/throng/predict"
)

// ToWorld turns a state in a parent's frame, whose x is the way that the parent's
// yaw faces, into one in the world. A parent's pitch is where it looks, and tilts nothing.
func ToWorld(parent *predict.State, s predict.State) predict.State {
	s.Pos, s.Vel = parent.Pos.Add(turn(s.Pos, parent.Yaw)), parent.Vel.Add(turn(s.Vel, parent.Yaw))
	s.Yaw = math.Remainder(s.Yaw+parent.Yaw, 2*math.Pi)
	return s
}

// ToParent undoes ToWorld.
func ToParent(parent *predict.State, s predict.State) predict.State {
	s.Pos, s.Vel = turn(s.Pos.Sub(parent.Pos), -parent.Yaw), turn(s.Vel.Sub(parent.Vel), -parent.Yaw)
	s.Yaw = math.Remainder(s.Yaw-parent.Yaw, 2*math.Pi)
	return s
}

func turn(v predict.Vec3, yaw float64) predict.Vec3 {
	sin, cos := math.Sincos(yaw)
	return predict.Vec3{X: v.X*cos - v.Y*sin, Y: v.X*sin + v.Y*cos, Z: v.Z}
}

package entity

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
)

// maxCadence is the longest gap between two moves that counts towards an entity's update
// interval. A longer one is taken for a pause.
const maxCadence = 2 * time.Second

// Tick must follow each tick of the game. An entity whose next move is overdue is shown at
// rest from then on, because viewers would otherwise extrapolate it for ever. Its State
// keeps its velocity. period is the longest time between two ticks' moves.
func (w *World) Tick(now game.RoomTime, period time.Duration) {
	w.tickedAt, w.period = now, period
	w.tombstones.expire(now)
	w.moving = slices.DeleteFunc(w.moving, func(id game.ID) bool {
		e := w.Get(id)
		if e == nil {
			return true
		}
		w.restIfOverdue(e)
		e.watched = e.pose.moving()
		return !e.watched
	})
}

// watch puts e on the list that Tick checks, if it has a velocity.
func (w *World) watch(e *Entity) {
	if !e.watched && e.pose.moving() {
		e.watched, w.moving = true, append(w.moving, e.id)
	}
}

func (w *World) restIfOverdue(e *Entity) {
	if e.pose.moving() && time.Duration(w.tickedAt-e.Stamp()) > max(e.cadence, w.period)*5/2 {
		w.touch(e)
		e.halt()
	}
}

// halt takes the velocity out of what viewers are sent, as of e's version.
func (e *Entity) halt() {
	if e.pose.moving() {
		e.odometer.vel += maxDelta(e.pose.vel, [3]int32{})
		e.pose.vel = [3]int32{}
		e.changed[slices.Index(tracked[:], partVel)] = e.version
	}
}

// givenPose returns the pose as the game gave it, even if e is shown at rest.
func (e *Entity) givenPose() pose {
	p := e.pose
	p.vel = steps(e.state.Vel)
	return p
}

// noteCadence learns how often the game moves e, from the pose that comes next.
func (e *Entity) noteCadence(next *pose) {
	if gap := time.Duration(next.stamp() - e.Stamp()); gap > maxCadence {
		e.cadence = 0
	} else if gap > 0 {
		// It falls slowly, so that an entity that is moved at uneven intervals is not halted.
		e.cadence = max(gap, e.cadence*3/4)
	}
}

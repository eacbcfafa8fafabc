package room

import (
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

const (
	// A rider's reports go by its own picture of its parent, which may be seatLag old
	// and seatSlack metres off. After it dismounts, its reports may be as old again.
	seatLag   = 1500 * time.Millisecond
	seatSlack = 3
)

// ride is what the server holds a rider's movement to.
type ride struct {
	seat  wire.Seat     // the last that stood, with no parent while on foot
	since game.RoomTime // when it boarded
	walk  referee.Speed // in the parent's frame
	// The parent's speed is allowed on top of the rider's own until a time.
	carried float64
	until   game.RoomTime
}

// ParentOf returns what a player rides on, or zero.
func ParentOf(p *Player) game.ID {
	if p.ride == nil {
		return 0
	}
	if _, ok := p.room.parentAt(p.ride.seat.Parent, p.room.pace.RoomTime(), 1); !ok {
		return 0
	}
	return p.ride.seat.Parent
}

// parentAt returns where a player or an entity was at a moment. Depth counts the riders above it.
func (r *Room) parentAt(id game.ID, at game.RoomTime, depth int) (s predict.State, ok bool) {
	if q := r.byID[id]; q != nil && q.placed && !q.desc.Absent && !q.desc.Spectator && depth <= wire.MaxRideDepth {
		if s, ok = stateAt(q, at, depth); !ok || at > q.sample.Stamp.Time() && (q.ride == nil || q.ride.seat.Parent == 0) {
			// A parent may report only once a second, which is further than StateAt looks ahead.
			s = carry(q.sample.State(), at.Sub(q.sample.Stamp.Time()))
		}
		return s, true
	}
	if w := r.entities.world; w != nil && w.Get(id) != nil {
		return carry(w.Get(id).State(), at.Sub(w.Get(id).Stamp())), true
	}
	return s, false
}

// carry moves a state along its velocity, either way, by at most seatLag.
func carry(s predict.State, d time.Duration) predict.State {
	s.Pos = s.Pos.Add(s.Vel.Scale(max(-seatLag, min(d, seatLag)).Seconds()))
	return s
}

// stateAt returns where a player was at a moment: on its parent if it was riding,
// since that is where viewers drew it, and otherwise where it said.
func stateAt(p *Player, at game.RoomTime, depth int) (predict.State, bool) {
	own, known := p.movement.history.At(at)
	if newest := p.sample.Stamp.Time(); p.placed && at >= newest {
		own, known = referee.Carry(p.sample.State(), at.Sub(newest)), true
	}
	if k := p.ride; known && k != nil && at >= k.since {
		if seat, _, ok := p.room.seatAt(&k.seat, at, depth); ok {
			own.Pos, own.Vel = seat.Pos, seat.Vel
		}
	}
	return own, known
}

// seatAt returns a seat's state in the world, and its parent's speed.
func (r *Room) seatAt(seat *wire.Seat, at game.RoomTime, depth int) (s predict.State, speed float64, ok bool) {
	parent, ok := r.parentAt(seat.Parent, at, depth+1)
	return game.ToWorld(&parent, carry(seat.Offset.State(), at.Sub(seat.Offset.Stamp.Time()))), parent.Vel.Len(), ok
}

// seatChanged follows any change to a player's fields. It takes back a seat that a
// local player may not have.
func (r *Room) seatChanged(p *Player) {
	seat, seated := wire.SeatOf(&p.fields)
	if p.ride == nil && !seated || p.ride != nil && p.ride.seat == seat {
		return
	}
	if p.ride == nil {
		p.ride = new(ride)
	}
	k, now := p.ride, r.pace.RoomTime()
	k.inSeat(r, now, p.sample.Pos.Vec())
	if seat.Parent != k.seat.Parent {
		k.since, k.walk = now, referee.Speed{}
		flushSoon(p) // Its reports wait for the answer.
	}
	if seated && p.local && !r.maySit(p, &seat) {
		p.fields.Delete(fields.Seat)
		seat = wire.Seat{}
		flushSoon(p)
	}
	k.seat = seat
}

// maySit refuses cycles and, under a speed limit, seats that the player cannot have reached.
func (r *Room) maySit(p *Player, seat *wire.Seat) bool {
	parent := r.byID[seat.Parent]
	for depth := 1; parent != nil; depth++ {
		if parent == p || depth > wire.MaxRideDepth {
			return false
		}
		if parent.ride == nil {
			break
		}
		parent = r.byID[parent.ride.seat.Parent]
	}
	k, limit, now := p.ride, p.movement.limit, r.pace.RoomTime()
	if limit == 0 || !p.placed {
		return true // After a restart, its parent may not have returned yet.
	}
	offset := seat.Offset
	offset.Stamp = min(offset.Stamp, r.pace.Stamp())
	at, speed, ok := r.seatAt(seat, now, 0)
	reached := seat.Parent == k.seat.Parent || at.Pos.Sub(p.likelyPos()).Len() <= seatSlack+(limit+speed)*seatLag.Seconds()
	return ok && reached && offset.Pos.Vec().Len() <= r.cfg.MaxSize && offset.Vel.Vec().Len() <= 1.1*limit && k.walk.Allow(limit, &offset)
}

// inSeat reports whether a position is where the rider's seat was at a moment, and
// allows for the parent's speed from then on.
func (k *ride) inSeat(r *Room, at game.RoomTime, pos predict.Vec3) bool {
	seat, speed, ok := r.seatAt(&k.seat, at, 0)
	if ok {
		k.carried, k.until = speed, at.Add(2*seatLag)
	}
	return ok && seat.Pos.Sub(pos).Len() <= seatSlack+speed*seatLag.Seconds()
}

// allow holds a report to a speed limit, with what the player's parent adds to it.
func (k *ride) allow(r *Room, speed *referee.Speed, limit float64, s *wire.Sample) bool {
	switch at := s.Stamp.Time(); {
	case k == nil:
	case k.inSeat(r, at, s.Pos.Vec()):
		speed.Place(at, s.Pos.Vec())
		return true
	case at < k.until:
		limit += k.carried
	}
	return speed.Allow(limit, s)
}

package riding

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// A seat is written again when viewers would draw it this many metres off, but not
	// faster than the fastest tier. While it moves, it is also written every refreshEvery.
	maxError     = 0.04
	refreshEvery = time.Second
	// A rider who turns by more than maxTurn radians is looking about, until it has
	// kept still for stillFor.
	maxTurn  = 0.05
	stillFor = 3 * time.Second
	// excuseFor is how long viewers may take to hear of a new seat or speed limit.
	excuseFor = 2500 * time.Millisecond
	// parentJump is more metres than a parent moves unforeseen, unless it teleports.
	parentJump = 10
	// roomLimit stands for the speed limit of a player who has none of its own.
	roomLimit = -1
)

// Fields is the player's own fields.
type Fields interface {
	Own() *fields.Set
	Set(name string, value []byte) error
	// Pending reports whether the server has yet to take a write.
	Pending(name string) bool
}

// Own is the seat of the player that this peer speaks for.
type Own struct {
	riders *Riders
	fields Fields

	seat      wire.Seat     // as last written, with no parent while on foot
	seen      predict.Track // what viewers make of that
	writtenAt time.Duration
	look      predict.State // the offset when the rider last turned
	lookedAt  time.Duration
	// lost is the parent that the player has been parted from, until the game has been told.
	lost game.ID
	why  error

	world        predict.State
	worldAt      time.Duration
	boardedAt    time.Duration // zero once the server knows
	limit        float64
	excusedUntil time.Duration
	encoded      []byte
}

// NewOwn returns a player who is on foot.
func NewOwn(r *Riders, f Fields) *Own { return &Own{riders: r, fields: f, limit: roomLimit} }

// Boarding reports whether reports should wait. Until the server has the seat, it
// would take the parent's speed for the player's own.
func (o *Own) Boarding() bool { return o.boardedAt != 0 }

// Excused reports whether viewers may be judging the player's speed by what no longer holds.
func (o *Own) Excused() bool { return o.riders.cfg.Clock.Now() < o.excusedUntil }

// Ride puts the player at an offset on a parent. It returns the player's state in the
// world, and whether that is a jump. After an error the player is on foot.
func (o *Own) Ride(parent game.ID, offset *predict.State) (world predict.State, jumped bool, err error) {
	r, now := o.riders, o.riders.cfg.Clock.Now()
	on, ok := r.find(parent, now, 1)
	switch {
	case parent == o.lost && o.why != nil:
		err = o.why
	case r.rootless(parent, r.cfg.Avatar.ID()):
		err = fmt.Errorf("%w: %v rides on this player, or on %d others in a row", game.ErrInvalidArgument, parent, wire.MaxRideDepth)
	case !ok:
		err = errGone(parent)
	default:
		boarding := parent != o.seat.Parent
		if world, err = game.ToWorld(&on, *offset), o.write(parent, offset); err == nil {
			foreseen := o.world.Pos.Add(o.world.Vel.Scale((now - o.worldAt).Seconds()))
			jumped = !boarding && world.Pos.Sub(foreseen).Len() > parentJump
			o.world, o.worldAt, o.why = world, now, nil
			return world, jumped, nil
		}
	}
	o.Dismount()
	o.why = nil
	return *r.cfg.Avatar.State(), false, err
}

func errGone(parent game.ID) error {
	return fmt.Errorf("%w: %v is not in view", game.ErrNoSuchPlayer, parent)
}

// write changes the seat's field if viewers would otherwise be visibly wrong.
func (o *Own) write(parent game.ID, offset *predict.State) error {
	c, model, now := o.riders.cfg.Clock, o.riders.cfg.Model, o.riders.cfg.Clock.Now()
	boarding := parent != o.seat.Parent
	if boarding {
		o.look, o.lookedAt = *offset, now-stillFor
	} else if turned(&o.look, offset) {
		o.look, o.lookedAt = *offset, now
	}
	seat := wire.Seat{Parent: parent, Looking: now-o.lookedAt < stillFor, Offset: wire.SampleOf(offset)}
	if since := now - o.writtenAt; !boarding {
		wrong := seat.Looking != o.seat.Looking || o.seen.Position(model, now).Sub(offset.Pos).Len() > maxError
		moving := o.seat.Offset.Vel != 0 && (since >= refreshEvery || seat.Offset.Vel == 0)
		if since < tiers.Target.Period() || !wrong && !moving {
			return nil
		}
	}
	seat.Offset.Stamp = c.Stamp()
	o.encoded = seat.Append(o.encoded[:0])
	if err := o.fields.Set(fields.Seat, o.encoded); err != nil {
		return fmt.Errorf("a seat is kept among the player's fields: %w", err)
	}
	if boarding {
		o.boardedAt = now
	}
	u := seatUpdate(&seat, c)
	u.Sampled, u.Snap = max(u.Sampled, o.seen.Sampled()), true
	o.seen.Update(model, &u)
	o.seat, o.writtenAt = seat, now
	return nil
}

func turned(a, b *predict.State) bool {
	return math.Abs(math.Remainder(a.Yaw-b.Yaw, 2*math.Pi)) > maxTurn || math.Abs(a.Pitch-b.Pitch) > maxTurn || a.Flags != b.Flags || a.Extra != b.Extra
}

// Dismount puts the player on foot.
func (o *Own) Dismount() {
	if o.seat.Parent != 0 {
		o.seat, o.boardedAt = wire.Seat{}, 0
		_ = o.fields.Set(fields.Seat, nil) // If it cannot be queued now, Tick tries again.
	}
}

// Tick notices a parent that has gone, a seat that the server has refused, and a new speed limit.
func (o *Own) Tick() {
	now, own, parent := o.riders.cfg.Clock.Now(), o.fields.Own(), o.seat.Parent
	if limit := wire.SpeedLimitOf(own, roomLimit); limit != o.limit || parent != 0 {
		o.limit, o.excusedUntil = limit, now+excuseFor
	}
	if o.boardedAt != 0 && (!o.fields.Pending(fields.Seat) || now-o.boardedAt > wire.Heartbeat) {
		o.boardedAt = 0
	}
	_, seated := own.Get(fields.Seat)
	if parent == 0 {
		if seated { // It may be left from an earlier run of the game.
			_ = o.fields.Set(fields.Seat, nil)
		}
		return
	}
	if _, shown := o.riders.find(parent, now, 1); !shown {
		o.lost, o.why = parent, errGone(parent)
	} else if !seated {
		o.lost, o.why = parent, fmt.Errorf("%w: the server has refused the seat on %v", game.ErrInvalidArgument, parent)
	} else {
		return
	}
	o.Dismount()
}

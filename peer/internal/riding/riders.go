// Package riding is players who are attached to another player or to an entity.
//
// A rider goes on sending its state in the world, which is what the server, peers
// that cannot see its parent, and peers of the first release go by. It also keeps its
// seat in a reserved field. A viewer who has the parent in view draws the rider from
// that, so the two never part, and needs hardly any of the rider's packets.
package riding

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Config is what riders are drawn from.
type Config struct {
	Clock    *clock.Clock
	Table    *players.Table
	Model    *predict.Model
	Avatar   *avatar.Avatar
	View     *view.Players
	Entities *view.Entities
	// Dismounted is told where a rider was when it ceased to be drawn on its parent.
	Dismounted func(players.Index, predict.Vec3)
}

// Riders is the players in view who have a seat.
type Riders struct {
	cfg     Config
	byIndex []*rider
	all     []players.Index
}

type rider struct {
	seat wire.Seat
	// aboard says that the parent is in view, and the rider is drawn on it.
	aboard bool
	offset predict.Track
	last   predict.State // in the world, at the last tick
}

// NewRiders returns a view in which nobody rides.
func NewRiders(cfg Config) *Riders {
	r := &Riders{cfg: cfg}
	players.Attach(cfg.Table, &r.byIndex, nil)
	return r
}

// Parent returns what a player is drawn on, or zero, and whether it is looking about.
func (r *Riders) Parent(i players.Index) (parent game.ID, looking bool) {
	if k := r.byIndex[i]; k != nil && k.aboard {
		return k.seat.Parent, k.seat.Looking
	}
	return 0, false
}

// Draw gives a player in view as it should be drawn at a local time.
func (r *Riders) Draw(i players.Index, at time.Duration, out *predict.State) {
	if k := r.byIndex[i]; k != nil && k.aboard {
		r.drawAboard(i, at, out, 0)
	} else {
		r.cfg.View.At(i).Track().Draw(r.cfg.Model, at, out)
	}
}

func (r *Riders) drawAboard(i players.Index, at time.Duration, out *predict.State, depth int) {
	k := r.byIndex[i]
	parent, ok := r.find(k.seat.Parent, at, depth+1)
	if !ok { // It has gone since the last tick.
		*out = k.last
		return
	}
	k.offset.Draw(r.cfg.Model, at, out)
	if *out = game.ToWorld(&parent, *out); k.seat.Looking {
		var own predict.State
		r.cfg.View.At(i).Track().Draw(r.cfg.Model, at, &own)
		out.Yaw, out.Pitch, out.Flags, out.Extra = own.Yaw, own.Pitch, own.Flags, own.Extra
	}
}

// find returns a parent as it is drawn, which may be this peer's own player.
func (r *Riders) find(id game.ID, at time.Duration, depth int) (s predict.State, ok bool) {
	switch i, shown := r.cfg.View.Find(id); {
	case depth > wire.MaxRideDepth:
		return s, false
	case shown && r.byIndex[i] != nil && r.byIndex[i].aboard:
		r.drawAboard(i, at, &s, depth)
	case shown:
		r.cfg.View.At(i).Track().Draw(r.cfg.Model, at, &s)
	case id == r.cfg.Avatar.ID() && r.cfg.Avatar.Visible():
		// The game draws its own player where it last said, so passengers go there too.
		s = *r.cfg.Avatar.State()
	default:
		e := r.cfg.Entities.Find(id)
		if e == nil {
			return s, false
		}
		e.Track.Draw(r.cfg.Model, at, &s)
	}
	return s, true
}

// rootless reports whether the seats from a parent on lead to a player, or too far.
func (r *Riders) rootless(parent, player game.ID) bool {
	for range wire.MaxRideDepth {
		i, shown := r.cfg.View.Find(parent)
		if parent == player || !shown || r.byIndex[i] == nil {
			return parent == player
		}
		parent = r.byIndex[i].seat.Parent
	}
	return true
}

// FieldsChanged looks for a new seat among a player's fields. One who is entering
// the view starts in it, and any other moves there smoothly.
func (r *Riders) FieldsChanged(i players.Index, entering bool) {
	k := r.byIndex[i]
	seat, seated := wire.SeatOf(r.cfg.View.At(i).Fields())
	switch {
	case k == nil && !seated || k != nil && k.seat == seat:
		return
	case k == nil:
		k = new(rider)
		r.byIndex[i], r.all = k, append(r.all, i)
	case k.seat.Parent == seat.Parent && k.seat.Looking == seat.Looking && k.aboard:
		k.seat = seat
		r.moveToSeat(k, false)
		return
	case k.aboard:
		r.Draw(i, r.cfg.Clock.Now(), &k.last)
		r.dismount(i)
	}
	if k.seat = seat; seated {
		r.board(i, entering)
	} else {
		r.Forget(i)
	}
}

// Forget drops the seat of a player who has gone out of view.
func (r *Riders) Forget(i players.Index) {
	if r.byIndex[i] != nil {
		r.byIndex[i], r.all = nil, slices.DeleteFunc(r.all, func(j players.Index) bool { return j == i })
	}
}

// Tick follows parents into and out of view.
func (r *Riders) Tick() {
	now := r.cfg.Clock.Now()
	for _, i := range r.all {
		k := r.byIndex[i]
		if !k.aboard {
			r.board(i, r.cfg.View.At(i).Updates() <= 1) // It may have entered just before its parent.
		} else if _, ok := r.find(k.seat.Parent, now, 1); ok && !r.rootless(k.seat.Parent, r.cfg.Table.ID(i)) {
			r.Draw(i, now, &k.last)
		} else {
			r.dismount(i)
		}
	}
}

// board begins to draw a rider on its parent, if that is in view.
func (r *Riders) board(i players.Index, snap bool) {
	k, now := r.byIndex[i], r.cfg.Clock.Now()
	parent, ok := r.find(k.seat.Parent, now, 1)
	if !ok || r.rootless(k.seat.Parent, r.cfg.Table.ID(i)) {
		return
	}
	r.Draw(i, now, &k.last)
	restart(&k.offset, r.cfg.Model, now, game.ToParent(&parent, k.last))
	k.aboard = true
	r.moveToSeat(k, snap)
	r.cfg.Table.Touch(i)
}

// dismount has a rider's own track go on from where it was last drawn.
func (r *Riders) dismount(i players.Index) {
	k := r.byIndex[i]
	k.aboard = false
	restart(r.cfg.View.At(i).Track(), r.cfg.Model, r.cfg.Clock.Now(), k.last)
	r.cfg.Dismounted(i, k.last.Pos)
	r.cfg.Table.Touch(i)
}

func restart(t *predict.Track, m *predict.Model, now time.Duration, s predict.State) {
	t.Update(m, &predict.Update{State: s, Sampled: now, Arrived: now, Snap: true, NextWithin: time.Second})
}

func (r *Riders) moveToSeat(k *rider, snap bool) {
	now := r.cfg.Clock.Now()
	u := seatUpdate(&k.seat, r.cfg.Clock)
	// The track takes no state older than its last, so an older one is carried forward.
	if late := k.offset.Sampled() - u.Sampled; late > 0 {
		u.State.Pos, u.Sampled = u.State.Pos.Add(u.State.Vel.Scale(min(late, refreshEvery).Seconds())), u.Sampled+late
	}
	u.Arrived, u.Snap, u.Distance = now, snap, k.last.Pos.Sub(r.cfg.Avatar.Viewpoint()).Len()
	k.offset.Update(r.cfg.Model, &u)
}

// seatUpdate is a seat as a track takes it, on the rider's side and on a viewer's.
func seatUpdate(seat *wire.Seat, c *clock.Clock) predict.Update {
	sampled := min(c.Local(seat.Offset.Stamp.Time()), c.Now())
	return predict.Update{State: seat.Offset.State(), Sampled: sampled, Arrived: c.Now(), NextWithin: 2 * refreshEvery}
}

// Locate puts riders where they are drawn, for ranking.
func (r *Riders) Locate(subjects []tiers.Subject) {
	for _, i := range r.all {
		if k := r.byIndex[i]; k.aboard {
			subjects[i].Pos, subjects[i].Uncertainty = k.last.Pos, 0
		}
	}
}

// Promote gives a parent the tier of a rider who is wanted fast, since the rider's
// picture is only as good as its parent's.
func (r *Riders) Promote(subjects []tiers.Subject) {
	for _, i := range r.all {
		tier, id := subjects[i].Tier, r.cfg.Table.ID(i)
		for depth := 0; depth < wire.MaxRideDepth && tier <= tiers.Near; depth++ {
			j, shown := r.cfg.View.Find(id)
			if !shown {
				break
			}
			if s := &subjects[j]; s.Tier > tier {
				s.Tier, s.Throttled, s.Changed = tier, false, true
			}
			id, _ = r.Parent(j)
		}
	}
}

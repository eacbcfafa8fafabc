package room

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/wire"
)

// Pace is how the changes of a group of fields are held back from viewers.
type Pace struct {
	Interval time.Duration
	Radius   float64 // within which they are not, or zero
}

// Paces returns the room's paces, by number.
func (r *Room) Paces() []Pace { return r.cfg.Paces }

// Near reports whether the viewer is within a pace's radius of a player, or attends to it.
func (v *View) Near(p *Player, pace Pace) bool {
	return pace.Radius > 0 && (p.likelyPos().Sub(v.Viewpoint()).Len() <= pace.Radius || v.AttendsTo(p))
}

// setField writes a field or, for nil, deletes it.
func setField(set *fields.Set, name string, value []byte) (changed bool, err error) {
	before := set.Version()
	if value != nil {
		err = set.Put(name, value)
	} else if !set.Delete(name) {
		err = fields.CheckName(name)
	}
	return set.Version() != before, err
}

// SetField is the server's write to a field of p, or of the room if p is nil. A nil
// value deletes the field.
func (r *Room) SetField(p *Player, name string, value []byte) (changed bool, err error) {
	if changed, err = setField(r.fieldsOf(p), name, value); changed {
		r.fieldsChanged(p, name)
		r.flusher(p, name)(p)
	}
	return changed, err
}

// ApplyFields takes another node's changes to the fields of p, or of the room if p is nil.
func (r *Room) ApplyFields(p *Player, changes []byte) (err error) {
	if r.scratch.changed, err = r.fieldsOf(p).Apply(changes, r.scratch.changed[:0]); len(r.scratch.changed) > 0 {
		r.fieldsChanged(p, r.scratch.changed...)
	}
	return err
}

// Write takes a player's changes to its own fields, and reports whether all were made.
func (v *View) Write(changes []byte) (whole bool, err error) {
	p, r := v.player, v.player.room
	if r.scratch.changed, err = p.fields.ApplyOwner(changes, r.scratch.changed[:0]); len(r.scratch.changed) > 0 {
		r.fieldsChanged(p, r.scratch.changed...)
	}
	v.restoreBy = 0
	v.release(&v.held)
	return err == nil && !p.fields.Ignores(changes), err
}

// Append is Write for the changes of an Append record.
func (v *View) Append(changes []byte) (whole bool, err error) {
	var all bool
	scratch := &v.player.room.scratch
	if scratch.record, all, err = v.player.fields.ExpandWrite(scratch.record[:0], changes); err != nil {
		return false, err
	}
	whole, err = v.Write(scratch.record)
	return whole && all, err
}

func (r *Room) fieldsOf(p *Player) *fields.Set {
	if p == nil {
		return &r.fields
	}
	return &p.fields
}

// fieldsChanged has a small room told at once, and in any room those who are paying
// attention to p. The others hear at their next flush, within a second.
func (r *Room) fieldsChanged(p *Player, names ...string) {
	flush := r.flusher(p, names...)
	if r.Len() <= Small {
		for q := range r.Players() {
			flush(q)
		}
	}
	if p == nil {
		return
	}
	p.movement.limit = wire.SpeedLimitOf(&p.fields, r.cfg.SpeedLimit)
	if p.listing.fields != p.fields.ListedVersion() {
		r.relist(p)
	}
	r.seatChanged(p)
	r.revise(p, names...)
	var watching []*Player
	if v := p.view; v != nil {
		watching = v.watching[:]
		for _, id := range v.settings.Targets {
			flush(r.byID[id])
		}
	}
	for _, viewers := range [...][]*Player{p.watchers, p.targetedBy, watching} {
		for _, q := range viewers {
			flush(q)
		}
	}
}

// flusher returns how to tell a viewer of changes to some fields of p. A rule that paces a
// field says that it changes often, so those changes gather for a moment even when near.
func (r *Room) flusher(p *Player, names ...string) func(*Player) {
	if p == nil || slices.ContainsFunc(names, func(name string) bool { return r.cfg.Fields[name].Pace == 0 }) {
		return flushSoon
	}
	return flushGathered
}

// flushSoon and flushGathered skip a player who is nil or not connected here.
func flushSoon(p *Player) {
	if p != nil && p.view != nil {
		p.view.Feed.FlushSoon()
	}
}

func flushGathered(p *Player) {
	if p != nil && p.view != nil {
		p.view.Feed.FlushGathered()
	}
}

// Package roster is what a peer knows of who is in the room, in view or not.
package roster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
)

const (
	// In a room with no roster, a player who has left is remembered for goneFor,
	// so that sending to it is an error. It may since have come back unseen.
	goneFor = 20 * time.Second
	maxGone = 1024
)

// Listener hears of the players who are known to be in the room, or to have left it.
type Listener interface {
	Present(game.ID)
	Left(game.ID)
}

// View is asked about each line that comes, and reports whether that player is in view.
type View interface {
	Listed(id game.ID, present bool) (shown bool)
}

// Roster is the room's members.
type Roster struct {
	clock    *clock.Clock
	events   *events.Queue
	listener Listener
	self     game.ID

	// The members are in the order of their IDs. One marked Gone waits for its player
	// to go out of view, so that it leaves only once.
	members []wire.Member
	// closed says that the room is too large for a roster. The members are then those
	// that the game last heard of, so that it gets the difference when the room shrinks.
	closed bool
	// unlisted are those whom a whole roster left out. They stay until the connection
	// is complete, since a server that has just started may not have heard from them.
	unlisted map[game.ID]bool
	gone     map[game.ID]time.Duration // until when

	fields  map[game.ID]*fields.Set // those on the roster, of the members who have had any
	changed []string
}

// New returns an empty roster.
func New(c *clock.Clock, q *events.Queue, listener Listener, self game.ID) *Roster {
	return &Roster{
		clock: c, events: q, listener: listener, self: self,
		unlisted: map[game.ID]bool{}, gone: map[game.ID]time.Duration{}, fields: map[game.ID]*fields.Set{},
	}
}

func (t *Roster) find(id game.ID) (int, bool) {
	return slices.BinarySearchFunc(t.members, id, func(m wire.Member, id game.ID) int { return cmp.Compare(m.ID, id) })
}

// All yields the members, or nobody in a room that is too large.
func (t *Roster) All(yield func(wire.Member) bool) {
	for _, m := range t.members {
		if t.closed || !m.Gone && !yield(m) {
			return
		}
	}
}

// Open reports whether there is a roster to go by.
func (t *Roster) Open() bool { return len(t.members) > 0 && !t.closed }

// Lists reports whether the roster has a line for a player.
func (t *Roster) Lists(id game.ID) bool {
	_, listed := t.find(id)
	return listed && !t.closed
}

// Leaving reports whether a player has left, and is waiting to go out of view.
func (t *Roster) Leaving(id game.ID) bool {
	i, ok := t.find(id)
	return ok && t.members[i].Gone
}

// LeftLately reports whether a player is known to have left in the last seconds.
func (t *Roster) LeftLately(id game.ID) bool { return t.clock.Now() < t.gone[id] }

// Present notes that a player is in the room.
func (t *Roster) Present(id game.ID) {
	delete(t.gone, id)
	t.listener.Present(id)
}

// Left notes that a player is not in the room.
func (t *Roster) Left(id game.ID) {
	t.listener.Left(id)
	now := t.clock.Now()
	if len(t.gone) >= maxGone {
		maps.DeleteFunc(t.gone, func(_ game.ID, until time.Duration) bool { return until < now })
	}
	if len(t.gone) < maxGone {
		t.gone[id] = now + goneFor
	}
}

// Remove is Left, and also strikes the player off and tells the game.
func (t *Roster) Remove(id game.ID) {
	if i, ok := t.find(id); ok {
		t.members = slices.Delete(t.members, i, i+1)
		delete(t.fields, id)
	}
	t.Left(id)
	t.events.Emit(events.Left, id)
}

// Clear forgets everyone, without events.
func (t *Roster) Clear() {
	t.members = nil
	clear(t.fields)
}

// Fields returns a member's fields that are on the roster, or nil.
func (t *Roster) Fields(id game.ID) *fields.Set {
	if t.closed {
		return nil
	}
	return t.fields[id]
}

// ApplyFields takes a RosterFields record.
func (t *Roster) ApplyFields(id game.ID, encoded []byte) (err error) {
	if _, listed := t.find(id); !listed || id == t.self {
		return nil
	}
	if t.fields[id] == nil {
		t.fields[id] = new(fields.Set)
	}
	t.changed, err = t.fields[id].Apply(encoded, t.changed[:0])
	t.events.RosterFieldsChanged(id, t.changed...)
	return err
}

// Apply takes a Roster record.
func (t *Roster) Apply(r *wire.Reader, view View) {
	if r.Whole() {
		clear(t.unlisted)
		if t.closed = !r.More(); !t.closed {
			for _, m := range t.members {
				t.unlisted[m.ID] = true
			}
		}
	}
	for r.More() {
		if m := r.Member(); r.Err() == nil {
			delete(t.unlisted, m.ID)
			t.applyMember(m, view)
		}
	}
}

// Settle removes those whom a whole roster left out.
func (t *Roster) Settle(view View) {
	for _, id := range slices.Sorted(maps.Keys(t.unlisted)) {
		t.applyMember(wire.Member{ID: id, Gone: true}, view)
	}
	clear(t.unlisted)
}

func (t *Roster) applyMember(m wire.Member, view View) {
	i, listed := t.find(m.ID)
	switch shown := view.Listed(m.ID, !m.Gone); {
	case listed && (!m.Gone || shown):
		t.members[i] = m
	case listed:
		t.Remove(m.ID)
	case !m.Gone && len(t.members) < 2*wire.MaxRoster:
		t.members = slices.Insert(t.members, i, m)
		if t.Present(m.ID); m.ID != t.self {
			t.events.Emit(events.Joined, m.ID)
		}
	}
}

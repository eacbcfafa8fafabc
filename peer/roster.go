package peer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/wire"
)

// Member is a player in the room, in view or not.
type Member struct {
	ID        ID
	Team      Team
	Spectator bool
}

const (
	// In a room with no roster, a player who has left is remembered for goneFor,
	// so that sending to it is an error. It may since have come back unseen.
	goneFor = 20 * time.Second
	maxGone = 1024
)

// roster is what the peer knows of who is in the room.
type roster struct {
	// By ID. A line marked Gone
	// waits for its player to go out of view, so that it leaves only once.
	members []wire.Member
	gone    map[ID]time.Duration // until when

	// closed says that the room is too large for a roster. The members are then those
	// that the game last heard of, so that it gets the difference when the room shrinks.
	closed bool
	// unlisted are those whom a whole roster left out, on a connection that is not yet
	// complete. A server that has just started may not have heard from them.
	unlisted map[ID]bool
}

func (r *roster) find(id ID) (int, bool) {
	return slices.BinarySearchFunc(r.members, id, func(m wire.Member, id ID) int { return cmp.Compare(m.ID, id) })
}

func (r *roster) leaving(id ID) bool {
	i, ok := r.find(id)
	return ok && r.members[i].Gone
}

func (r *roster) strike(id ID) {
	if i, ok := r.find(id); ok {
		r.members = slices.Delete(r.members, i, i+1)
	}
}

// Roster appends everyone in the room to dst, this player included, in the order
// of their IDs, and returns it. It appends nothing while the room is over its
// RosterLimit, which by default is 64.
func (p *Peer) Roster(dst []Member) []Member {
	c := p.lock()
	defer p.unlock()
	for _, m := range c.talk.members {
		if !m.Gone && !c.talk.closed {
			dst = append(dst, Member{ID: m.ID, Team: m.Team, Spectator: m.Spectator})
		}
	}
	return dst
}

// Team returns the team that the server has put this player in.
func (p *Peer) Team() Team {
	c := p.lock()
	defer p.unlock()
	return c.self.team
}

func (c *core) applyRoster(r *wire.Reader) {
	t := &c.talk.roster
	var unlisted map[ID]bool
	if whole := r.Whole(); whole && !r.More() {
		t.closed, t.unlisted = true, nil
	} else if whole {
		t.closed = false
		for _, m := range t.members {
			put(&unlisted, m.ID, true)
		}
	}
	for r.More() {
		if m := r.Member(); r.Err() == nil {
			delete(unlisted, m.ID)
			delete(t.unlisted, m.ID)
			c.applyMember(m)
		}
	}
	if unlisted != nil {
		t.unlisted = unlisted
	}
	if c.uplink.conn.complete {
		c.settleRoster()
	}
}

// settleRoster removes those whom a whole roster left out.
func (c *core) settleRoster() {
	t := &c.talk.roster
	for _, id := range slices.Sorted(maps.Keys(t.unlisted)) {
		c.applyMember(wire.Member{ID: id, Gone: true})
	}
	t.unlisted = nil
}

func (c *core) applyMember(m wire.Member) {
	t := &c.talk.roster
	i, listed := t.find(m.ID)
	at, shown := c.inView(m.ID)
	if shown && !m.Gone && c.remotes[at].stray != 0 {
		c.remotes[at].stray = min(c.remotes[at].stray, c.now+strayReturn)
	}
	switch {
	case listed && (!m.Gone || shown):
		t.members[i] = m
	case listed:
		t.strike(m.ID)
		c.left(m.ID)
		c.emit(EventLeft, m.ID, "")
	case !m.Gone && len(t.members) < 2*wire.MaxRoster:
		t.members = slices.Insert(t.members, i, m)
		if c.present(m.ID); m.ID != c.id {
			c.emit(EventJoined, m.ID, "")
		}
	}
}

// present notes that a player is in the room, perhaps in a new process.
func (c *core) present(id ID) {
	delete(c.talk.gone, id)
	if d := c.talk.byPlayer[id]; d != nil {
		d.ProbeEpoch()
		c.activate(d)
	}
}

// left gives up on the messages to a player who is no longer in the room.
func (c *core) left(id ID) {
	t := &c.talk
	if d := t.byPlayer[id]; d != nil {
		d.Abort()
	}
	if len(t.gone) >= maxGone {
		maps.DeleteFunc(t.gone, func(_ ID, until time.Duration) bool { return until < c.now })
	}
	if len(t.gone) < maxGone {
		put(&t.gone, id, c.now+goneFor)
	}
}

// checkRecipient says why nothing can be sent to an ID.
func (c *core) checkRecipient(id ID) error {
	if err := c.usable(); err != nil {
		return err
	}
	t := &c.talk.roster
	_, near := c.byID[id]
	_, listed := t.find(id)
	switch {
	case id == 0 || id.IsEntity() || id == c.id:
		return fmt.Errorf("%w: %v is not another player", ErrNoSuchPlayer, id)
	case c.blocked(id):
		return fmt.Errorf("%w: %v is blocked", ErrNoSuchPlayer, id)
	case near || listed && !t.closed:
		return nil
	case len(t.members) > 0 && !t.closed && !c.heardLately(id) || c.now < t.gone[id]:
		return fmt.Errorf("%w: %v is not in the room", ErrNoSuchPlayer, id)
	}
	return nil
}

// heardLately allows an answer to a newcomer whose message has outrun the roster.
func (c *core) heardLately(id ID) bool {
	d := c.talk.byPlayer[id]
	return d != nil && c.now-d.heardAt < wire.PlayerTimeout
}

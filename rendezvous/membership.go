package rendezvous

import (
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

var (
	replaced = wire.Closed{Reason: secure.CodeReplaced, Text: "this identity has joined from somewhere else"}
	idTaken  = wire.Closed{Reason: secure.CodeIDTaken, Text: "the room holds a player with this ID and another key"}
)

// join takes in a connection whose first transport packet has come. It returns
// nil if the player is turned away after all.
func (c *core) join(a *secure.Accepted[ticket]) *session {
	hello, id := &a.Ticket.hello, a.Identity.ID()
	s := newSession(c, a)
	// Much may have changed since the hello was answered.
	if refusal := c.readmit(a); refusal != nil {
		c.stats.Refusals++
		c.part(s, wire.Closed{Reason: refusal.Code, Text: refusal.Text})
		return nil
	}
	r := c.openRoom(hello.Room)
	p, resumed := r.byID[id]
	if !resumed {
		p = r.addPlayer(id)
	}
	sameKeys := resumed && p.incarnation == hello.Incarnation
	if sameKeys && hello.Serial < p.serial {
		return nil // a slow attempt, overtaken by a later one
	}
	if old := p.session; old != nil {
		c.disconnect(old)
		if !hello.Again || !sameKeys {
			c.part(old, replaced)
		}
	}
	if resumed && p.run != hello.Run {
		c.expel(p, replaced)
	}

	p.local, p.session, s.player = true, s, p
	p.incarnation, p.serial, p.profile = hello.Incarnation, hello.Serial, hello.Profile
	p.run, p.returning, p.key = hello.Run, hello.Again, a.Identity
	c.sessions.Put(uint64(a.Session.ID()), s)
	c.stats.Joins++
	if !sameKeys {
		p.token = c.key.PlayerToken(a.Ticket.spelling, a.Identity, uint64(hello.Incarnation))
		p.private, p.linkVersion = hello.Private, min(hello.LinkVersion, wire.LinkVersion)
		p.setCard(s.card())
		p.redescribe()
	}
	p.setHidden(p.spectator, false)
	r.rosterChanged(p)
	c.admitted(s)
	c.beginFeed(s, resumed, hello.Again)
	c.beginTalk(s, hello.Again)
	c.clusterJoined(p)
	if !hello.Again && c.overloaded() {
		c.askToMove(s)
	}

	c.log.Debug("player joined", "room", r.name, "id", id, "resumed", resumed)
	if hook := c.cfg.Hooks.Resumed; hook != nil && resumed {
		hook(p)
	}
	if hook := c.cfg.Hooks.Joined; hook != nil && !resumed {
		hook(p)
	}
	c.returnMessages(p)
	return p.session // nil if a hook kicked it
}

// disconnect ends a session, and leaves its player as it is.
func (c *core) disconnect(s *session) {
	p := s.player
	c.endFeed(s)
	c.endTalk(s)
	c.released(s)
	s.control.Close()
	c.sessions.Delete(uint64(s.secure.ID()))
	p.session, s.player = nil, nil
}

// part tells a peer at once why its connection is over.
func (c *core) part(s *session, why wire.Closed) { c.farewells.sayClosed(s.secure, s.addr, why) }

// drop starts the grace of a player who has fallen silent.
func (c *core) drop(p *Player) {
	c.disconnect(p.session)
	c.stats.Timeouts++
	c.log.Debug("player dropped", "room", p.room.name, "id", p.id)
	p.setHidden(p.spectator, true)
	p.graceEnd = c.now + c.cfg.Grace
	p.room.dropped = append(p.room.dropped, droppedPlayer{p, p.graceEnd})
	if hook := c.cfg.Hooks.Dropped; hook != nil {
		hook(p)
	}
}

// remove gives up a local player for good. If its peer is still listening, it
// gets its last messages and then the word.
func (c *core) remove(p *Player, reason LeaveReason, word wire.Closed) {
	var last *farewell
	if s := p.session; s != nil {
		if reason != LeftQuit {
			last = newFarewell(c.now, s, word)
		}
		c.disconnect(s)
	}
	switch reason {
	case LeftKicked:
		if word.Reason != secure.CodeBanned {
			c.expel(p, word)
		}
		p.room.throwOut(p)
	case LeftTimedOut:
		p.room.forget(p, wire.TimedOut)
	default:
		p.room.forget(p, wire.LeftRoom)
	}
	c.clusterLeft(p, reason)
	if last == nil {
		c.closeTalk(p)
		c.left(p, reason)
		return
	}
	p.leaving = true
	c.left(p, reason)
	p.leaving = false
	c.farewells.add(last)
}

func (c *core) left(p *Player, reason LeaveReason) {
	c.log.Debug("player left", "room", p.room.name, "id", p.id, "reason", reason)
	if hook := c.cfg.Hooks.Left; hook != nil {
		hook(p, reason)
	}
}

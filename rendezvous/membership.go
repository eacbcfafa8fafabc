package rendezvous

import (
	"bytes"

	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/admission"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

// join gives an admitted connection its player. It returns nil if there is no session
// after all.
func (r *Room) join(a *secure.Accepted[admission.Ticket]) *session.Session {
	s, hello, id := r.shard, &a.Ticket.Hello, a.Identity.ID()
	if r.awaited == id {
		r.awaitedUntil = 0
	}
	p := r.Player(id)
	resumed := p != nil
	if !resumed {
		p = r.handle(r.state.Add(id))
	}
	if p.Data == nil {
		p.Data = a.Ticket.Data
	}
	old := p.state.Description()
	sameKeys := resumed && old.Incarnation == hello.Incarnation
	switch {
	case sameKeys && hello.Serial < old.Serial:
		return nil // This is a slow attempt, overtaken by a later one.
	case sameKeys && hello.Again:
		p.disconnect(nil)
	default:
		p.disconnect(&admission.Replaced)
	}
	if resumed && old.Run != hello.Run {
		p.member.Expel(admission.Replaced)
	}
	if p.lane == nil {
		p.lane = r.laneFor(p.ID())
	}
	p.lane.weight++
	p.session = session.Open(&p.lane.Lane, &session.Config{
		Secure: a.Session, Endpoint: a.Endpoint, Hello: hello, Player: p.state, Mailbox: &p.mailbox, Owner: (*playerEvents)(p),
		Resumed: resumed, NewIncarnation: !sameKeys,
		Login: room.Login{
			Key: a.Identity, Run: hello.Run, Serial: hello.Serial, Returning: hello.Again, Profile: hello.Profile,
			Incarnation: hello.Incarnation, Private: hello.Private, LinkVersion: min(hello.LinkVersion, wire.LinkVersion),
			Token: s.key.PlayerToken(a.Ticket.Spelling, a.Identity, uint64(hello.Incarnation)),
		},
	})
	s.front.Add(p.session)
	s.joins++
	p.member.Joined(hello.Again)
	if !hello.Again && s.cluster.Overloaded() {
		p.session.AskToMove()
	}
	s.cfg.Logger.Debug("player joined", "room", r.name, "id", id, "resumed", resumed)
	hook := s.cfg.Hooks.Joined
	if resumed {
		hook = s.cfg.Hooks.Resumed
	}
	if hook != nil {
		hook(p)
	}
	p.returnMessages()
	return p.session // It is nil if a hook has kicked the player.
}

// removeLocals lets go of this node's players, who will look for another.
func (r *Room) removeLocals() {
	for p := range r.Players() {
		if p.state.Local() {
			p.remove(LeftShutdown, wire.Closed{})
		}
	}
}

// disconnect ends the player's session, if it has one. Unless why is nil, the peer is
// told at once.
func (p *Player) disconnect(why *wire.Closed) {
	if s, front := p.session, p.room.shard.front; s != nil {
		p.session = nil
		p.lane.weight--
		if front.Remove(s); why != nil {
			front.Lingering.SayClosed(s.Secure(), s.Endpoint(), *why)
		}
	}
}

// remove gives up a local player for good. If its peer is still listening, it gets its
// last messages, and is then told why.
func (p *Player) remove(reason LeaveReason, why wire.Closed) {
	var remnant *session.Remnant
	if p.session != nil && reason != LeftQuit {
		remnant = p.session.Remnant(why, p.returnMessages)
	}
	p.disconnect(nil)
	switch reason {
	case LeftKicked:
		if why.Reason != secure.CodeBanned {
			p.member.Expel(why)
		}
		p.room.state.Evict(p.state)
	case LeftTimedOut:
		p.room.state.Remove(p.state, wire.TimedOut)
	default:
		p.room.state.Remove(p.state, wire.LeftRoom)
	}
	p.member.Left(reason == LeftShutdown)
	p.left(reason, remnant)
}

// left tells the game that a player has left this node. With a remnant of its session,
// the game can still send to it meanwhile.
func (p *Player) left(reason LeaveReason, remnant *session.Remnant) {
	s := p.room.shard
	if p.leaving = remnant != nil; !p.leaving {
		p.mailbox.Shut(p.returnMessages)
	}
	if p.room.replica.Shared() && s.cfg.Hooks.Unconfirmed != nil {
		p.room.departures.add(s.pace.Now, p)
	}
	s.cfg.Logger.Debug("player left", "room", p.room.name, "id", p.ID(), "reason", reason)
	if hook := s.cfg.Hooks.Left; hook != nil {
		hook(p, reason)
	}
	if p.leaving = false; remnant != nil {
		s.front.Lingering.Add(remnant)
	}
}

// returnMessages hands back the messages that were given up on, unless another node can
// send them.
func (p *Player) returnMessages() {
	for m, ok := p.mailbox.Returned(); ok; m, ok = p.mailbox.Returned() {
		if ch, data := Channel(m.Channel), bytes.Clone(m.Data); m.Sent || p.state.Gone() || !p.member.Send(ch, data) {
			p.unconfirmed(ch, data)
		}
	}
}

func (p *Player) unconfirmed(ch Channel, data []byte) {
	if hook := p.room.shard.cfg.Hooks.Unconfirmed; hook != nil {
		hook(p, ch, data)
	}
}

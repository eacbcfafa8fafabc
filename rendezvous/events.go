package rendezvous

import (
	"net/netip"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// playerEvents is the face that a Player shows to its session. It implements session.Owner.
type playerEvents Player

func (e *playerEvents) Quit() { (*Player)(e).remove(LeftQuit, wire.Closed{}) }

func (e *playerEvents) Lost() {
	p, s := (*Player)(e), e.room.shard
	p.disconnect(nil)
	s.timeouts++
	s.cfg.Logger.Debug("player dropped", "room", p.room.name, "id", p.ID())
	p.state.Drop(s.cfg.Grace)
	if hook := s.cfg.Hooks.Dropped; hook != nil {
		hook(p)
	}
}

func (e *playerEvents) MessagesArrived() {
	p, s := (*Player)(e), e.room.shard
	for p.returnMessages(); p.session != nil; {
		m, ok := p.mailbox.Next()
		if !ok {
			return
		}
		if hook := s.cfg.Hooks.Message; hook != nil {
			// A kick inside the hook would take the message's own buffer back.
			p.lane.message = append(p.lane.message[:0], m.Data...)
			hook(p, Channel(m.Channel), p.lane.message)
		}
	}
}

func (e *playerEvents) Acted(at RoomTime, data []byte) {
	if hook := e.room.shard.cfg.Hooks.Action; hook != nil {
		hook((*Player)(e), at, data)
	}
}

func (e *playerEvents) Unreliable(at RoomTime, data []byte) {
	if hook := e.room.shard.cfg.Hooks.Unreliable; hook != nil {
		hook((*Player)(e), at, data)
	}
}

func (e *playerEvents) Roam(from, to netip.AddrPort) bool { return e.room.shard.policy.Roam(from, to) }

// roomEvents is the face that a Room shows to its state and its replica. It implements
// room.Owner and cluster.Game.
type roomEvents Room

func (e *roomEvents) handle(p *room.Player) *Player { return (*Room)(e).handle(p) }

func (e *roomEvents) Wake() {
	e.shard.lanes.whenTogether(e.lane, func() { e.shard.roomTimers.wake((*Room)(e)) })
}

func (e *roomEvents) Added(p *room.Player) {
	if e.sight != nil {
		e.sight.add(e.handle(p))
	}
}

func (e *roomEvents) Misbehaved(p *room.Player, limit string) {
	e.shard.complaints = append(e.shard.complaints, complaint{e.handle(p), limit})
}

func (e *roomEvents) Disconnect(p *room.Player, why *wire.Closed) { e.handle(p).disconnect(why) }

func (e *roomEvents) Departed(state *room.Player) {
	p := e.handle(state)
	p.left(LeftMoved, nil)
	p.Data = nil // It would be stale if the player came back.
}

func (e *roomEvents) Kick(p *room.Player, reason string) { e.handle(p).Kick(reason) }

func (e *roomEvents) Deliver(to *room.Player, ch Channel, data []byte) {
	if p := e.handle(to); p.Send(ch, data) != nil {
		p.unconfirmed(ch, data)
	}
}

func (e *roomEvents) Undelivered(to ID, ch Channel, data []byte) {
	if p := e.departures.find(to); p != nil {
		p.unconfirmed(ch, data)
	}
}

func (e *roomEvents) Forwarded(from *room.Player, ch Channel, data []byte) {
	if hook := e.shard.cfg.Hooks.Message; hook != nil {
		hook(e.handle(from), ch, data)
	}
}

func (e *roomEvents) TookOver() {
	if hook := e.shard.cfg.Cluster.TookOver; hook != nil {
		hook((*Room)(e))
	}
}

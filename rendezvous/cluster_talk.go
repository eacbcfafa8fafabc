package rendezvous

import (
	"fmt"

	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/predict"
)

func (c *core) clusterRelay(to *Player, from ID, records []byte) {
	to.tellHome(&cluster.Relay{ID: to.id, From: from, Records: records})
}

func (c *core) clusterAround(r *Room, a *around) {
	const worldWide = 4 * predict.MaxCoordinate
	r.tellShares(&cluster.Around{From: a.from, Pos: a.pos, Radius: min(a.radius, worldWide), Action: a.action}, true)
}

func (p *Player) forwardField(name string, value []byte) {
	p.tellHome(&cluster.Write{ID: p.id, Name: name, Value: value, Delete: value == nil})
}

// forwardField passes on no write from before the room was copied here, or each
// node's Opened hook would set the game back to its start.
func (r *Room) forwardField(name string, value []byte) {
	if rc := &r.cluster; rc.runner != nil && rc.whole {
		rc.runner.tell(&cluster.Write{Name: name, Value: value, Delete: value == nil})
	}
}

func writtenValue(w *cluster.Write) []byte {
	if w.Delete {
		return nil
	}
	return append([]byte{}, w.Value...)
}

func (r *Room) takeFields(s *share, f *cluster.Fields) (err error) {
	t := &r.core.talk
	if p := r.byID[f.ID]; p != nil && p.cluster.home == s {
		if t.changed, err = p.talk.fields.Apply(f.Changes, t.changed[:0]); len(t.changed) > 0 {
			p.fieldsChanged()
		}
	} else if f.ID == 0 && s == r.cluster.runner && r.cluster.following {
		if t.changed, err = r.talk.fields.Apply(f.Changes, t.changed[:0]); len(t.changed) > 0 {
			r.fieldsChanged()
		}
	}
	return err
}

// forwardMessage reports whether the player is on another node, which now has the message.
func (p *Player) forwardMessage(ch Channel, data []byte) bool {
	if p.cluster.home != nil {
		p.room.flushGame() // that node must have the entities that it may be about
	}
	return p.tellHome(&cluster.Message{ID: p.id, Channel: uint8(ch), Data: data})
}

func (p *Player) takeMessage(m *cluster.Message) {
	if err, hook := p.Send(Channel(m.Channel), m.Data), p.room.core.cfg.Hooks.Unconfirmed; err != nil && hook != nil {
		hook(p, Channel(m.Channel), m.Data)
	}
}

// Forward hands a player's message to [Hooks.Message] on the node that runs the
// room's game. A game whose messages change entities starts that hook with
//
//	if r := from.Room(); !r.RunsGame() {
//		r.Forward(from, ch, data)
//		return
//	}
//
// Messages keep their order. Those under way when a node crashes are lost.
func (r *Room) Forward(from *Player, ch Channel, data []byte) error {
	switch {
	case r.runsGame():
		return invalidf("Forward", "this node runs the game itself")
	case ch >= Channels:
		return invalidf("channel", "%d is not from 0 to %d", ch, Channels-1)
	case len(data) > MaxMessage:
		return fmt.Errorf("%w: a message of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxMessage)
	}
	from.flushNow() // a joiner's first message must not outrun it
	r.cluster.runner.tell(&cluster.Post{From: from.id, Channel: uint8(ch), Data: data})
	return nil
}

func (r *Room) takePost(m *cluster.Post) {
	if p, hook := r.byID[m.From], r.core.cfg.Hooks.Message; p != nil && hook != nil && m.Channel < Channels {
		hook(p, Channel(m.Channel), m.Data)
	}
}

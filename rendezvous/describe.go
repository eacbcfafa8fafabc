package rendezvous

import (
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// controlWindow is how many bytes of batches may be unconfirmed before more
	// are written. What waits is encoded later, and so is fresher.
	controlWindow = 20 << 10
	// A long run of changes goes in batches that span datagrams, and so get
	// parity. The first is short, since it holds the nearest players.
	keyframeChanges = 100
	firstKeyframe   = 2500
	laterKeyframes  = 8 << 10
)

func (s *session) hasRoom() bool { return s.control.Queued() < controlWindow }

// sendBatch queues records on the control stream.
func (c *core) sendBatch(s *session, records []byte, lazy bool) {
	send := s.control.Send
	if lazy {
		send = s.control.SendLazy
	}
	// The window keeps the queue far from full, so this is a bug if it fails.
	if err := send(0, records); err != nil {
		c.log.Error("a control batch was lost", "error", err)
		return
	}
	s.feed.batch++
}

// batch gathers records for one viewer, and sends them each time they fill a message.
type batch struct {
	core    *core
	session *session
	bytes   []byte
	limit   int
	frame   wire.Frame
	framed  bool
}

func (c *core) beginBatch(s *session) *batch {
	b := &c.scratch.batch
	*b = batch{core: c, session: s, bytes: b.bytes[:0], limit: reliable.MaxWhole}
	return b
}

// add appends what write gives.
func (b *batch) add(write func([]byte, *session) []byte) {
	b.bytes = write(b.bytes, b.session)
	b.spill()
}

// needFrame starts what the states in ADDs are relative to.
func (b *batch) needFrame() {
	if !b.framed {
		b.frame, b.framed = b.core.frameFor(b.session), true
		b.bytes = b.frame.Append(b.bytes)
	}
}

// usualAdd is room for one more ADD without fields.
const usualAdd = 96

func (b *batch) spill() {
	if len(b.bytes) > b.limit-usualAdd {
		b.finish()
		if b.limit == firstKeyframe {
			b.limit = laterKeyframes
		}
	}
}

func (b *batch) finish() {
	if len(b.bytes) > 0 {
		f := &b.session.feed
		b.core.sendBatch(b.session, b.bytes, !f.urgent && b.limit == reliable.MaxWhole && b.session.player.room.Len() > smallRoom)
		b.bytes, b.framed = b.bytes[:0], false
	}
}

// sendChanges tells a viewer of its backlog or of new changes, as far as the
// window allows, and keeps the rest. There are never both.
func (c *core) sendChanges(s *session, changes []pool.Change) {
	f, b := &s.feed, c.beginBatch(s)
	switch {
	case len(f.backlog) > 0:
		changes, b.limit = f.backlog, laterKeyframes
		if s.control.Queued() > controlWindow-laterKeyframes {
			return
		}
	case len(changes) >= keyframeChanges && f.jumped:
		b.limit = firstKeyframe
	}
	f.jumped = f.jumped && len(changes) == 0
	for n := len(f.set.Entries()); len(f.entries) < n; {
		f.entries = append(f.entries, entry{want: untold})
	}
	for ; len(changes) > 0 && s.hasRoom(); changes = changes[1:] {
		c.tell(s, &changes[0])
	}
	b.finish()
	if len(changes) == 0 {
		f.backlog = nil
	} else if len(f.backlog) > 0 {
		f.backlog = changes
	} else {
		f.backlog = append(f.backlog, changes...)
	}
}

func (c *core) tell(s *session, ch *pool.Change) {
	f, b := &s.feed, &c.scratch.batch
	p, slot := s.player.room.players[ch.Handle], wire.Slot(ch.Slot)
	switch {
	case ch.Is == 0:
		b.bytes = wire.AppendDelete(b.bytes, slot, p.departure)
		f.entries[slot].want = untold
		f.deleted = append(f.deleted, deletion{ch.Slot, f.batch + 1})
	case ch.Was == 0 || (ch.Was^ch.Is)&pool.Shown != 0:
		f.entries[slot].want = untold
		c.describe(s, ch.Slot, p, ch.Is)
	case ch.Is&pool.Linked != 0:
		offer := c.offer(s.player, p)
		b.bytes = wire.AppendLink(b.bytes, slot, &offer)
	default:
		b.bytes = wire.AppendUnlink(b.bytes, slot)
	}
	b.spill()
}

// describe appends an ADD.
func (c *core) describe(s *session, slot pool.Slot, p *Player, state pool.State) {
	b, e, pulse := &c.scratch.batch, &s.feed.entries[slot], p.room.pulses[p.handle]
	add := wire.Add{
		Slot: wire.Slot(slot), ID: p.id, Private: p.private,
		Shown: state&pool.Shown != 0, Linked: state&pool.Linked != 0,
	}
	want := e.want
	*e = entry{revision: pulse.revision, want: untold}
	if add.Shown {
		b.needFrame()
		add.Sample, add.Team = p.sample, p.team
		add.Fields, e.fields = c.allFields(s.player, p)
		e.sentAt, e.sample, e.drift, e.want = millisOf(c.now), pulse.sample, pulse.drift, want
		if want == untold {
			e.want = wire.DefaultWant
		}
	}
	if add.Linked {
		add.Offer = c.offer(s.player, p)
	}
	b.bytes = add.Append(b.bytes, &b.frame)
}

func (c *core) offer(viewer, p *Player) wire.Offer {
	c.scratch.card = p.card.AppendFor(c.scratch.card[:0], &viewer.card)
	return wire.Offer{Version: min(viewer.linkVersion, p.linkVersion), Key: c.pairer.Key(viewer.token, p.token), Card: c.scratch.card}
}

// revise tells a viewer what has changed about a player that it knows.
func (c *core) revise(s *session, slot pool.Slot, member pool.Entry) {
	b, e, p := &c.scratch.batch, &s.feed.entries[slot], s.player.room.players[member.Handle()]
	told := p.revision - revision(uint16(p.revision)-e.revision)
	defer b.spill()
	if int32(p.describedAt-told) > 0 {
		c.describe(s, slot, p, member.State())
		return
	}
	if int32(p.movedAt-told) > 0 && member.State()&pool.Linked != 0 {
		offer := c.offer(s.player, p)
		b.bytes = wire.AppendLink(b.bytes, wire.Slot(slot), &offer)
	}
	if member.State()&pool.Shown != 0 {
		b.bytes, e.fields = c.appendFieldChanges(b.bytes, wire.Slot(slot), s.player, p, e.fields)
	}
	e.revision = uint16(p.revision)
}

// restate follows a change in the viewer itself, which alters what it is told of
// others. It winds their entries back to before the change that matters.
func (c *core) restate(s *session) {
	f, r := &s.feed, s.player.room
	if !f.reoffer && !f.retell || len(f.backlog) > 0 {
		return
	}
	for slot, member := range f.set.Entries() {
		if member.State() == 0 {
			continue
		}
		e, p := &f.entries[slot], r.players[member.Handle()]
		switch {
		case f.retell && p.team != 0 && member.State()&pool.Shown != 0:
			e.revision = uint16(p.describedAt - 1)
		case f.reoffer && member.State()&pool.Linked != 0:
			offer := c.offer(s.player, p)
			c.scratch.batch.bytes = wire.AppendLink(c.scratch.batch.bytes, wire.Slot(slot), &offer)
			c.scratch.batch.spill()
		}
	}
	f.reoffer, f.retell = false, false
}

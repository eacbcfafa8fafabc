package rendezvous

import (
	"slices"

	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// controlWindow is how many bytes of batches may be unconfirmed before more
	// are written. What waits is encoded later, and so is fresher.
	controlWindow = 48 << 10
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
	eager   bool // its acknowledgement must not wait
	viewer  *pulse
	frame   wire.Frame
	framed  bool
}

func (c *core) beginBatch(s *session) *batch {
	b := &c.scratch.batch
	*b = batch{core: c, session: s, bytes: b.bytes[:0], limit: reliable.MaxWhole, viewer: s.player.room.pulseOf(s.player.handle)}
	return b
}

// keyframe readies b for a long run of changes. A busy server does without parity.
func (b *batch) keyframe(limit int) {
	if b.eager = true; !b.core.busy() {
		b.limit = limit
	}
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
const usualAdd = 64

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
		b.core.sendBatch(b.session, b.bytes, !f.urgent && !b.eager && (b.session.player.room.Len() > smallRoom || b.core.busy()))
		b.bytes, b.framed = b.bytes[:0], false
	}
}

// sendChanges tells a viewer of its backlog or of new changes, as far as the
// window allows, and keeps the rest. There are never both. It ends the batch.
func (c *core) sendChanges(s *session, changes []pool.Change) {
	f, b, r := &s.feed, &c.scratch.batch, s.player.room
	switch {
	case len(f.backlog) > 0:
		if s.control.Queued() > controlWindow-laterKeyframes {
			b.finish()
			return
		}
		changes = f.backlog
		b.keyframe(laterKeyframes)
	case len(changes) >= keyframeChanges && f.jumped:
		b.keyframe(firstKeyframe)
	}
	f.jumped = f.jumped && len(changes) == 0
	f.slots.fit(f.set.Entries())
	c.fetchSubjects(r, changes)
	keys := c.pairKeys(s, changes)
	for i := 0; i < len(changes); {
		if !s.hasRoom() {
			if len(f.backlog) == 0 {
				changes = slices.Clone(changes)
			}
			f.backlog = changes[i:]
			b.finish()
			return
		}
		told := b.tellPlain(changes[i:], &keys)
		if told == 0 {
			c.tell(s, &changes[i])
			told, keys = 1, keys[changes[i].Is/pool.Linked:]
		}
		i += told
		b.spill()
	}
	f.backlog = nil
	// After a restart, a set is not whole until the others have had time to return.
	if !f.complete && f.started && (!f.again || c.populated()) {
		b.bytes, f.complete = wire.AppendRecord(b.bytes, wire.TypeComplete, nil), true
	}
	b.finish()
}

func (f *feed) fieldsAt(slot pool.Slot) (v fieldsVersion) {
	if int(slot) < len(f.fields) {
		v = f.fields[slot]
	}
	return v
}

func (f *feed) setFieldsAt(slot pool.Slot, v fieldsVersion) {
	for v != 0 && int(slot) >= len(f.fields) {
		f.fields = append(f.fields, 0)
	}
	if int(slot) < len(f.fields) {
		f.fields[slot] = v
	}
}

// tell appends the record of any change.
func (c *core) tell(s *session, ch *pool.Change) {
	f, b, r := &s.feed, &c.scratch.batch, s.player.room
	slot := wire.Slot(ch.Slot)
	switch {
	case ch.Is == 0:
		why := wire.OutOfView
		if !r.world.Present(ch.Handle) {
			why = r.players[ch.Handle].departure
		}
		b.bytes = wire.AppendDelete(b.bytes, slot, why)
		f.forget(ch.Slot)
	case ch.Was == 0 || (ch.Was^ch.Is)&pool.Shown != 0:
		f.slots.wants[slot] = untold
		c.describe(s, ch.Slot, ch.Handle, ch.Is)
	case ch.Is&pool.Linked != 0:
		c.sendOffer(s, ch.Slot, ch.Handle)
	default:
		b.bytes = wire.AppendUnlink(b.bytes, slot)
	}
}

// describe appends an ADD.
func (c *core) describe(s *session, slot pool.Slot, h pool.Handle, state pool.State) {
	b, f, r := &c.scratch.batch, &s.feed, s.player.room
	shown, linked := state&pool.Shown != 0, state&pool.Linked != 0
	if shown {
		b.needFrame()
		if f.slots.noteSent(slot, millisOf(c.now), r.pulseOf(h)); f.slots.wants[slot] == untold {
			f.slots.wants[slot] = wire.DefaultWant
		}
	}
	p := r.players[h]
	add := wire.Add{Slot: wire.Slot(slot), ID: p.id, Private: p.private, Shown: shown, Linked: linked}
	if shown {
		var version fieldsVersion
		add.Sample, add.Team = p.sample, p.team
		add.Fields, version = c.allFields(s.player, p)
		f.setFieldsAt(slot, version)
	}
	if linked {
		add.Offer = c.offer(s.player, p)
	}
	b.bytes = add.Append(b.bytes, &b.frame)
}

func (c *core) offer(viewer, p *Player) wire.Offer {
	c.scratch.card = p.card.AppendFor(c.scratch.card[:0], &viewer.card)
	return wire.Offer{Version: min(viewer.linkVersion, p.linkVersion), Key: c.pairer.Key(viewer.token, p.token), Candidates: c.scratch.card}
}

func (c *core) sendOffer(s *session, slot pool.Slot, h pool.Handle) {
	b, r := &c.scratch.batch, s.player.room
	offer := c.offer(s.player, r.players[h])
	b.bytes = wire.AppendLink(b.bytes, wire.Slot(slot), &offer)
}

package feed

import (
	"slices"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// controlWindow is how many bytes of batches may be unconfirmed before more
	// are written. What waits is encoded later, and so is fresher.
	controlWindow = 48 << 10
	// A long run of changes, called a keyframe, goes in batches that span datagrams,
	// and so get parity. The first is short, since it holds the nearest players.
	keyframeChanges = 100
	firstKeyframe   = 2500
	laterKeyframes  = 8 << 10
	// usualAdd is room for one more ADD record with a name and a few small fields.
	usualAdd = 100
	// compactBeyond is the distance, in metres, from which a slow player's state can be rough.
	compactBeyond = 20
)

func windowOpen(control *reliable.Conn) bool { return control.Queued() < controlWindow }

// batch gathers control records for one viewer, and sends them each time they fill a message.
type batch struct {
	feed    *Feed
	room    *room.Room
	viewer  *room.Summary
	now     millis
	bytes   []byte
	limit   int
	eager   bool // its acknowledgement must not wait
	frame   wire.Frame
	framed  bool
	compact compactRecord

	// These are scratch memory.
	tokens []keys.PlayerToken
	keys   []keys.PairKey
	fields []byte
	lean   wire.Description
}

func (b *batch) begin(f *Feed) *batch {
	b.feed, b.room, b.bytes, b.limit, b.eager, b.framed = f, f.player.Room(), b.bytes[:0], reliable.MaxWhole, false, false
	b.viewer, b.now, b.compact.end = &b.room.Summaries()[f.player.Handle()], millisOf(f.lane.Pace.Now), 0
	return b
}

// keyframe readies b for a long run of changes. A busy room does without parity.
func (b *batch) keyframe(limit int) {
	if b.eager = true; !b.room.Pace().Busy() {
		b.limit = limit
	}
}

// needFrame writes what the states in ADD records are relative to, once in each message.
func (b *batch) needFrame() {
	if !b.framed {
		b.frame, b.framed = b.feed.frame(), true
		b.bytes = b.frame.Append(b.bytes)
	}
}

// spill sends the records if they fill a message.
func (b *batch) spill() {
	if len(b.bytes) > b.limit-usualAdd {
		b.finish()
		if b.limit == firstKeyframe {
			b.limit = laterKeyframes
		}
	}
}

func (b *batch) finish() {
	if f := b.feed; len(b.bytes) > 0 {
		f.send(b.bytes, !f.urgent && !b.eager && (b.room.Len() > room.Small || b.room.Pace().Busy()))
		b.bytes, b.framed, b.compact.end = b.bytes[:0], false, 0
	}
}

// sendChanges sends the viewer its backlog or new changes, as far as the window allows,
// and keeps the rest. There are never both. It ends the batch.
func (b *batch) sendChanges(changes []interest.Change) {
	f, k := b.feed, &b.feed.known
	defer b.finish()
	if len(k.backlog) == 0 {
		b.weighAdds(changes)
	}
	switch {
	case len(k.backlog) > 0:
		if f.conn.Control.Queued() > controlWindow-laterKeyframes {
			return
		}
		changes = k.backlog
		b.keyframe(laterKeyframes)
	case len(changes) >= keyframeChanges && f.jumped:
		b.keyframe(firstKeyframe)
	}
	f.jumped = f.jumped && len(changes) == 0
	k.fit()
	pairs := b.pairKeys(changes)
	for i, ch := range changes {
		if len(b.bytes) == 0 && !windowOpen(f.conn.Control) {
			if len(k.backlog) == 0 {
				changes = slices.Clone(changes)
			}
			k.backlog = changes[i:]
			return
		}
		b.appendChange(ch, pairs)
		pairs = pairs[ch.Is/interest.Linked:]
		b.spill()
	}
	k.backlog = nil
	// After a restart, a set is not whole until the others have had time to return.
	if !f.complete && f.started && (!f.returning || f.lane.Settled()) {
		b.bytes, f.complete = wire.AppendRecord(b.bytes, wire.TypeComplete, nil), true
	}
}

// pairKeys returns the key for each of the changes that ends in a link. Deriving them
// together is faster than one by one.
func (b *batch) pairKeys(changes []interest.Change) []keys.PairKey {
	summaries := b.room.Summaries()
	for _, ch := range changes {
		if ch.Is != 0 {
			prefetch.Value(&summaries[ch.Handle])
		}
	}
	tokens, n := slices.Grow(b.tokens[:0], len(changes))[:len(changes)], 0
	for _, ch := range changes {
		if ch.Is != 0 {
			tokens[n] = summaries[ch.Handle].Token
			summaries[ch.Handle].Prefetch()
			n += int(ch.Is / interest.Linked)
		}
	}
	b.tokens, b.keys = tokens, b.feed.lane.Pairer.Keys(b.keys[:0], b.viewer.Token, tokens[:n])
	return b.keys
}

// appendChange appends the record of a change. If that ends in a link, its key is the first of pairs.
func (b *batch) appendChange(ch interest.Change, pairs []keys.PairKey) {
	k, slot := &b.feed.known, wire.Slot(ch.Slot)
	switch {
	case ch.Is == 0:
		why := wire.OutOfView
		if !b.room.World().Present(ch.Handle) {
			why = b.room.At(ch.Handle).Departure()
		}
		b.bytes = wire.AppendDelete(b.bytes, slot, why)
		k.forget(ch.Slot)
	case ch.Was == 0 || (ch.Was^ch.Is)&interest.Shown != 0:
		k.wants[slot] = unsent
		b.appendAdd(ch, pairs, b.feed.fields.lean)
	case ch.Is&interest.Linked != 0:
		b.appendLink(ch, pairs)
	default:
		b.bytes = wire.AppendUnlink(b.bytes, slot)
	}
}

// appendAdd appends all about a player. If it is lean, heavy fields follow later.
func (b *batch) appendAdd(ch interest.Change, pairs []keys.PairKey, lean bool) {
	k, s, slot := &b.feed.known, &b.room.Summaries()[ch.Handle], wire.Slot(ch.Slot)
	shown, linked := ch.Is&interest.Shown != 0, ch.Is&interest.Linked != 0
	d := b.room.Description(ch.Handle, s.Audience(b.viewer))
	if shown {
		b.needFrame()
		if k.noteSent(ch.Slot, b.now, s); k.wants[slot] == unsent {
			k.wants[slot] = wire.DefaultWant
		}
		if b.feed.fields.toldAll(ch.Slot, fieldsVersion(s.Version)); lean && s.Heavy {
			d = b.describeLean(ch.Slot, b.room.At(ch.Handle))
		}
	}
	record, start := d.BeginAdd(b.bytes, slot, shown, linked)
	if shown {
		record = b.frame.AppendRough(record, slot, &s.Compact, &s.Sample, compactBeyond)
	}
	if linked {
		record = b.appendOffer(record, s, &pairs[0])
	}
	b.bytes = d.EndAdd(record, start, shown)
}

func (b *batch) appendLink(ch interest.Change, pairs []keys.PairKey) {
	record, start := wire.BeginLink(b.bytes, wire.Slot(ch.Slot))
	b.bytes = wire.End(b.appendOffer(record, &b.room.Summaries()[ch.Handle], &pairs[0]), start)
}

// appendOffer appends what the viewer needs to link to a player.
func (b *batch) appendOffer(record []byte, s *room.Summary, key *keys.PairKey) []byte {
	record, start := wire.BeginOffer(record, min(b.viewer.LinkVersion, s.LinkVersion), (*wire.PairKey)(key))
	return wire.End(s.Candidates.AppendFor(record, &b.viewer.Candidates), start)
}

package feed

import (
	"slices"

	"github.com/throngnet/throng/internal/fields"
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
	// usualAdd is room for one more ADD record without fields.
	usualAdd = 64
	// compactBeyond is the distance, in metres, from which a slow player's state can be rough.
	compactBeyond = 20
)

func windowOpen(control *reliable.Conn) bool { return control.Queued() < controlWindow }

// batch gathers control records for one viewer, and sends them each time they fill a message.
type batch struct {
	feed    *Feed
	room    *room.Room
	viewer  *room.Summary
	bytes   []byte
	limit   int
	eager   bool // its acknowledgement must not wait
	frame   wire.Frame
	framed  bool
	compact compactRecord

	// These are scratch memory.
	tokens             []keys.PlayerToken
	keys               []keys.PairKey
	candidates, fields []byte
}

func (b *batch) begin(f *Feed) *batch {
	b.feed, b.room, b.bytes, b.limit, b.eager, b.framed = f, f.player.Room(), b.bytes[:0], reliable.MaxWhole, false, false
	b.viewer, b.compact.end = b.room.Summary(f.player.Handle()), 0
	return b
}

// keyframe readies b for a long run of changes. A busy server does without parity.
func (b *batch) keyframe(limit int) {
	if b.eager = true; !b.feed.shared.Pace.Busy() {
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
		f.send(b.bytes, !f.urgent && !b.eager && (b.room.Len() > room.Small || f.shared.Pace.Busy()))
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
	for i := 0; i < len(changes); {
		if !windowOpen(f.conn.Control) {
			if len(k.backlog) == 0 {
				changes = slices.Clone(changes)
			}
			k.backlog = changes[i:]
			return
		}
		n := b.appendPlain(changes[i:], &pairs)
		if n == 0 {
			b.appendChange(&changes[i])
			n, pairs = 1, pairs[changes[i].Is/interest.Linked:]
		}
		i += n
		b.spill()
	}
	k.backlog = nil
	// After a restart, a set is not whole until the others have had time to return.
	if !f.complete && f.started && (!f.returning || f.shared.Settled()) {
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
			tokens[n] = b.room.Summary(ch.Handle).Token
			n += int(ch.Is / interest.Linked)
		}
	}
	b.tokens, b.keys = tokens, b.feed.shared.Pairer.Keys(b.keys[:0], b.viewer.Token, tokens[:n])
	return b.keys
}

// appendPlain is the fast path of appendChange. A dense world has four million changes
// a second, and nearly all are plain: their records have a fixed layout, and are made
// from a summary alone. It appends changes, and uses up their keys, until one is not
// plain or the batch is full. It returns how many it took.
func (b *batch) appendPlain(changes []interest.Change, pairs *[]keys.PairKey) int {
	k, world, summaries, now := &b.feed.known, b.room.World(), b.room.Summaries(), millisOf(b.feed.shared.Pace.Now)
	b.bytes = slices.Grow(b.bytes, b.limit+usualAdd)
	for i, ch := range changes {
		if len(b.bytes) > b.limit-usualAdd {
			return i
		}
		slot, s, linked := wire.Slot(ch.Slot), &summaries[ch.Handle], ch.Is&interest.Linked != 0
		switch {
		case ch.Is == 0 && world.Present(ch.Handle):
			b.bytes = wire.AppendDelete(b.bytes, slot, wire.OutOfView)
			k.forget(ch.Slot)
		case ch.Is&interest.Shown == 0, linked && !s.Serves(b.viewer):
			return i
		case ch.Was&interest.Shown == 0:
			b.needFrame()
			n := len(b.bytes)
			dst := (*[wire.ShortAddSize]byte)(b.bytes[n : n+wire.ShortAddSize])
			if !s.Plain || !b.frame.PutShortAdd(dst, slot, s.ID, &s.State, compactBeyond, linked) {
				return i
			}
			b.bytes, k.wants[slot] = b.bytes[:n+wire.ShortAddSize], wire.DefaultWant
			k.noteSent(ch.Slot, now, s)
			b.feed.fields.toldAll(ch.Slot, 0)
		case linked:
			b.bytes = wire.BeginShortLink(b.bytes, slot)
		default:
			b.bytes = wire.AppendUnlink(b.bytes, slot)
		}
		if n := len(b.bytes); linked {
			b.bytes = b.bytes[:n+wire.ShortOfferSize]
			wire.PutShortOffer((*[wire.ShortOfferSize]byte)(b.bytes[n:]), min(b.viewer.LinkVersion, s.LinkVersion), (*wire.PairKey)(&(*pairs)[0]), &s.Candidates)
			*pairs = (*pairs)[1:]
		}
	}
	return len(changes)
}

// appendChange appends the record of any change.
func (b *batch) appendChange(ch *interest.Change) {
	k, slot, p := &b.feed.known, wire.Slot(ch.Slot), b.room.At(ch.Handle)
	switch {
	case ch.Is == 0:
		why := wire.OutOfView
		if !b.room.World().Present(ch.Handle) {
			why = p.Departure()
		}
		b.bytes = wire.AppendDelete(b.bytes, slot, why)
		k.forget(ch.Slot)
	case ch.Was == 0 || (ch.Was^ch.Is)&interest.Shown != 0:
		k.wants[slot] = unsent
		b.appendAdd(ch.Slot, p, ch.Is, b.feed.fields.lean)
	case ch.Is&interest.Linked != 0:
		b.appendLink(ch.Slot, p)
	default:
		b.bytes = wire.AppendUnlink(b.bytes, slot)
	}
}

// appendAdd appends the description of a player. If it is lean, heavy fields follow later.
func (b *batch) appendAdd(slot interest.Slot, p *room.Player, state interest.State, lean bool) {
	k, d := &b.feed.known, p.Description()
	add := wire.Add{Slot: wire.Slot(slot), ID: p.ID(), Private: d.Private, Shown: state&interest.Shown != 0, Linked: state&interest.Linked != 0}
	if add.Shown {
		b.needFrame()
		if k.noteSent(slot, millisOf(b.feed.shared.Pace.Now), b.room.Summary(p.Handle())); k.wants[slot] == unsent {
			k.wants[slot] = wire.DefaultWant
		}
		add.Sample, _ = p.Sample()
		add.Team, add.Fields = d.Team, b.addedFields(slot, p, lean)
	}
	if add.Linked {
		add.Offer = b.offer(p)
	}
	b.bytes = add.Append(b.bytes, &b.frame)
}

// offer returns what the viewer needs to link to a player. It is valid until the next call.
func (b *batch) offer(p *room.Player) wire.Offer {
	viewer, d := b.feed.player.Description(), p.Description()
	b.candidates = d.Candidates.AppendFor(b.candidates[:0], &viewer.Candidates)
	return wire.Offer{Version: min(viewer.LinkVersion, d.LinkVersion), Key: b.feed.shared.Pairer.Key(viewer.Token, d.Token), Candidates: b.candidates}
}

func (b *batch) appendLink(slot interest.Slot, p *room.Player) {
	offer := b.offer(p)
	b.bytes = wire.AppendLink(b.bytes, wire.Slot(slot), &offer)
}

// audience says which of a player's fields the viewer may see.
func (b *batch) audience(p *room.Player) fields.Audience {
	if team := b.feed.player.Description().Team; team != 0 && team == p.Description().Team {
		return fields.Team
	}
	return fields.All
}

package rendezvous

import (
	"slices"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
)

// A server in a dense world tells of four million changes a second. Nearly all are
// plain: their records have a fixed layout, and are made from a pulse alone.

// pairKeys returns the key for each of the changes that ends in a link.
func (c *core) pairKeys(s *session, changes []pool.Change) []keys.PairKey {
	tokens, n := slices.Grow(c.scratch.tokens[:0], len(changes))[:len(changes)], 0
	for _, ch := range changes {
		if ch.Is != 0 {
			tokens[n] = s.player.room.pulseOf(ch.Handle).token
			n += int(ch.Is / pool.Linked)
		}
	}
	c.scratch.tokens, c.scratch.keys = tokens, c.pairer.Keys(c.scratch.keys[:0], s.player.token, tokens[:n])
	return c.scratch.keys
}

// tellPlain appends changes, and uses up their keys, until one is not plain or the
// batch is full. It returns how many it took.
func (b *batch) tellPlain(changes []pool.Change, pairs *[]keys.PairKey) (told int) {
	f, r, now := &b.session.feed, b.session.player.room, millisOf(b.core.now)
	b.bytes = slices.Grow(b.bytes, b.limit+usualAdd)
	for i, ch := range changes {
		if len(b.bytes) > b.limit-usualAdd {
			return i
		}
		slot, u := wire.Slot(ch.Slot), &r.pulses[ch.Handle]
		switch {
		case ch.Is == 0 && r.world.Present(ch.Handle):
			b.bytes = wire.AppendDelete(b.bytes, slot, wire.OutOfView)
			f.forget(ch.Slot)
			continue
		case ch.Is&pool.Shown == 0, ch.Is&pool.Linked != 0 && !u.serves(b.viewer):
			return i
		case ch.Was&pool.Shown == 0:
			b.needFrame()
			n := len(b.bytes)
			dst := (*[wire.ShortAddSize]byte)(b.bytes[n : n+wire.ShortAddSize])
			if !u.plain || !b.frame.PutShortAdd(dst, slot, u.id, &u.brief, briefBeyond, ch.Is&pool.Linked != 0) {
				return i
			}
			b.bytes, f.slots.wants[slot] = b.bytes[:n+wire.ShortAddSize], wire.DefaultWant
			f.slots.noteSent(ch.Slot, now, u)
			f.setFieldsAt(ch.Slot, 0)
		case ch.Is&pool.Linked != 0:
			b.bytes = wire.BeginShortLink(b.bytes, slot)
		default:
			b.bytes = wire.AppendUnlink(b.bytes, slot)
		}
		if n := len(b.bytes); ch.Is&pool.Linked != 0 {
			b.bytes = b.bytes[:n+wire.ShortOfferSize]
			wire.PutShortOffer((*[wire.ShortOfferSize]byte)(b.bytes[n:]), min(b.viewer.linkVersion, u.linkVersion), (*wire.PairKey)(&(*pairs)[0]), &u.card)
			*pairs = (*pairs)[1:]
		}
	}
	return len(changes)
}

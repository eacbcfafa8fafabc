// Package feed is a peer's copy of the set of players that the server has told it
// of: which slot each has, and how often the peer asks to be fed it.
package feed

import (
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/tiers"
)

const noSlot wire.Slot = wire.Slots

// Set is the known set of the present connection.
type Set struct {
	table   *players.Table
	members []member
	connection
}

// connection is what starts afresh with each connection.
type connection struct {
	occupants [wire.Slots]int16 // an index plus one, or zero
	count     int
	batch     wire.BatchNumber // the last that was applied
	aging     wire.Slot        // the next to check for an age that batch numbers cannot hold
	complete  bool

	asks    []players.Index // those whose want the server may not know
	deleted bool            // the server is waiting to hear that a slot is free
	watched []wire.Slot
}

type member struct {
	slot  wire.Slot
	added wire.BatchNumber // the batch that put it in the slot
	want  wire.Want
	told  wire.Want // what the server believes that to be
}

// New returns an empty set.
func New(table *players.Table) *Set {
	s := &Set{table: table}
	players.Attach(table, &s.members, member{slot: noSlot})
	return s
}

// Reset begins a new connection, which has yet to confirm any player.
func (s *Set) Reset() {
	for i := range s.table.All {
		s.Vacate(i)
	}
	s.connection = connection{}
}

// Len is the number of slots that are taken.
func (s *Set) Len() int { return s.count }

// Has reports whether a player has a slot, and so can be fed.
func (s *Set) Has(i players.Index) bool { return s.members[i].slot != noSlot }

// At returns the player in a slot.
func (s *Set) At(slot wire.Slot) (players.Index, bool) {
	i := players.Index(s.occupants[slot]) - 1
	return i, i != players.None
}

// Since is At for an update that was sent after a batch. Updates travel outside the
// batches' order, so one that is older than its slot's Add is about the last occupant.
func (s *Set) Since(slot wire.Slot, batch wire.BatchNumber) (players.Index, bool) {
	i, ok := s.At(slot)
	return i, ok && !batch.Before(s.members[i].added)
}

// NextBatch counts a control batch, before its records are applied.
func (s *Set) NextBatch() {
	s.batch++
	s.aging = (s.aging + 1) % wire.Slots
	if i, ok := s.At(s.aging); ok && s.members[i].added.Before(s.batch-4*wire.Slots) {
		s.members[i].added = s.batch - 4*wire.Slots
	}
}

// Place puts a player in a slot, and reports whether it has had that slot only since this batch.
func (s *Set) Place(i players.Index, slot wire.Slot) (fresh bool) {
	m := &s.members[i]
	if m.slot != slot {
		s.Vacate(i)
		*m = member{slot: slot, added: s.batch, want: wire.DefaultWant, told: wire.DefaultWant}
		s.occupants[slot] = int16(i + 1)
		s.count++
	}
	return m.added == s.batch
}

// Vacate parts a player from its slot, if it has one.
func (s *Set) Vacate(i players.Index) {
	if m := &s.members[i]; m.slot != noSlot {
		s.occupants[m.slot], m.slot = 0, noSlot
		s.count--
		s.table.Touch(i)
	}
}

// Deleted notes a Delete record, which the server needs acknowledged before it
// uses the slot again.
func (s *Set) Deleted() { s.deleted = true }

// SetComplete notes that the server has described everyone.
func (s *Set) SetComplete() { s.complete = true }

// Complete reports whether it has.
func (s *Set) Complete() bool { return s.complete }

// Want is what we ask of the feed for a player.
func (s *Set) Want(i players.Index) wire.Want { return s.members[i].want }

// SetWant changes that, and reports whether the server should hear at once. Asking
// for less can wait for the next report, and so can a slow tier, unless the player
// was direct until now or the caller is eager.
func (s *Set) SetWant(i players.Index, want wire.Want, fed, eager bool) (urgent bool) {
	m := &s.members[i]
	was := m.want
	if m.want = want; m.slot == noSlot || want == m.told || want == was {
		return false
	}
	if was == m.told && len(s.asks) < 4*players.Max {
		s.asks = append(s.asks, i)
	}
	return want < m.told && (want <= wire.Fed(tiers.Near) || fed && (m.told == wire.Direct || eager))
}

// AppendAsks appends the wants that have changed, of the players who are shown.
func (s *Set) AppendAsks(b []byte, shown func(players.Index) bool) []byte {
	if len(s.asks) == 0 && !s.deleted {
		return b
	}
	b, start := wire.BeginAsks(b, s.batch)
	for _, i := range s.asks {
		if m := &s.members[i]; m.slot != noSlot && m.want != m.told && shown(i) {
			b, m.told = wire.AppendAsk(b, m.slot, m.want), m.want
		}
	}
	s.asks, s.deleted = s.asks[:0], false
	return wire.End(b, start)
}

// Watch replaces the players whose field changes we want at once: the first few of
// the candidates that match.
func (s *Set) Watch(candidates []players.Index, match func(players.Index) bool) {
	s.watched = s.watched[:0]
	for _, i := range candidates {
		if len(s.watched) < wire.MaxWatch && s.Has(i) && match(i) {
			s.watched = append(s.watched, s.members[i].slot)
		}
	}
}

// AppendWatch appends the record that names them.
func (s *Set) AppendWatch(b []byte) []byte { return wire.AppendWatch(b, s.watched) }

package feed

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// When the heavy fields of the players around a new viewpoint are more than this many
	// bytes, they follow the ADD records. It is two thirds of a second of the default feed.
	maxHeavyInAdds = 32 << 10
	// reviewEvery is how often changes that are held back are looked at again, in case
	// the viewer has come near.
	reviewEvery = 500 * time.Millisecond
)

// fieldsVersion is the low bits of a fields.Version.
type fieldsVersion uint32

// paceSet has a bit for each fields.Pace.
type paceSet uint8

// knownFields is what a viewer has been told of other players' fields.
type knownFields struct {
	// told has a version for each slot and pace, as far as the last slot that has any.
	told  []fieldsVersion
	paces int

	compact bool // the peer reads handles and appends
	handles fields.Handles

	lean  bool            // the ADD records of this run of changes leave out heavy fields
	heavy []interest.Slot // those that did, nearest first

	// In this pass the open paces' changes go to everyone. Some of the held paces' are
	// waiting, and if reviewing is set the pass looks at those again.
	open, held paceSet
	reviewing  bool
	reviewAt   time.Duration
	opensAt    []time.Duration // by pace
}

func newKnownFields(paces []room.Pace, compact bool) knownFields {
	k := knownFields{paces: max(len(paces), 1), compact: compact}
	if k.paces > 1 {
		k.opensAt = make([]time.Duration, k.paces)
	}
	return k
}

// at returns a slot's versions, by pace.
func (k *knownFields) at(slot interest.Slot) []fieldsVersion {
	end := (int(slot) + 1) * k.paces
	if end > cap(k.told) { // Doubling would waste a third of it.
		k.told = regrown(k.told, end+min(end, 64*k.paces))
	}
	k.told = k.told[:max(len(k.told), end)]
	return k.told[end-k.paces : end]
}

func (k *knownFields) prefetch(slot interest.Slot) {
	if i := int(slot) * k.paces; i < len(k.told) {
		prefetch.Value(&k.told[i])
	}
}

// toldAll notes that the viewer has all of a slot's fields as of a version.
func (k *knownFields) toldAll(slot interest.Slot, v fieldsVersion) {
	if v != 0 || int(slot)*k.paces < len(k.told) {
		told := k.at(slot)
		for pace := range told {
			told[pace] = v
		}
	}
}

// beginPass opens the paces whose interval is over, and reports whether the pass must
// look at the changes that were held back.
func (k *knownFields) beginPass(now time.Duration) bool {
	k.open = 1
	for pace, at := range k.opensAt {
		if now >= at {
			k.open |= 1 << pace
		}
	}
	if k.reviewing = k.held&k.open != 0 || k.held != 0 && now >= k.reviewAt; k.reviewing {
		k.held, k.reviewAt = 0, now+reviewEvery
	}
	return k.reviewing
}

// reviews reports whether this pass must look at a slot whose player has not changed.
func (k *knownFields) reviews(slot interest.Slot) bool {
	if !k.reviewing {
		return false
	}
	told := k.at(slot)
	return slices.Min(told) != slices.Max(told)
}

// weighAdds decides whether a new run of changes is lean. A viewer who may still be
// showing these players from its last connection would see their heavy fields vanish.
func (b *batch) weighAdds(changes []interest.Change) {
	f, size := b.feed, 0
	if f.jumped && f.fields.compact && (f.complete || !f.returning) {
		for _, ch := range changes {
			if ch.Is&^ch.Was&interest.Shown != 0 && b.room.Summaries()[ch.Handle].Heavy {
				p := b.room.At(ch.Handle)
				size += p.Fields().HeavySize(b.audience(p))
			}
		}
	}
	f.fields.lean = size > maxHeavyInAdds
}

// describeLean returns a player's description without its heavy fields, and has those follow.
// It is valid until the next call.
func (b *batch) describeLean(slot interest.Slot, p *room.Player) *wire.Description {
	k, d := &b.feed.fields, p.Description()
	if !slices.Contains(k.heavy, slot) {
		k.heavy = append(k.heavy, slot)
	}
	b.fields = p.Fields().AppendLight(b.fields[:0], b.audience(p))
	b.lean.Encode(p.ID(), d.Private, d.Team, b.fields)
	return &b.lean
}

// audience says which of a player's fields the viewer may see.
func (b *batch) audience(p *room.Player) fields.Audience {
	if b.viewer.Team == 0 {
		return fields.All
	}
	return b.room.Summaries()[p.Handle()].Audience(b.viewer)
}

// appendHeavy appends the heavy fields of the next player whose ADD left them out,
// and reports whether there was one.
func (b *batch) appendHeavy() bool {
	k := &b.feed.fields
	if len(k.heavy) == 0 {
		return false
	}
	slot, members := k.heavy[0], b.feed.known.set.Entries()
	if int(slot) < len(members) && members[slot].State()&interest.Shown != 0 && b.room.World().Present(members[slot].Handle()) {
		b.appendFields(slot, b.room.At(members[slot].Handle()), true)
	}
	if k.heavy = k.heavy[1:]; len(k.heavy) == 0 {
		k.heavy = nil
	}
	return true
}

// appendFields appends the changes to a shown player's fields that are due and, if
// heavy is set, all the others and its heavy fields.
func (b *batch) appendFields(slot interest.Slot, p *room.Player, heavy bool) {
	k, set := &b.feed.fields, p.Fields()
	if set.Version() == 0 {
		return
	}
	d := fields.Delta{Viewer: b.audience(p), Heavy: heavy, Appends: k.compact && !slices.Contains(k.heavy, slot)}
	version, told := set.Version(), k.at(slot)
	for i := range told {
		pace, since := fields.Pace(i), version-fields.Version(fieldsVersion(version)-told[i])
		switch {
		case set.Forgot(since, d.Viewer):
			record, start := wire.BeginFields(b.bytes, wire.Slot(slot))
			b.bytes = wire.End(set.AppendAll(record, d.Viewer), start)
			k.toldAll(slot, fieldsVersion(version))
			return
		case pace != 0 && !heavy && set.ChangedAt(pace, since, d.Viewer) && !b.admits(pace, p):
			d.Since[pace] = version
		default:
			d.Since[pace], told[pace] = since, fieldsVersion(version)
		}
	}
	if k.compact {
		for c := range set.Changes(&d) {
			b.appendCompact(slot, &c)
		}
		return
	}
	before := len(b.bytes)
	record, start := wire.BeginFields(b.bytes, wire.Slot(slot))
	empty := len(record)
	for c := range set.Changes(&d) {
		record = c.Append(record)
	}
	if b.bytes = record[:before]; len(record) > empty {
		b.bytes = wire.End(record, start)
	}
}

// appendLatest is appendFields for a viewer who lacks at most the change that l has kept. It
// reports false, and does nothing, for any other.
func (b *batch) appendLatest(slot interest.Slot, l *room.Latest) bool {
	k := &b.feed.fields
	switch told := k.at(slot); {
	case !k.compact || slices.Min(told) != slices.Max(told):
		return false
	case told[0] == fieldsVersion(l.From):
		c, _ := l.Change()
		b.appendCompact(slot, &c)
		k.toldAll(slot, fieldsVersion(l.To))
		return true
	default:
		return told[0] == fieldsVersion(l.To)
	}
}

// admits reports whether a player's changes at a pace may go now, and otherwise
// notes that they are held back.
func (b *batch) admits(pace fields.Pace, p *room.Player) bool {
	k, rule := &b.feed.fields, b.room.Paces()[pace]
	switch {
	case b.feed.view.Near(p, rule):
	case k.open&(1<<pace) != 0:
		k.opensAt[pace] = b.feed.lane.Pace.Now + rule.Interval
	default:
		k.held |= 1 << pace
		return false
	}
	return true
}

// compactRecord is the FieldChanges record that was last written to a batch.
type compactRecord struct {
	body       []byte
	start, end int // in the batch; end is zero if there is none
	owner      int // the last slot in it
}

// appendCompact adds a change to the FieldChanges record that ends the batch, or to a new one.
func (b *batch) appendCompact(slot interest.Slot, c *fields.Change) {
	r := &b.compact
	if r.end == 0 || r.end != len(b.bytes) || int(slot) < r.owner {
		*r = compactRecord{body: r.body[:0], start: len(b.bytes), owner: -1}
	}
	r.body, r.owner = b.feed.fields.handles.Append(r.body, int(slot)-r.owner, c), int(slot)
	b.bytes = wire.AppendRecord(b.bytes[:r.start], wire.TypeFieldChanges, r.body)
	r.end = len(b.bytes)
}

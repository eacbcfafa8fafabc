package admission

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

const (
	// A peer that missed its last packet connects again by itself. It is refused
	// with the same words for this long.
	expelLife   = 10 * time.Minute
	maxExpelled = 1 << 16
)

// Bans is the identities that may not join, and the peers that may not connect again
// by themselves. Every node of a cluster has a copy.
type Bans struct {
	// byID keeps lifted bans too, so that a node that missed the lifting cannot bring one back.
	byID     map[game.ID]mesh.Ban
	expelled map[run]*secure.Refusal
	expiry   []expiringRun // oldest first
}

// run is one Join of one identity.
type run struct {
	id  game.ID
	run wire.Run
}

type expiringRun struct {
	run
	until time.Duration
}

// Decide returns the record of a decision made on this node. It is newer than any known.
func (b *Bans) Decide(now game.RoomTime, id game.ID, banned bool, reason string) *mesh.Ban {
	return &mesh.Ban{ID: id, At: max(now, b.byID[id].At+1), Banned: banned, Reason: reason}
}

// Merge keeps a decision if it is the newest for its identity, and reports whether it was.
// Of two at the same time, a ban wins.
func (b *Bans) Merge(ban *mesh.Ban) bool {
	if old := b.byID[ban.ID]; ban.At < old.At || ban.At == old.At && (old.Banned || !ban.Banned) {
		return false
	}
	b.byID[ban.ID] = *ban
	return true
}

// All returns every decision, in order of ID.
func (b *Bans) All() []mesh.Ban {
	return slices.SortedFunc(maps.Values(b.byID), func(x, y mesh.Ban) int { return cmp.Compare(x.ID, y.ID) })
}

// Banned reports whether an identity is banned, with what its player is told.
func (b *Bans) Banned(id game.ID) (wire.Closed, bool) {
	ban := b.byID[id]
	return wire.Closed{Reason: secure.CodeBanned, Text: cmp.Or(ban.Reason, "this identity is banned")}, ban.Banned
}

// Expel keeps one Join of a player from connecting again by itself.
func (b *Bans) Expel(now time.Duration, e *mesh.Expel) {
	if who := (run{e.ID, e.Run}); b.expelled[who] == nil {
		b.expelled[who] = &secure.Refusal{Code: e.Code, Text: e.Text[:min(len(e.Text), wire.MaxText)]}
		b.expiry = append(b.expiry, expiringRun{who, now + expelLife})
		b.expire(now)
	}
}

func (b *Bans) expire(now time.Duration) {
	for len(b.expiry) > maxExpelled || len(b.expiry) > 0 && b.expiry[0].until <= now {
		delete(b.expelled, b.expiry[0].run)
		b.expiry = b.expiry[1:]
	}
}

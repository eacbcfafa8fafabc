package room

import (
	"slices"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
)

// roster remembers whose line of the roster changed lately. A viewer who is
// further behind gets the whole.
type roster struct {
	changed [64]game.ID // by version
	version RosterVersion
	closed  bool // the room is over its RosterLimit

	hasFields bool   // some rule puts a field on the roster
	listings  uint64 // counts the calls of relist
}

// RosterVersion counts the changes to a room's roster.
type RosterVersion uint64

func (r *Room) rosterChanged(p *Player) {
	r.listSpectator(p, p.desc.Spectator && p.view != nil)
	k := &r.roster
	switch closed := r.Len() > r.cfg.RosterLimit; {
	case closed != k.closed:
		k.closed = closed
		k.version += RosterVersion(len(k.changed)) + 1
		for q := range r.Players() {
			r.relist(q)
		}
	case !closed:
		k.changed[k.version%RosterVersion(len(k.changed))] = p.id
		k.version++
		r.relist(p)
	}
	flushSoon(p) // Its team may have changed.
}

func (r *Room) listSpectator(p *Player, listed bool) {
	switch i := slices.Index(r.spectators, p); {
	case listed && i < 0:
		r.spectators = append(r.spectators, p)
	case !listed && i >= 0:
		r.spectators = slices.Delete(r.spectators, i, i+1)
	}
}

// AppendRoster appends the whole roster, or its changes since told, and moves told
// on. A whole roster that is empty says that the room is too large for one.
func (r *Room) AppendRoster(b []byte, told *RosterVersion, whole bool) []byte {
	k, since := &r.roster, *told
	if since == k.version && !whole {
		return b
	}
	*told, whole = k.version, whole || k.version-since > RosterVersion(len(k.changed))
	b, start := wire.BeginWhole(b, wire.TypeRoster, whole)
	switch {
	case !whole:
		for ; since < k.version; since++ {
			id := k.changed[since%RosterVersion(len(k.changed))]
			b = rosterLine(id, r.byID[id]).Append(b)
		}
	case r.Len() <= r.cfg.RosterLimit:
		for p := range r.Players() {
			if !p.desc.Absent {
				b = rosterLine(p.id, p).Append(b)
			}
		}
	}
	return wire.End(b, start)
}

func rosterLine(id game.ID, p *Player) wire.Member {
	if p == nil || p.desc.Absent {
		return wire.Member{ID: id, Gone: true}
	}
	return wire.Member{ID: id, Team: p.desc.Team, Spectator: p.desc.Spectator}
}

// listing says when a player's fields on the roster last had to be sent again.
type listing struct {
	at     uint64 // by roster.listings
	fields fields.Version
}

func (r *Room) relist(p *Player) {
	r.roster.listings++
	p.listing = listing{r.roster.listings, p.fields.ListedVersion()}
}

// RosterCursor is how far a viewer has been told of the fields on the roster. There
// may be too many for one batch, so it takes turns through the players.
type RosterCursor struct {
	sent, sending uint64
	next          int // a handle
}

// AppendRosterFields appends the next record that the viewer lacks, and reports
// whether there was one. The viewer must have just been told of the roster itself.
func (r *Room) AppendRosterFields(b []byte, c *RosterCursor) ([]byte, bool) {
	if c.next == 0 {
		if c.sending = r.roster.listings; c.sent == c.sending || !r.roster.hasFields || r.roster.closed {
			return b, false
		}
	}
	for c.next < len(r.players) {
		p := r.players[c.next]
		if c.next++; p.listing.at > c.sent && !p.gone && !p.desc.Absent {
			b, start := wire.Begin(b, wire.TypeRosterFields)
			return wire.End(p.fields.AppendListed(wire.AppendID(b, p.id)), start), true
		}
	}
	c.sent, c.next = c.sending, 0
	return b, false
}

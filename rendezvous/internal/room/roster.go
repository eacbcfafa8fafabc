package room

import (
	"slices"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
)

// roster remembers whose line of the roster changed lately. A viewer who is
// further behind gets the whole.
type roster struct {
	changed [64]game.ID // by version
	version RosterVersion
	closed  bool // the room is over its RosterLimit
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
	case !closed:
		k.changed[k.version%RosterVersion(len(k.changed))] = p.id
		k.version++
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

package rendezvous

import "github.com/throngnet/throng/internal/wire"

// roster remembers whose line of the roster changed lately. A viewer who is
// further behind gets the whole.
type roster struct {
	changed [64]ID // by version
	version rosterVersion
	closed  bool // the room is over its RosterLimit
}

type rosterVersion uint64

func (r *Room) rosterChanged(p *Player) {
	r.listSpectator(p, p.spectator && p.session != nil)
	k := &r.talk.roster
	switch closed := r.Len() > r.cfg.RosterLimit; {
	case closed != k.closed:
		k.closed = closed
		k.version += rosterVersion(len(k.changed)) + 1
	case !closed:
		k.changed[k.version%rosterVersion(len(k.changed))] = p.id
		k.version++
	}
	r.core.tellSoon(p.session) // its team may have changed
}

func (r *Room) rosterLine(id ID) wire.Member {
	if p := r.byID[id]; p != nil && !p.absent {
		return wire.Member{ID: id, Team: p.team, Spectator: p.spectator}
	}
	return wire.Member{ID: id, Gone: true}
}

// appendRoster appends the roster or its changes. A whole one that is empty says
// that the room is too large for one.
func (s *session) appendRoster(b []byte, whole bool) []byte {
	r := s.player.room
	k, told := &r.talk.roster, s.talk.roster
	if told == k.version && !whole {
		return b
	}
	s.talk.roster = k.version
	whole = whole || k.version-told > rosterVersion(len(k.changed))
	b, start := wire.BeginWhole(b, wire.TypeRoster, whole)
	switch {
	case !whole:
		for ; told < k.version; told++ {
			b = r.rosterLine(k.changed[told%rosterVersion(len(k.changed))]).Append(b)
		}
	case r.Len() <= r.cfg.RosterLimit:
		for p := range r.Players() {
			if !p.absent {
				b = r.rosterLine(p.id).Append(b)
			}
		}
	}
	return wire.End(b, start)
}

package feed

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// countEvery is the least time between two Self records that only count writes. A peer
// that writes all the time would otherwise be sent a packet for each.
const countEvery = 500 * time.Millisecond

// own is what a viewer has been told of itself and of its room.
type own struct {
	self                  wire.Self
	ownFields, roomFields fields.Version
	roster                room.RosterVersion
	population            int
	gone                  []game.ID // players of whose leaving it has yet to be told

	writes       uint16        // counts its writes to its own fields
	countAt      time.Duration // from when that count alone is news
	noEcho       bool          // the peer need not be sent its own writes
	refusedWrite bool          // a write since the last Self record was not made in full
}

func (o *own) addGone(id game.ID) bool {
	if len(o.gone) >= maxGone || slices.Contains(o.gone, id) {
		return false
	}
	o.gone = append(o.gone, id)
	return true
}

// appendNews appends the players who have left and, if whole is set, the population.
func (o *own) appendNews(b []byte, r *room.Room, whole bool) []byte {
	// In a large room the number changes all the time, and only roughly matters. In a rush of
	// joins, a packet for it alone would go to every idle viewer in every second.
	if n := r.Len(); whole && max(n-o.population, o.population-n) > n>>10 {
		b, o.population = wire.AppendPopulation(b, n), n
	}
	for _, id := range o.gone {
		b = wire.AppendGone(b, id)
	}
	o.gone = nil
	return b
}

// appendValues appends the viewer's own fields, its room's, and the roster: all of them
// if whole, and otherwise their changes.
func (o *own) appendValues(b []byte, now time.Duration, p *room.Player, whole bool) []byte {
	b, start := wire.Begin(o.appendSelf(b, now, p, whole), wire.TypeRoomFields)
	b = wire.EndUnlessEmpty(appendOwed(b, p.Room().Fields(), &o.roomFields, whole), start)
	return p.Room().AppendRoster(b, &o.roster, whole)
}

// appendSelf appends the player's team and own fields, if there is news of them.
func (o *own) appendSelf(b []byte, now time.Duration, p *room.Player, whole bool) []byte {
	set, self := p.Fields(), wire.Self{Team: p.Description().Team, Writes: o.writes}
	if !whole && self == o.self && !set.Changed(o.ownFields, fields.Owner) {
		return b
	}
	if !whole && o.noEcho && !o.refusedWrite && now < o.countAt && self.Team == o.self.Team && !set.OthersChanged(o.ownFields) {
		return b
	}
	var start int
	if whole = whole || o.refusedWrite && o.noEcho; whole || !o.noEcho {
		b, start = self.Begin(b)
		b = appendOwed(b, set, &o.ownFields, whole)
	} else {
		b, start = self.BeginChanges(b)
		b, o.ownFields = set.AppendOthersSince(b, o.ownFields), set.Version()
	}
	o.self, o.refusedWrite, o.countAt = self, false, now+countEvery
	return wire.End(b, start)
}

// appendOwed appends all of a set or what has changed since told, and moves told on.
func appendOwed(b []byte, set *fields.Set, told *fields.Version, whole bool) []byte {
	since := *told
	if *told = set.Version(); whole {
		return set.AppendAll(b, fields.Owner)
	}
	return set.AppendSince(b, since, fields.Owner)
}

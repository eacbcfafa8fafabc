package peertest

import (
	"math/bits"

	"github.com/throngnet/throng/peer"
)

// roster finds a player's seat, 750,000 times a second. IDs are hashes already,
// so a table with open addressing does that in a fraction of a map's time.
type roster []rosterEntry

type rosterEntry struct {
	id   peer.ID
	seat int
}

func newRoster(seats int) roster { return make(roster, 2<<bits.Len(uint(2*seats))) }

func (r roster) slot(id peer.ID) int {
	i := int(id) & (len(r) - 1)
	for r[i].id != id && r[i].id != 0 {
		i = (i + 1) & (len(r) - 1)
	}
	return i
}

func (r roster) find(id peer.ID) (seat int, ok bool) {
	e := r[r.slot(id)]
	return e.seat, e.id != 0
}

func (r roster) add(id peer.ID, seat int) { r[r.slot(id)] = rosterEntry{id, seat} }

func (r roster) remove(id peer.ID) {
	i := r.slot(id)
	r[i] = rosterEntry{}
	// Those after it may have been pushed past it.
	for i = (i + 1) & (len(r) - 1); r[i].id != 0; i = (i + 1) & (len(r) - 1) {
		e := r[i]
		r[i] = rosterEntry{}
		r.add(e.id, e.seat)
	}
}

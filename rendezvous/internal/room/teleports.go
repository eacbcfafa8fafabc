package room

import (
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

// searchCost limits a room that is too large for everyone to see everyone to 50 searches
// for a teleport's viewers a second. The rest hear at their next flush.
const searchCost = time.Second / 50

// Teleports says who has made a teleport that every viewer should be sent at once. A
// link takes over a second to reach a whole pool, and under a speed limit no viewer
// believes it. The zero value has none.
type Teleports struct {
	last     time.Duration   // each has a later time than the one before
	at       []time.Duration // by handle
	searches ratelimit.Bucket
}

// Teleports returns the room's record of them.
func (r *Room) Teleports() *Teleports { return &r.teleports }

// Last returns the time of the newest.
func (t *Teleports) Last() time.Duration { return t.last }

// Of returns the time of a player's newest, or zero.
func (t *Teleports) Of(h interest.Handle) time.Duration {
	if int(h) < len(t.at) {
		return t.at[h]
	}
	return 0
}

// announceTeleport has a player's newest state sent to all who show it. Those are
// the players around the place that it has left.
func (r *Room) announceTeleport(p *Player, from predict.Vec3) {
	t, now := &r.teleports, r.pace.Now
	t.at = append(t.at, make([]time.Duration, max(int(p.handle)+1-len(t.at), 0))...)
	t.last = max(now, t.last+1)
	t.at[p.handle] = t.last

	notify := func(viewers ...*Player) {
		for _, q := range viewers {
			flushGathered(q)
		}
	}
	if r.Len() <= maxAudience || p.desc.Always {
		notify(r.players...)
		return
	}
	notify(p) // If a whole room is moved, this is what tells each player of the others.
	notify(p.targetedBy...)
	if t.searches.Ready(now, time.Second) {
		t.searches.Spend(now, searchCost)
		notify(r.spectators...)
		for _, hit := range r.candidates(&Action{From: p.id, Pos: from, Radius: 4 * predict.MaxCoordinate}) {
			notify(r.players[hit.Handle])
		}
	}
}

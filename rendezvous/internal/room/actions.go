package room

import (
	"slices"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/grid"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

const (
	// MaxRelayed is the most that one relay holds: a frame, or what fits beside a smaller one.
	MaxRelayed = reliable.MaxFrame + wire.RecordOverhead
	// A player's broadcast reaches its nearest maxAudience.
	maxAudience = interest.MaxHorizon
	// indexSlack, in metres, is how far a player may be from its place in the grid.
	indexSlack = 30
)

// Inbox takes copies of the unreliable records for one player.
type Inbox interface {
	// FromPlayer takes another player's record. Unless it is urgent, it may wait
	// briefly to share a packet with others.
	FromPlayer(record []byte, urgent bool)
	// FromServer takes one of the server's own actions.
	FromServer(record []byte)
}

// Action is an action for all within a radius.
type Action struct {
	From   game.ID // zero for the server
	Pos    predict.Vec3
	Radius float64
	wire.Action
}

// Relay passes on records from one player to another, on whichever node it is.
func (p *Player) Relay(from game.ID, records []byte) {
	if r := p.room; !p.local {
		r.observer.Relayed(p, from, records)
	} else if p.view != nil && len(records) <= MaxRelayed {
		b, start := wire.BeginRelay(r.scratch.record[:0], from)
		r.scratch.record = wire.End(append(b, records...), start)
		p.view.Inbox.FromPlayer(r.scratch.record, true)
	}
}

// Broadcast sends a player's action to those around it, and returns how many players
// that had to consider. It is false for a player who has no body to act from.
func (v *View) Broadcast(radius float64, action wire.Action) (considered int, ok bool) {
	p := v.player
	if !p.placed || p.desc.Spectator {
		return 0, false
	}
	a := &v.player.room.scratch.action
	*a = Action{From: p.id, Pos: p.likelyPos(), Radius: radius, Action: action}
	considered = p.room.Spread(a)
	p.room.observer.Broadcast(a)
	return considered, true
}

// Spread gives an action to the players of this node, and returns how many it had
// to consider.
func (r *Room) Spread(a *Action) int {
	from, record := r.byID[a.From], r.scratch.record[:0]
	switch {
	case a.From == 0:
		record = a.Append(record)
	case from == nil:
		return 0
	default:
		b, start := wire.BeginRelay(record, a.From)
		record = wire.End(a.Append(b), start)
	}
	r.scratch.record = record
	offer := func(q *Player, pos predict.Vec3) {
		switch v := q.view; {
		case q == from || pos.Sub(a.Pos).Len() > a.Radius:
		case from == nil:
			v.Inbox.FromServer(record)
		case r.maySee == nil || r.maySee(q.handle, from.handle):
			v.Inbox.FromPlayer(record, slices.Contains(v.watching[:], from) || slices.Contains(v.settings.Targets, from.id))
		}
	}
	hits := r.candidates(a)
	considered := len(hits) + len(r.spectators)
	if from != nil && len(hits) > maxAudience {
		hits = nearest(hits, maxAudience)
	}
	for _, hit := range hits {
		if q := r.players[hit.Handle]; q.view != nil {
			offer(q, q.likelyPos())
		}
	}
	for _, q := range r.spectators {
		offer(q, q.view.Viewpoint())
	}
	return considered
}

// candidates finds who may be in range. For a player's action it widens the search
// by steps, so that a huge radius does not cost a pass over the whole room.
func (r *Room) candidates(a *Action) []grid.Hit {
	reach, limit := float64(indexSlack), a.Radius+indexSlack
	if a.From == 0 || r.Len() <= maxAudience {
		reach = limit
	}
	for ; ; reach *= 2 {
		r.scratch.hits = r.world.Near(r.scratch.hits[:0], a.Pos, min(reach, limit))
		if reach >= limit || len(r.scratch.hits) > maxAudience {
			return r.scratch.hits
		}
	}
}

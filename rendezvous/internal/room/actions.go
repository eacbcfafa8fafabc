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
	// Unreliable takes one of the server's unreliable messages.
	Unreliable(record []byte)
	// Action takes another player's broadcast, which is urgent as for FromPlayer.
	Action(from game.ID, a wire.Action, urgent bool)
	// Cue takes another player's cue. Unless the viewer is near, it may be merged.
	Cue(from game.ID, a wire.Action, radius float64, near bool)
}

// Action is an action, or a cue, for all within a radius.
type Action struct {
	Cue    bool
	From   game.ID // zero for the server
	Pos    predict.Vec3
	Radius float64
	wire.Action
}

// Relay passes on records to a player on whichever node it is. They are another
// player's or, from zero, an unreliable message of the server's.
func (p *Player) Relay(from game.ID, records []byte) {
	if r := p.room; !p.local {
		r.observer.Relayed(p, from, records)
	} else if p.view != nil && from == 0 && len(records) <= MaxRelayed {
		p.view.Inbox.Unreliable(records)
	} else if p.view != nil && len(records) <= MaxRelayed {
		b, start := wire.BeginRelay(r.scratch.record[:0], from)
		r.scratch.record = wire.End(append(b, records...), start)
		p.view.Inbox.FromPlayer(r.scratch.record, true)
	}
}

// Broadcast sends a player's action to those around it, and returns how many players
// that had to consider. It is false if the player has no body to act from, or the game refuses.
func (v *View) Broadcast(radius float64, action wire.Action) (considered int, ok bool) {
	p, cfg := v.player, &v.player.room.cfg
	if cfg.MaxActionRadius > 0 {
		radius = min(radius, cfg.MaxActionRadius)
	}
	// The game may also kick the player, which closes the view.
	if !p.hasBody() || cfg.CheckAction != nil && !cfg.CheckAction(p, radius, action.Data) || p.view != v {
		return 0, false
	}
	return p.broadcast(Action{Radius: radius, Action: action}), true
}

// Cue is Broadcast for a cue, which only the viewers who are fed the player need.
func (v *View) Cue(radius float64, cue wire.Action) (considered int) {
	if !v.player.hasBody() {
		return 0
	}
	return v.player.broadcast(Action{Cue: true, Radius: radius, Action: cue})
}

func (p *Player) hasBody() bool { return p.placed && !p.desc.Spectator }

func (p *Player) broadcast(action Action) (considered int) {
	a := &p.room.scratch.action
	*a = action
	a.From, a.Pos = p.id, p.likelyPos()
	considered = p.room.Spread(a)
	p.room.observer.Broadcast(a)
	return considered
}

// Spread gives an action to the players of this node, and returns how many it had
// to consider.
func (r *Room) Spread(a *Action) int {
	from := r.byID[a.From]
	if a.From == 0 {
		r.scratch.record = a.Append(r.scratch.record[:0])
	} else if from == nil {
		return 0
	}
	offer := func(q *Player, pos predict.Vec3) {
		switch v, distance := q.view, pos.Sub(a.Pos).Len(); {
		case q == from || distance > a.Radius:
		case from == nil:
			v.Inbox.FromServer(r.scratch.record)
		case !r.maySee(q, from):
		case a.Cue:
			v.Inbox.Cue(a.From, a.Action, a.Radius, distance <= a.Radius*wire.NearCue || v.AttendsTo(from))
		default:
			v.Inbox.Action(a.From, a.Action, v.AttendsTo(from))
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

func (r *Room) maySee(viewer, subject *Player) bool {
	if r.cfg.CanSee == nil {
		return true
	}
	r.scratch.asked[0].Handle = subject.handle
	r.cfg.CanSee(viewer.handle, r.scratch.asked[:], false, r.scratch.sight[:])
	return r.scratch.sight[0] != interest.Blind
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

// AttendsTo reports whether the viewer targets a player, or has it in a fast tier.
func (v *View) AttendsTo(p *Player) bool {
	return slices.Contains(v.watching[:], p) || slices.Contains(v.settings.Targets, p.id)
}

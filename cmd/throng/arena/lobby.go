package arena

import (
	"errors"
	"slices"

	"github.com/throngnet/throng/rendezvous"
)

func admit(r rendezvous.Request) error {
	if r.Room != Room {
		return errors.New("this server has only the room " + Room)
	}
	return nil
}

// joined lets a player in. One who left earlier in the round, as a page does when it
// is reloaded, carries on as it was.
func (g *referee) joined(p *rendezvous.Player) {
	if p.Spectator() {
		return
	}
	wish := fromJSON[profile](p.Profile())
	f, back := g.away[p.ID()]
	if !back {
		f = &fighter{bot: wish.Bot}
		if !f.bot && !slices.ContainsFunc(g.fighters, func(f *fighter) bool { return !f.bot }) {
			g.wave, g.ends = 0, 0 // start afresh, rather than behind the bots
		}
	}
	delete(g.away, p.ID())
	f.Player, f.name, p.Data = p, g.names.take(wish.Name), f
	must(p.SetField(fieldName, []byte(f.name)))
	g.fighters = append(g.fighters, f)
	g.size = max(g.size, sizeFor(len(g.fighters)))
	if back {
		f.place()
	} else {
		g.respawn(f)
	}
}

// resumed is a player who is back before the room had missed it. If its game has
// started anew, that needs to be told where it is.
func (g *referee) resumed(p *rendezvous.Player) {
	if f := fighterOf(p); f != nil && !p.Returning() {
		f.place()
	}
}

func (g *referee) left(p *rendezvous.Player, why rendezvous.LeaveReason) {
	if why == rendezvous.LeftShutdown {
		_ = p.Send(0, []byte(farewell)) // Without it, the player only takes longer to find out.
	}
	if f := fighterOf(p); f != nil {
		g.fighters = slices.DeleteFunc(g.fighters, func(other *fighter) bool { return other == f })
		g.names.release(f.name)
		g.away[p.ID()] = f
	}
}

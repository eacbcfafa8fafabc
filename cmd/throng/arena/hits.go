package arena

import (
	"slices"
	"time"

	"github.com/throngnet/throng/rendezvous"
)

const (
	playerShare = 70 // the percentage of a weapon's damage that players take
	// muzzleSlack is how far, in metres, a shot may start from where the server has its
	// shooter: a dash between two reports.
	muzzleSlack = 2
	// monsterSlack stands in for a tolerance, since the server keeps no history of entities.
	monsterSlack = 2.5
)

// judge takes the hits of one shot. A player's word is checked, never taken.
func (g *referee) judge(p *rendezvous.Player, _ rendezvous.Channel, message []byte) {
	f, now := fighterOf(p), g.room.Now()
	c, message, ok := decode[claim](message)
	if !ok || f == nil || f.health <= 0 || g.wave == 0 || f.reloadedAt > now {
		return
	}
	w := weapons[f.weapon]
	f.reloadedAt = max(f.reloadedAt, now.Add(-time.Second)).Add(w.every)
	// What counts is where the two were when the shot was fired, not where they are now.
	if was, ok := f.StateAt(c.Time); !ok || distance(was.Pos, c.From.vec()) > muzzleSlack {
		return
	}
	struck := make([][]rendezvous.ID, w.pellets)
	for range w.pellets * w.pierces {
		h, rest, ok := decode[hit](message)
		if message = rest; !ok || int(h.Pellet) >= w.pellets || len(struck[h.Pellet]) == w.pierces || slices.Contains(struck[h.Pellet], h.Target) {
			return
		}
		struck[h.Pellet] = append(struck[h.Pellet], h.Target)
		pellet := ray{c.From.vec(), shot{f.weapon, c.Yaw}.pellet(int(h.Pellet)), w.reach}
		if victim := fighterOf(g.room.Player(h.Target)); victim != nil && victim != f {
			if seen, ok := victim.SeenBy(p, c.Time); ok && g.reaches(pellet, seen.Pos, playerRadius+seen.Tolerance) {
				g.hurt(victim, w.damage*playerShare/100, f)
			}
		} else if e, ok := g.room.Entity(h.Target); ok && g.reaches(pellet, e.State().Pos, kinds[e.Kind()].radius+monsterSlack) {
			g.wound(e, w.damage, f)
		}
	}
}

// ray is the flight of one pellet.
type ray struct {
	from, dir vec
	reach     float64
}

// reaches reports whether a pellet touches a disc before it meets a wall.
func (g *referee) reaches(r ray, centre vec, radius float64) bool {
	along := min(max(centre.Sub(r.from).Dot(r.dir), 0), r.reach)
	nearest := r.from.Add(r.dir.Scale(g.level().sight(r.from, r.dir, along)))
	return distance(nearest, centre) <= radius+pelletRadius
}

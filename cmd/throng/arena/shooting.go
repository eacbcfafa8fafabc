package arena

import (
	"cmp"
	"slices"

	"github.com/throngnet/throng/peer"
)

// shotRadius is how far shots are seen. Those within a third of it get each at once,
// and those farther off get a count of them about once a second.
const shotRadius = screenRadius

// fire tells the server what a shot hit, and shows it to those near.
func (c *client) fire(w weapon, now peer.RoomTime) error {
	s := shot{Weapon: w, Yaw: int16(c.me.Yaw * 1000)}
	if hits := c.trace(c.peer.ID(), c.me.Pos, s); len(hits) > 0 && c.host == hostHere {
		message := encode(nil, claim{Time: now, From: pointOf(c.me.Pos), Yaw: s.Yaw})
		for _, h := range hits {
			message = encode(message, h)
		}
		if err := c.peer.SendToServer(0, message); err != nil {
			return err
		}
	}
	return c.peer.Cue(shotRadius, encode(nil, s))
}

// trace draws a shot's pellets, and returns what they strike on this screen.
func (c *client) trace(by peer.ID, from vec, s shot) (hits []hit) {
	type contact struct {
		body *body
		at   float64
	}
	w := weapons[s.Weapon]
	for i := range w.pellets {
		dir := s.pellet(i)
		reach := c.level.sight(from, dir, w.reach)
		var contacts []contact
		for j := range c.scene.Bodies {
			b := &c.scene.Bodies[j]
			along := b.pos().Sub(from).Dot(dir)
			if b.ID != by && b.Health > 0 && along > 0 && along < reach && distance(from.Add(dir.Scale(along)), b.pos()) < b.Radius+pelletRadius {
				contacts = append(contacts, contact{b, along})
			}
		}
		slices.SortFunc(contacts, func(a, b contact) int { return cmp.Compare(a.at, b.at) })
		if len(contacts) >= w.pierces {
			contacts = contacts[:w.pierces]
			reach = contacts[w.pierces-1].at
		}
		for _, struck := range contacts {
			hits = append(hits, hit{uint8(i), struck.body.ID})
		}
		to := from.Add(dir.Scale(reach))
		c.scene.Effects = append(c.scene.Effects, effect{
			Type: "shot", Kind: w.name, By: by, X: from.X, Y: from.Y, ToX: to.X, ToY: to.Y, Struck: len(contacts) > 0,
		})
	}
	return hits
}

// burst is shots of another player that have yet to be drawn.
type burst struct {
	by     peer.ID
	shot   shot
	left   int
	nextAt peer.RoomTime
}

// maxBurst is a second of the fastest weapon, whatever a cue may claim.
const maxBurst = 7

// showBursts draws shots at their weapon's pace, from where the shooter is drawn.
func (c *client) showBursts(now peer.RoomTime) {
	for i := range c.bursts {
		b := &c.bursts[i]
		at := slices.IndexFunc(c.scene.Bodies, func(shooter body) bool { return shooter.ID == b.by })
		if at < 0 {
			b.left = 0
		} else if now >= b.nextAt {
			shooter := &c.scene.Bodies[at]
			c.trace(b.by, shooter.pos(), b.shot)
			// The cue gave the aim of only one shot. The others go where the shooter faces.
			b.left, b.nextAt, b.shot.Yaw = b.left-1, now.Add(weapons[b.shot.Weapon].every), int16(shooter.Yaw*1000)
		}
	}
	c.bursts = slices.DeleteFunc(c.bursts, func(b burst) bool { return b.left <= 0 })
}

// hear turns another player's cue, which may hold anything, or the server's news into effects.
func (c *client) hear(e peer.Event) {
	switch {
	case c.bot: // It has no screen.
	case e.Kind == peer.EventCue:
		if s, _, ok := decode[shot](e.Data); ok && int(s.Weapon) < len(weapons) {
			c.bursts = append(c.bursts, burst{by: e.ID, shot: s, left: min(e.Count, maxBurst)})
		}
	case e.ID == 0:
		if n, _, ok := decode[news](e.Data); ok && int(n.Kind) < len(kinds) {
			at := n.At.vec()
			fx := effect{Type: "end", Kind: "player", By: n.By, Whom: n.Whom, X: at.X, Y: at.Y, Points: int(n.Points)}
			if n.Whom.IsEntity() {
				fx.Kind = kinds[n.Kind].name
			}
			c.scene.Effects = append(c.scene.Effects, fx)
		}
	}
}

package arena

import (
	"math"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// scene is one frame as a player sees it. The page draws it and bots read it.
type scene struct {
	Bodies  []body // those nearby; this player's comes first
	Effects []effect
	Placed  bool
	Wave    int64
	Seconds float64 // left in the round or the pause
	Dash    float64 // 1 when ready
	Host    hostStatus
}

// body is a player or an entity.
type body struct {
	ID                peer.ID
	Kind              string
	X, Y, VX, VY, Yaw float64
	Radius            float64
	Health, Full      int64

	Name, Weapon    string  `json:",omitempty"`
	Score           int64   `json:",omitempty"`
	Shield, Dashing bool    `json:",omitempty"`
	Path            string  `json:",omitempty"`
	Hz              float64 `json:",omitempty"`
}

func (b *body) pos() vec { return vec{X: b.X, Y: b.Y} }

// effect is a tracer ("shot"), or something dying or being picked up ("end").
type effect struct {
	Type, Kind     string
	By, Whom       peer.ID
	X, Y, ToX, ToY float64
	Struck         bool
	Points         int
}

// bodyOf rounds to what a screen can show, which halves the JSON.
func bodyOf(id peer.ID, kind string, s predict.State, radius float64) body {
	round := func(v float64) float64 { return math.Round(v*1000) / 1000 }
	return body{ID: id, Kind: kind, X: round(s.Pos.X), Y: round(s.Pos.Y), VX: round(s.Vel.X), VY: round(s.Vel.Y), Yaw: round(s.Yaw), Radius: radius}
}

// compose joins the states of those nearby to their fields.
func (c *client) compose(now peer.RoomTime) {
	s, radius := &c.scene, float64(screenRadius)
	if c.bot {
		radius = botSight
	}
	s.Bodies = append(s.Bodies[:0], c.fighter(c.peer.ID(), c.me))
	for i := range c.players {
		if p := &c.players[i]; distance(p.Pos, c.me.Pos) < radius {
			s.Bodies = append(s.Bodies, c.fighter(p.ID, c.level.outOfWalls(p.State, playerRadius)))
		}
	}
	for i := range c.entities {
		if e := &c.entities[i]; int(e.Kind) < len(kinds) && distance(e.Pos, c.me.Pos) < radius {
			k := kinds[e.Kind]
			b := bodyOf(e.ID, k.name, e.State, k.radius)
			b.Health, b.Full = c.number(e.ID, fieldHealth), int64(k.health)
			s.Bodies = append(s.Bodies, b)
		}
	}
	s.Placed, s.Wave, s.Host = c.placed, c.number(0, fieldWave), c.host
	s.Seconds = max(peer.RoomTime(c.number(0, fieldEnds)).Sub(now).Seconds(), 0)
	s.Dash = min(now.Sub(c.dashAt).Seconds()/dashEvery.Seconds(), 1)
}

func (c *client) fighter(id peer.ID, s predict.State) body {
	b := bodyOf(id, "player", s, playerRadius)
	b.Health, b.Full = c.number(id, fieldHealth), fullHealth
	b.Shield, b.Dashing = c.number(id, fieldShield) != 0, s.Flags&flagDashing != 0
	return b
}

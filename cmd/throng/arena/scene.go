package arena

import (
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// scene is one frame as a player sees it. The page draws it and bots read it.
type scene struct {
	Bodies  []body // this player's comes first
	Effects []effect
	Placed  bool
	Wave    int64
	Seconds float64 // left in the round or the pause
	Dash    float64 // 1 when ready
	Net     netStats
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

type netStats struct {
	Connected             bool
	Direct, Shown         int
	UpKbps, DownKbps, RTT float64
}

func bodyOf(id peer.ID, kind string, s predict.State, radius float64) body {
	return body{ID: id, Kind: kind, X: s.Pos.X, Y: s.Pos.Y, VX: s.Vel.X, VY: s.Vel.Y, Yaw: s.Yaw, Radius: radius}
}

// compose joins states to their fields.
func (c *client) compose(now peer.RoomTime) {
	s := &c.scene
	s.Bodies = append(s.Bodies[:0], c.fighter(c.peer.ID(), c.me))
	for _, p := range c.players {
		b := c.fighter(p.ID, p.State)
		link, _ := c.peer.Link(p.ID)
		b.Path, b.Hz = p.Path.String(), link.Hz
		s.Bodies = append(s.Bodies, b)
	}
	for _, e := range c.entities {
		if int(e.Kind) < len(kinds) {
			k := kinds[e.Kind]
			b := bodyOf(e.ID, k.name, e.State, k.radius)
			b.Health, b.Full = c.number(e.ID, fieldHealth), int64(k.health)
			s.Bodies = append(s.Bodies, b)
		}
	}
	s.Placed, s.Wave = c.placed, c.number(0, fieldWave)
	s.Seconds = max(peer.RoomTime(c.number(0, fieldEnds)).Sub(now).Seconds(), 0)
	s.Dash = min(now.Sub(c.dashAt).Seconds()/dashEvery.Seconds(), 1)
	stats := c.peer.Stats()
	s.Net = netStats{
		Connected: stats.Connected, Direct: stats.Direct, Shown: stats.Shown,
		UpKbps: stats.Up.ByteRate * 8 / 1000, DownKbps: stats.Down.ByteRate * 8 / 1000, RTT: stats.RTT.Seconds() * 1000,
	}
}

func (c *client) fighter(id peer.ID, s predict.State) body {
	b := bodyOf(id, "player", s, playerRadius)
	name, _ := c.peer.Field(id, fieldName)
	b.Name, b.Weapon = cleanName(string(name)), weapons[c.weapon(id)].name
	b.Health, b.Full, b.Score = c.number(id, fieldHealth), fullHealth, c.number(id, fieldScore)
	b.Shield, b.Dashing = c.number(id, fieldShield) != 0, s.Flags&flagDashing != 0
	return b
}

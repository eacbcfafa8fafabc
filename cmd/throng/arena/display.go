package arena

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/throngnet/throng/peer"
)

const boardRows = 10

// display is a scene with all that only a person needs.
type display struct {
	*scene
	Crowd   []dot      // every other player, for the map
	Board   []standing // the best, and this player
	Verdict *verdict   `json:",omitempty"` // in the pause after a round
	Net     netStats
}

// dot is x and y in decimetres, and the tier in which this player has the other.
type dot [3]int16

type standing struct {
	ID    peer.ID
	Rank  int // equal scores share one
	Name  string
	Score int64
}

type verdict struct{ Headline, Detail string }

type netStats struct {
	Connected             bool
	Direct, Shown         int
	UpKbps, DownKbps, RTT float64
}

// display dresses the last frame's scene.
func (c *client) display() *display {
	d := &display{scene: &c.scene, Crowd: make([]dot, len(c.players)), Board: c.board()}
	for i := range d.Bodies {
		if b := &d.Bodies[i]; !b.ID.IsEntity() {
			b.Name, b.Score, b.Weapon = c.name(b.ID), c.number(b.ID, fieldScore), weapons[c.weapon(b.ID)].name
			if link, ok := c.peer.Link(b.ID); ok {
				b.Path, b.Hz = link.Path.String(), link.Hz
			}
		}
	}
	for i := range c.players {
		p := &c.players[i]
		d.Crowd[i] = dot{int16(10 * p.Pos.X), int16(10 * p.Pos.Y), int16(p.Tier)}
	}
	if data, ok := c.peer.Field(0, fieldResult); ok && d.Wave == 0 {
		d.Verdict = new(fromJSON[result](data).verdict(c.peer.ID()))
	}
	stats := c.peer.Stats()
	d.Net = netStats{
		Connected: c.host == hostHere, Direct: stats.Direct, Shown: stats.Shown,
		UpKbps: stats.Up.ByteRate * 8 / 1000, DownKbps: stats.Down.ByteRate * 8 / 1000, RTT: stats.RTT.Seconds() * 1000,
	}
	return d
}

func (c *client) name(id peer.ID) string {
	name, _ := c.peer.Field(id, fieldName)
	return string(name)
}

func (c *client) board() (rows []standing) {
	all := append(make([]standing, 0, 1+len(c.players)), standing{ID: c.peer.ID()})
	for i := range c.players {
		all = append(all, standing{ID: c.players[i].ID})
	}
	for i := range all {
		all[i].Score = c.number(all[i].ID, fieldScore)
	}
	slices.SortFunc(all, func(a, b standing) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
	rank := 1
	for i, s := range all {
		if i > 0 && s.Score < all[i-1].Score {
			rank = i + 1
		}
		if i < boardRows || s.ID == c.peer.ID() {
			rows = append(rows, standing{s.ID, rank, c.name(s.ID), s.Score})
		}
	}
	return rows
}

// verdict words a result for one player.
func (r result) verdict(reader peer.ID) verdict {
	names, points := strings.Join(r.Names, ", "), fmt.Sprintf("%d points", r.Score)
	if more := r.Winners - len(r.Names); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	switch {
	case r.Winners == 0:
		return verdict{"No winner", "Nobody scored"}
	case r.Winners > 1:
		return verdict{"A tie", names + ": " + points + " each"}
	case r.Winner == reader:
		return verdict{"You win!", points}
	}
	return verdict{names + " wins", points}
}

package arena

import (
	"math"
	"slices"

	"github.com/throngnet/throng/predict"
)

// The map is one quarter, mirrored again and again in both directions. It grows with
// the crowd by moving its outer walls, so nothing that is already there changes.
const (
	quarterWidth, quarterHeight = 36, 24
	// A block is four quarters, which is the smallest map.
	playersPerBlock = 40
)

// wall is a line with a thickness and round ends, which things slide along.
type wall struct {
	A, B   vec
	Radius float64
}

// away leads from the nearest point of the wall's line to p.
func (w wall) away(p vec) vec {
	along := w.B.Sub(w.A)
	t := min(max(p.Sub(w.A).Dot(along)/max(along.Dot(along), 1e-9), 0), 1)
	return p.Sub(w.A.Add(along.Scale(t)))
}

var (
	quarterWalls = []wall{
		{vec{X: 6, Y: 6}, vec{X: 10, Y: 4}, 0.7},
		{vec{X: 19, Y: 5}, vec{X: 19, Y: 11}, 0.7},
		{vec{X: 6, Y: 16}, vec{X: 13, Y: 16}, 0.7},
		{vec{X: 28, Y: 12}, vec{X: 28, Y: 12}, 1.8},
	}
	quarterPortals = []vec{{X: 32, Y: 20}}
	quarterDepots  = []vec{{}, {X: 32}, {Y: 12}, {X: 20, Y: 19}}
	// spawns are enough for a small game. A crowd also starts anywhere else.
	spawns = []vec{{X: -24}, {X: 24}, {Y: -20}, {Y: 20}, {X: -14, Y: -10}, {X: 14, Y: 10}, {X: -14, Y: 10}, {X: 14, Y: -10}}
)

// level is the map at one size. Its floor runs from -HalfWidth to HalfWidth, and
// likewise in height.
type level struct {
	HalfWidth, HalfHeight float64
	Walls                 []wall
	Portals, Depots       []vec

	blocks int
}

// levels has every size, smallest first. The room's field says which is in play.
var levels = []*level{newLevel(1, 1), newLevel(1, 2), newLevel(2, 2), newLevel(2, 3), newLevel(3, 3), newLevel(3, 4), newLevel(4, 4)}

// sizeFor gives the index of the smallest level that holds so many players.
func sizeFor(players int) int {
	return slices.IndexFunc(levels, func(l *level) bool { return players <= l.blocks*playersPerBlock })
}

func newLevel(across, down int) *level {
	l := &level{HalfWidth: float64(across * quarterWidth), HalfHeight: float64(down * quarterHeight), blocks: across * down}
	for i := -across; i < across; i++ {
		for j := -down; j < down; j++ {
			place := func(p vec) vec { return vec{X: unfold(p.X, i, quarterWidth), Y: unfold(p.Y, j, quarterHeight)} }
			for _, w := range quarterWalls {
				l.Walls = append(l.Walls, wall{place(w.A), place(w.B), w.Radius})
			}
			for _, p := range quarterPortals {
				l.Portals = append(l.Portals, place(p))
			}
			for _, p := range quarterDepots {
				// One on the edge of a quarter is shared with the next, or lies in the outer wall.
				if p = place(p); l.isClear(p) && !slices.Contains(l.Depots, p) {
					l.Depots = append(l.Depots, p)
				}
			}
		}
	}
	return l
}

// unfold takes a coordinate in the first quarter to the nth.
func unfold(x float64, n int, size float64) float64 {
	if n%2 != 0 {
		x = size - x
	}
	return float64(n)*size + x
}

// fold takes any coordinate to the first quarter. The sign is -1 if that mirrors it.
func fold(x, size float64) (folded, sign float64) {
	x -= 2 * size * math.Floor(x/(2*size)+0.5)
	return math.Abs(x), math.Copysign(1, x)
}

// clearance returns how far p is from the nearest wall, and the way out from it.
func (l *level) clearance(p vec) (gap float64, out vec) {
	gap, out = l.HalfWidth-math.Abs(p.X), vec{X: math.Copysign(1, -p.X)}
	if g := l.HalfHeight - math.Abs(p.Y); g < gap {
		gap, out = g, vec{Y: math.Copysign(1, -p.Y)}
	}
	// No wall is nearer than its mirror image in p's own quarter.
	x, signX := fold(p.X, quarterWidth)
	y, signY := fold(p.Y, quarterHeight)
	p = vec{X: x, Y: y}
	for _, w := range quarterWalls {
		away := w.away(p)
		if g := away.Len() - w.Radius; g < gap {
			gap, out = g, vec{X: away.X * signX, Y: away.Y * signY}
		}
	}
	return gap, unit(out)
}

// isClear reports whether there is room to put something at p.
func (l *level) isClear(p vec) bool {
	gap, _ := l.clearance(p)
	return gap >= 1.5
}

// outOfWalls pushes a disc clear, and takes from its velocity what led into the wall.
func (l *level) outOfWalls(s predict.State, radius float64) predict.State {
	for range 2 { // a corner has two walls
		if gap, out := l.clearance(s.Pos); gap < radius {
			s.Pos = s.Pos.Add(out.Scale(radius - gap))
			s.Vel = s.Vel.Sub(out.Scale(min(s.Vel.Dot(out), 0)))
		}
	}
	return s
}

// sight returns how far a ray goes before a wall, up to reach.
func (l *level) sight(from, dir vec, reach float64) float64 {
	for d := 0.0; d < reach; {
		gap, _ := l.clearance(from.Add(dir.Scale(d)))
		if gap < 0.05 {
			return d
		}
		d += gap
	}
	return reach
}

func (l *level) canSee(from, to vec) bool {
	d := distance(from, to)
	return l.sight(from, unit(to.Sub(from)), d) >= d-0.1
}

// around bends a heading along a wall that is in its way.
func (l *level) around(pos, dir vec, radius float64) vec {
	gap, out := l.clearance(pos)
	if gap > radius+0.8 || dir.Dot(out) > 0 {
		return dir
	}
	along := vec{X: -out.Y, Y: out.X}
	return along.Scale(math.Copysign(1, along.Dot(dir)))
}

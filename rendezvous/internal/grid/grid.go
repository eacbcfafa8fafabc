// Package grid finds what is near a point, at a cost that follows the things in
// the world and not the world's size.
//
// Things sit in cubic chunks, of which only the occupied exist. Chunks are
// grouped 4×4×4 into larger ones, level upon level, and each knows its count
// and its occupied children, so a search skips empty space in one step however
// wide it is. Results depend only on the order of the calls made.
package grid

import (
	"math"

	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/predict"
)

// Handle names a thing. Memory follows the highest, so handles should be dense.
type Handle uint32

const (
	// ChunkSize is the edge of the smallest chunks, in metres.
	ChunkSize = 1 << chunkBits / perMetre

	// Positions are kept in 1/64 m. Distances between integers
	// are exactly the same in both directions.
	perMetre  = 64
	chunkBits = 11
	levelBits = 2
	children  = 1 << (3 * levelBits)
	rootLevel = 10 // one chunk of 2^31 units holds every valid position

	// origin makes coordinates positive. Its bits keep the world's origin, and
	// so the usual ground plane, well inside a chunk at every level.
	origin = 0x35555400
)

// point is a position in units of 1/perMetre, from the root's corner.
type point struct{ x, y, z int32 }

func toPoint(v predict.Vec3) point { return point{toUnits(v.X), toUnits(v.Y), toUnits(v.Z)} }

func toUnits(metres float64) int32 {
	if !(math.Abs(metres) <= predict.MaxCoordinate) {
		metres = math.Copysign(predict.MaxCoordinate, metres)
	}
	return int32(metres*perMetre + (origin + 0.5))
}

func (p point) vec() predict.Vec3 {
	return predict.Vec3{X: float64(p.x - origin), Y: float64(p.y - origin), Z: float64(p.z - origin)}.Scale(1.0 / perMetre)
}

func shift(level uint8) uint8 { return chunkBits + levelBits*level }

// corner returns the lowest point of the chunk around p.
func (p point) corner(level uint8) point {
	s := shift(level)
	return point{p.x >> s << s, p.y >> s << s, p.z >> s << s}
}

// Key names a chunk: 4 bits of level and 20 for each axis.
type Key uint64

func (p point) key(level uint8) Key {
	s := shift(level)
	return Key(level)<<60 | Key(p.x>>s)<<40 | Key(p.y>>s)<<20 | Key(p.z>>s)
}

// KeyAt names the smallest chunk around pos.
func KeyAt(pos predict.Vec3) Key { return toPoint(pos).key(0) }

// member is a thing at its position or, above level 0, a chunk at its corner.
type member struct {
	point
	id uint32
}

// place says where a member is listed. No member has chunk 0.
type place struct{ chunk, index uint32 }

type chunk struct {
	members []member // with a capacity of whole blocks
	key     Key
	in      place
	count   int32 // things at any depth
	level   uint8
}

const root = 1

// Grid is a set of things with positions. The zero value is empty. Any number of
// searches may run at once, while nothing changes it.
type Grid struct {
	chunks   []chunk
	occupied map[Key]uint32
	spare    [rootLevel][]uint32 // emptied chunks, which keep their memory
	things   []place
}

// Len returns the number of things.
func (g *Grid) Len() int {
	if g.chunks == nil {
		return 0
	}
	return int(g.chunks[root].count)
}

// Has reports whether h is in the grid.
func (g *Grid) Has(h Handle) bool { return int(h) < len(g.things) && g.things[h].chunk != 0 }

// Position returns where h is, to 1/64 m. It must be in the grid.
func (g *Grid) Position(h Handle) predict.Vec3 { return g.member(g.things[h]).vec() }

// Count returns the number of things in a chunk.
func (g *Grid) Count(k Key) int {
	if c, ok := g.occupied[k]; ok {
		return int(g.chunks[c].count)
	}
	return 0
}

// Order returns h's place, from 0 to Len, on a tour that finishes each chunk before
// the next. Things that are near each other mostly have near places. It must be
// in the grid.
func (g *Grid) Order(h Handle) int {
	at := g.things[h]
	before := int32(at.index)
	for c := &g.chunks[at.chunk]; c.in.chunk != 0; c = &g.chunks[c.in.chunk] {
		for _, m := range g.chunks[c.in.chunk].members {
			sibling := &g.chunks[m.id]
			before += sibling.count & int32(int64(sibling.key-c.key)>>63)
		}
	}
	return int(before)
}

func (g *Grid) member(at place) *member { return &g.chunks[at.chunk].members[at.index] }

// Prefetch hints that h will soon move. Finding it takes three dependent loads, so
// call this with steps 0, 1 and 2, and other work between them.
func (g *Grid) Prefetch(h Handle, step int) {
	switch {
	case int(h) >= len(g.things):
	case step == 0:
		prefetch.Value(&g.things[h])
	case g.things[h].chunk == 0:
	case step == 1:
		prefetch.Value(&g.chunks[g.things[h].chunk])
	default:
		prefetch.Value(g.member(g.things[h]))
	}
}

// Move puts h at pos, adding it if need be. Coordinates beyond
// [predict.MaxCoordinate] count as on that edge.
func (g *Grid) Move(h Handle, pos predict.Vec3) {
	p := toPoint(pos)
	if g.Has(h) {
		if m := g.member(g.things[h]); m.key(0) == p.key(0) {
			m.point = p
			return
		}
		g.Remove(h)
	}
	if g.chunks == nil {
		g.chunks = []chunk{root: {level: rootLevel}}
		g.occupied = map[Key]uint32{p.key(rootLevel): root}
	}
	for int(h) >= len(g.things) {
		g.things = append(g.things, place{})
	}
	c := g.occupy(p, 0)
	g.things[h] = g.list(c, member{p, uint32(h)})
	for ; c != 0; c = g.chunks[c].in.chunk {
		g.chunks[c].count++
	}
}

// Remove takes h out, if it is in.
func (g *Grid) Remove(h Handle) {
	if !g.Has(h) {
		return
	}
	at := g.things[h]
	g.unlist(at)
	g.things[h] = place{}
	for id := at.chunk; id != 0; id = g.chunks[id].in.chunk {
		c := &g.chunks[id]
		if c.count--; c.count == 0 && id != root {
			g.unlist(c.in)
			delete(g.occupied, c.key)
			if cap(c.members) > 64 {
				c.members = nil // or a travelling crowd would leave every chunk large
			}
			g.spare[c.level] = append(g.spare[c.level], id)
		}
	}
}

// occupy returns the chunk around p, making it and its parents if need be.
func (g *Grid) occupy(p point, level uint8) uint32 {
	key := p.key(level)
	if id, ok := g.occupied[key]; ok {
		return id
	}
	parent := g.occupy(p, level+1)
	id := uint32(len(g.chunks))
	if spare := g.spare[level]; len(spare) > 0 {
		id, g.spare[level] = spare[len(spare)-1], spare[:len(spare)-1]
	} else {
		g.chunks = append(g.chunks, chunk{level: level})
	}
	g.chunks[id].key = key
	g.chunks[id].in = g.list(parent, member{p.corner(level), id})
	g.occupied[key] = id
	return id
}

func (g *Grid) list(id uint32, m member) place {
	c := &g.chunks[id]
	if n := len(c.members); n == cap(c.members) {
		c.members = append(make([]member, 0, max(2*n, block)), c.members...)
	}
	c.members = append(c.members, m)
	return place{id, uint32(len(c.members) - 1)}
}

// unlist fills a member's place with the last of its chunk.
func (g *Grid) unlist(at place) {
	c := &g.chunks[at.chunk]
	last := c.members[len(c.members)-1]
	c.members[at.index] = last
	c.members = c.members[:len(c.members)-1]
	if c.level == 0 {
		g.things[last.id] = at
	} else {
		g.chunks[last.id].in = at
	}
}

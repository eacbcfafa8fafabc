package grid

import (
	"cmp"
	"math"
	"slices"

	"github.com/throngnet/throng/predict"
)

// search is the state of one walk through the chunks that touch a sphere.
type search struct {
	reach
	most int
	runs [children][]member // scratch
}

// Within appends the things at most radius from centre, in no useful order. The
// radius may be infinite.
func (g *Grid) Within(dst []Hit, centre predict.Vec3, radius float64) []Hit {
	dst, _ = g.WithinAtMost(dst, centre, radius, math.MaxInt32)
	return dst
}

// WithinAtMost is Within for a radius that is a guess. It gives up, and reports
// false, soon after dst has grown longer than most.
func (g *Grid) WithinAtMost(dst []Hit, centre predict.Vec3, radius float64, most int) ([]Hit, bool) {
	if g.Len() == 0 {
		return dst, true
	}
	s := search{reach: reach{centre: toPoint(centre), limit: -1}, most: most}
	if radius >= 0 {
		s.limit = float32(radius * radius)
	}
	return g.gather(dst, &s, &g.chunks[root])
}

func (g *Grid) gather(hits []Hit, s *search, c *chunk) (_ []Hit, ok bool) {
	for c.level > 1 && len(c.members) == 1 {
		c = &g.chunks[c.members[0].id]
	}
	// Chunks are listed by their corners. Rounding cannot make one seem farther
	// than a thing in it.
	half := int32(1) << shift(c.level-1) / 2
	around := reach{point{s.centre.x - half, s.centre.y - half, s.centre.z - half}, s.limit, half}
	s.runs[0] = c.members
	var found [children + block]Hit
	near := found[:around.measure(found[:], s.runs[:1])]
	if c.level > 1 {
		for _, child := range near {
			if hits, ok = g.gather(hits, s, &g.chunks[child.Handle]); !ok {
				return hits, false
			}
		}
		return hits, true
	}
	room := 0
	for i, child := range near {
		s.runs[i] = g.chunks[child.Handle].members
		room += len(s.runs[i])
	}
	start := len(hits)
	hits = slices.Grow(hits, room+block)
	hits = hits[:start+s.measure(hits[start:cap(hits)], s.runs[:len(near)])]
	return hits, len(hits) <= s.most
}

// Nearest appends the k things nearest to centre and at most radius from it,
// nearest first. Of two equally far, the lower handle comes first.
func (g *Grid) Nearest(dst []Hit, centre predict.Vec3, k int, radius float64) []Hit {
	if k <= 0 {
		return dst
	}
	start := len(dst)
	dst = g.Within(dst, centre, min(radius, g.RadiusFor(centre, k)))
	slices.SortFunc(dst[start:], func(a, b Hit) int {
		return cmp.Or(cmp.Compare(a.Dist2, b.Dist2), cmp.Compare(a.Handle, b.Handle))
	})
	return dst[:start+min(k, len(dst)-start)]
}

// RadiusFor returns a radius around centre that holds at least k things, and is
// at most a chunk's diagonal and a millionth more than the least that does. It is
// infinite if there are fewer than k. It reads only the chunks' counts.
func (g *Grid) RadiusFor(centre predict.Vec3, k int) float64 {
	if k > g.Len() {
		return math.Inf(1)
	}
	p, radius2 := toPoint(centre), int64(0)
	leads := make(frontier, 0, usualFrontier).push(lead{member: member{id: root}})
	for k > 0 {
		next := leads[0]
		leads = leads.pop()
		c := &g.chunks[next.id]
		if c.level == 0 {
			k -= int(c.count)
			radius2 = max(radius2, p.farthest2(next.point, edge(0)))
			continue
		}
		for _, m := range c.members {
			leads = leads.push(lead{p.nearest2(m.point, edge(c.level-1)), m})
		}
	}
	return (math.Sqrt(float64(radius2))*(1+1e-6) + 0.5) / perMetre
}

// edge is the distance from a chunk's lowest coordinate to its highest.
func edge(level uint8) int32 { return 1<<shift(level) - 1 }

// nearest2 is the square of the least distance from p to a chunk.
func (p point) nearest2(corner point, edge int32) int64 {
	x := int64(max(corner.x-p.x, p.x-corner.x-edge, 0))
	y := int64(max(corner.y-p.y, p.y-corner.y-edge, 0))
	z := int64(max(corner.z-p.z, p.z-corner.z-edge, 0))
	return x*x + y*y + z*z
}

// farthest2 is the square of the greatest distance from p to a chunk.
func (p point) farthest2(corner point, edge int32) int64 {
	x := int64(max(p.x-corner.x, corner.x+edge-p.x))
	y := int64(max(p.y-corner.y, corner.y+edge-p.y))
	z := int64(max(p.z-corner.z, corner.z+edge-p.z))
	return x*x + y*y + z*z
}

// lead is a chunk that a search has yet to open.
type lead struct {
	dist2 int64
	member
}

// frontier is a heap of leads, nearest on top. container/heap would allocate
// for each.
type frontier []lead

// usualFrontier is room for nearly any search, and small enough for the stack.
const usualFrontier = 1024

func (f frontier) push(l lead) frontier {
	h := append(f, l)
	i := len(h) - 1
	for ; i > 0 && h[(i-1)/2].dist2 > l.dist2; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = l
	return h
}

// pop removes the top.
func (f frontier) pop() frontier {
	h := f
	n := len(h) - 1
	last, i := h[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h[child+1].dist2 < h[child].dist2 {
			child++
		}
		if h[child].dist2 >= last.dist2 {
			break
		}
		h[i], i = h[child], child
	}
	h[i] = last
	return h[:n]
}

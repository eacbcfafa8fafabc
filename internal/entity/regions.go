package entity

import (
	"math"

	"github.com/throngnet/throng/predict"
)

// Region names a square of chunks. It is so wide that only the entities in a player's own
// region and the eight around it can be shown to the player, or woken by it.
type Region chunk

// around yields r and its neighbours.
func (r Region) around(yield func(Region) bool) {
	x, y := chunk(r).xy()
	for _, dx := range [...]int32{0, -1, 1} {
		for _, dy := range [...]int32{0, -1, 1} {
			if !yield(Region(chunkOf(x+dx, y+dy))) {
				return
			}
		}
	}
}

// regions knows where there are entities, so that the players elsewhere cost nothing.
type regions struct {
	shift    int            // a region is two to this power of chunks wide
	occupied map[Region]int // counts the chunks that have entities
	// Since the last call of Entered, these have got their first entity, and one has
	// become visible everywhere.
	entered    []Region
	everywhere bool
}

func newRegions(cfg *Config) *regions {
	if cfg.Limits == nil {
		return nil
	}
	chunks := max(cfg.Limits.filled().Radius*hysteresis/cfg.ChunkSize, float64(cfg.WakeChunks))
	return &regions{shift: int(min(math.Ceil(math.Log2(chunks)), 31)), occupied: map[Region]int{}}
}

func (g *regions) of(c chunk) Region {
	x, y := c.xy()
	return Region(chunkOf(x>>g.shift, y>>g.shift))
}

// count notes that a chunk has got its first entity, or lost its last.
func (g *regions) count(c chunk, by int) {
	if g == nil {
		return
	}
	r := g.of(c)
	switch g.occupied[r] += by; g.occupied[r] {
	case 0:
		delete(g.occupied, r)
	case by:
		g.entered = append(g.entered, r)
	}
}

// RegionAt returns the region that holds pos.
func (w *World) RegionAt(pos predict.Vec3) Region { return w.chunks.regions.of(w.chunks.at(pos)) }

// Deserted reports whether no entity can concern a player in a region.
func (w *World) Deserted(r Region) bool {
	for near := range r.around {
		if w.chunks.regions.occupied[near] > 0 {
			return false
		}
	}
	return len(w.chunks.always.ids) == 0
}

// Entered calls f for each region that may have ceased to be deserted since the last call,
// if only for a moment. It reports whether all have.
func (w *World) Entered(f func(Region)) (all bool) {
	g := w.chunks.regions
	for _, r := range g.entered {
		for near := range r.around {
			f(near)
		}
	}
	all, g.entered, g.everywhere = g.everywhere, g.entered[:0], false
	return all
}

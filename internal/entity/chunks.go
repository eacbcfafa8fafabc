package entity

import (
	"iter"
	"math"
	"slices"

	"github.com/throngnet/throng/predict"
)

// chunk is a column of the world: its x and y, packed.
type chunk uint64

func chunkOf(x, y int32) chunk { return chunk(uint32(x))<<32 | chunk(uint32(y)) }

func (c chunk) xy() (x, y int32) { return int32(c >> 32), int32(c) }

func (w *World) chunkAt(p predict.Vec3) chunk {
	return chunkOf(int32(int64(math.Floor(p.X/w.cfg.ChunkSize))), int32(int64(math.Floor(p.Y/w.cfg.ChunkSize))))
}

// enter puts e in its chunk, or on the list of the always visible.
func (w *World) enter(e *Entity) {
	if e.always {
		w.always = append(w.always, e)
		return
	}
	e.chunk = w.chunkAt(e.state.Pos)
	if e.near = (links{next: w.chunks[e.chunk]}); e.near.next != nil {
		e.near.next.near.prev = e
	}
	w.chunks[e.chunk] = e
}

func (w *World) leave(e *Entity) {
	switch {
	case e.always:
		i := slices.Index(w.always, e)
		w.always = slices.Delete(w.always, i, i+1)
	case e.near.prev != nil:
		e.near.prev.near.next = e.near.next
	case e.near.next != nil:
		w.chunks[e.chunk] = e.near.next
	default:
		delete(w.chunks, e.chunk)
	}
	if e.near.next != nil {
		e.near.next.near.prev = e.near.prev
	}
	e.near = links{}
}

// Sleep starts a tick: it puts all but the always visible to sleep. Follow it
// with WakeAround for each chunk that holds a player.
func (w *World) Sleep() {
	w.round++
	clear(w.visited)
	w.awake = w.awake[:0]
	for _, e := range w.always {
		w.awake = append(w.awake, e.id)
	}
}

// WakeAround wakes the chunks near the one that holds pos. A second call for
// the same chunk costs one look-up.
func (w *World) WakeAround(pos predict.Vec3) {
	centre := w.chunkAt(pos)
	if _, done := w.visited[centre]; done || len(w.awake) == w.count {
		return
	}
	w.visited[centre] = struct{}{}
	cx, cy := centre.xy()
	n := int32(w.cfg.WakeChunks)
	for dx := -n; dx <= n; dx++ {
		for dy := -n; dy <= n; dy++ {
			for e := w.chunks[chunkOf(cx+dx, cy+dy)]; e != nil && e.woke != w.round; e = e.near.next {
				e.woke = w.round
				w.awake = append(w.awake, e.id)
			}
		}
	}
}

// Awake yields, once each, the entities woken since Sleep that still exist. The
// loop may change the world; what it spawns is first woken by the next tick.
func (w *World) Awake() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for _, id := range w.awake {
			if e := w.Get(id); e != nil && !yield(e) {
				return
			}
		}
	}
}

// AppendNear appends the entities within radius of pos, in no stated order.
func (w *World) AppendNear(dst []*Entity, pos predict.Vec3, radius float64) []*Entity {
	for _, e := range w.always {
		if squareDistance(e, pos) <= radius*radius {
			dst = append(dst, e)
		}
	}
	return w.appendPlaced(dst, pos, radius)
}

// appendPlaced is AppendNear without the always visible.
func (w *World) appendPlaced(dst []*Entity, pos predict.Vec3, radius float64) []*Entity {
	// A radius that covers more chunks than there are entities is cheaper to scan.
	if side := 2*radius/w.cfg.ChunkSize + 1; !(side*side <= float64(len(w.table))) {
		for e := range w.All() {
			if !e.always && squareDistance(e, pos) <= radius*radius {
				dst = append(dst, e)
			}
		}
		return dst
	}
	reach := predict.Vec3{X: radius, Y: radius}
	x0, y0 := w.chunkAt(pos.Sub(reach)).xy()
	x1, y1 := w.chunkAt(pos.Add(reach)).xy()
	for dx := range x1 - x0 + 1 {
		for dy := range y1 - y0 + 1 {
			for e := w.chunks[chunkOf(x0+dx, y0+dy)]; e != nil; e = e.near.next {
				if squareDistance(e, pos) <= radius*radius {
					dst = append(dst, e)
				}
			}
		}
	}
	return dst
}

func squareDistance(e *Entity, pos predict.Vec3) float64 {
	d := e.state.Pos.Sub(pos)
	return d.Dot(d)
}

package entity

import (
	"iter"
	"math"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// chunk is a column of the world: its x and y, packed.
type chunk uint64

func chunkOf(x, y int32) chunk { return chunk(uint32(x))<<32 | chunk(uint32(y)) }

func (c chunk) xy() (x, y int32) { return int32(c >> 32), int32(c) }

func (w *World) chunkAt(p predict.Vec3) chunk {
	return chunkOf(int32(int64(math.Floor(p.X/w.cfg.ChunkSize))), int32(int64(math.Floor(p.Y/w.cfg.ChunkSize))))
}

// residents are the entities of one chunk. Waking them reads only this list.
type residents struct {
	ids  []game.ID
	woke uint64 // the last round of waking that reached them
}

// enter puts e in its chunk, or on the list of the always visible.
func (w *World) enter(e *Entity) {
	list := &w.always
	if !e.always {
		e.chunk = w.chunkAt(e.state.Pos)
		if list = w.chunks[e.chunk]; list == nil {
			if n := len(w.spare); n > 0 {
				list, w.spare = w.spare[n-1], w.spare[:n-1]
			} else {
				list = &residents{ids: make([]game.ID, 0, 16)}
			}
			list.woke, w.chunks[e.chunk] = 0, list
		}
	}
	e.place, list.ids = len(list.ids), append(list.ids, e.id)
}

func (w *World) leave(e *Entity) {
	list := &w.always
	if !e.always {
		list = w.chunks[e.chunk]
	}
	last := len(list.ids) - 1
	moved := list.ids[last]
	list.ids[e.place], w.table[indexOf(moved)].place = moved, e.place
	if list.ids = list.ids[:last]; last == 0 && !e.always {
		delete(w.chunks, e.chunk)
		w.spare = append(w.spare, list)
	}
}

// Sleep starts a tick: it puts all but the always visible to sleep. Follow it
// with WakeAround for each chunk that holds a player.
func (w *World) Sleep() {
	w.round++
	clear(w.visited)
	w.awake = append(w.awake[:0], w.always.ids...)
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
			if list := w.chunks[chunkOf(cx+dx, cy+dy)]; list != nil && list.woke != w.round {
				list.woke, w.awake = w.round, append(w.awake, list.ids...)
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
	return w.appendPlaced(w.appendWithin(dst, &w.always, pos, radius), pos, radius)
}

func (w *World) appendWithin(dst []*Entity, list *residents, pos predict.Vec3, radius float64) []*Entity {
	for _, id := range list.ids {
		if e := w.table[indexOf(id)]; squareDistance(e, pos) <= radius*radius {
			dst = append(dst, e)
		}
	}
	return dst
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
			if list := w.chunks[chunkOf(x0+dx, y0+dy)]; list != nil {
				dst = w.appendWithin(dst, list, pos, radius)
			}
		}
	}
	return dst
}

func squareDistance(e *Entity, pos predict.Vec3) float64 {
	d := e.state.Pos.Sub(pos)
	return d.Dot(d)
}

package entity

import (
	"iter"
	"math"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/predict"
)

// chunk names a square of ground, of any height, by its packed x and y.
type chunk uint64

func chunkOf(x, y int32) chunk { return chunk(uint32(x))<<32 | chunk(uint32(y)) }

func (c chunk) xy() (x, y int32) { return int32(c >> 32), int32(c) }

// chunkList is the entities of one chunk. It holds IDs, so that waking a chunk does not
// have to read its entities.
type chunkList struct {
	ids  []game.ID
	woke uint64 // the last round in which they were woken
}

// chunkIndex finds entities by where they are, and keeps the list of those awake.
type chunkIndex struct {
	size    float64 // of a chunk, in metres
	lists   map[chunk]*chunkList
	spare   []*chunkList // emptied lists, for reuse
	always  chunkList    // the always visible, which are in no chunk
	regions *regions     // nil if the owner has no use for them

	round   uint64
	visited map[chunk]struct{} // the chunks around which this round has woken others
	awake   []game.ID
}

func (x *chunkIndex) at(p predict.Vec3) chunk {
	return chunkOf(int32(int64(math.Floor(p.X/x.size))), int32(int64(math.Floor(p.Y/x.size))))
}

// add puts e in its chunk, or on the list of the always visible.
func (x *chunkIndex) add(e *Entity) {
	list := &x.always
	if !e.always {
		e.chunk = x.at(e.state.Pos)
		if list = x.lists[e.chunk]; list == nil {
			if n := len(x.spare); n > 0 {
				list, x.spare = x.spare[n-1], x.spare[:n-1]
			} else {
				list = &chunkList{ids: make([]game.ID, 0, 16)}
			}
			list.woke, x.lists[e.chunk] = 0, list
			x.regions.count(e.chunk, 1)
		}
	} else if x.regions != nil {
		x.regions.everywhere = true
	}
	e.place, list.ids = len(list.ids), append(list.ids, e.id)
}

// remove moves the last entity of e's list, which it finds in table, into e's place.
func (x *chunkIndex) remove(e *Entity, table []*Entity) {
	list := &x.always
	if !e.always {
		list = x.lists[e.chunk]
	}
	last := len(list.ids) - 1
	moved := list.ids[last]
	list.ids[e.place], table[indexOf(moved)].place = moved, e.place
	if list.ids = list.ids[:last]; last == 0 && !e.always {
		delete(x.lists, e.chunk)
		x.regions.count(e.chunk, -1)
		x.spare = append(x.spare, list)
	}
}

func (x *chunkIndex) sleep() {
	x.round++
	clear(x.visited)
	x.awake = append(x.awake[:0], x.always.ids...)
}

// wake wakes the chunks within n of centre.
func (x *chunkIndex) wake(centre chunk, n int32) {
	if _, done := x.visited[centre]; done {
		return
	}
	x.visited[centre] = struct{}{}
	cx, cy := centre.xy()
	for dx := -n; dx <= n; dx++ {
		for dy := -n; dy <= n; dy++ {
			if list := x.lists[chunkOf(cx+dx, cy+dy)]; list != nil && list.woke != x.round {
				list.woke, x.awake = x.round, append(x.awake, list.ids...)
			}
		}
	}
}

// Sleep starts a tick: it puts all but the always visible to sleep. Follow it
// with WakeAround for each chunk that holds a player.
func (w *World) Sleep() { w.chunks.sleep() }

// WakeAround wakes the chunks near the one that holds pos. A second call for
// the same chunk costs one look-up.
func (w *World) WakeAround(pos predict.Vec3) {
	if len(w.chunks.awake) != w.count {
		w.chunks.wake(w.chunks.at(pos), int32(w.cfg.WakeChunks))
	}
}

// Awake yields, once each, the entities woken since Sleep that still exist. The
// loop may change the world; what it spawns is first woken by the next tick.
func (w *World) Awake() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		awake := w.chunks.awake
		for i, id := range awake {
			// Among many sleepers the awake are scattered in memory. Without these hints
			// BenchmarkTickAmongSleepers takes twice as long.
			if i+16 < len(awake) {
				prefetch.Value(&w.table[indexOf(awake[i+16])])
				prefetch.Value(w.table[indexOf(awake[i+8])])
			}
			if e := w.Get(id); e != nil && !yield(e) {
				return
			}
		}
	}
}

// AppendNear appends the entities within radius of pos, in no stated order.
func (w *World) AppendNear(dst []*Entity, pos predict.Vec3, radius float64) []*Entity {
	return w.appendInChunks(w.appendWithin(dst, &w.chunks.always, pos, radius), pos, radius)
}

func (w *World) appendWithin(dst []*Entity, list *chunkList, pos predict.Vec3, radius float64) []*Entity {
	for _, id := range list.ids {
		if e := w.table[indexOf(id)]; squareDistance(e, pos) <= radius*radius {
			dst = append(dst, e)
		}
	}
	return dst
}

// appendInChunks is AppendNear without the always visible.
func (w *World) appendInChunks(dst []*Entity, pos predict.Vec3, radius float64) []*Entity {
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
	x0, y0 := w.chunks.at(pos.Sub(reach)).xy()
	x1, y1 := w.chunks.at(pos.Add(reach)).xy()
	for dx := range x1 - x0 + 1 {
		for dy := range y1 - y0 + 1 {
			if list := w.chunks.lists[chunkOf(x0+dx, y0+dy)]; list != nil {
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

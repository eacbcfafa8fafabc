// Package interest decides who in a room is shown to whom, and who may link.
//
// A [World] holds a room's players, local or on other nodes, and a [Set] holds
// what one viewer has been told. [Worker.Round] compares the two and returns the
// changes to send. A round only reads its world, so many workers can run theirs at once,
// while nothing else uses it. Nothing here does I/O.
package interest

import (
	"math"

	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/grid"
)

const (
	// Size is how many of its nearest a viewer is promised.
	Size = wire.PoolSize
	// MaxShown is the most that a viewer without a horizon is shown. The room
	// above Size is the hysteresis at the rim.
	MaxShown = 560
	// MaxHorizon is the most that any viewer is shown.
	MaxHorizon = 1000
	// MaxSlots bounds a set, with the deleted entries that await release.
	MaxSlots = 2048
	// MaxSubjects is the most handles that a World can have in use.
	MaxSubjects = 1 << (32 - handleShift)
)

// Handle names a subject in one World. Handles are dense, from 0.
type Handle = grid.Handle

// Reach is how far a player's pool extends. Its numbers mean something only to
// a World, on any node. With the zero value a player is linked to nobody.
type Reach struct {
	Link uint32 // to its 510th neighbour: links begin within this
	Hold uint32 // to the last it may keep: links last within this
}

// subject is what a round reads for everyone near its viewer, kept small so
// that a whole room's fit in the processor's cache. filter_amd64.s relies on
// its layout.
type subject struct {
	limits [2]span // just past its Link and Hold, or zero if it is not linkable
	traits
	_ uint32 // filter_amd64.s puts the note here
}

// traits are a subject's tie-break bits, with flags above them.
type traits uint32

const (
	tieBits           = 10
	tieMask    traits = 1<<tieBits - 1
	isLinkable traits = 1 << tieBits
	isSized    traits = isLinkable << 1
	isPiled    traits = isSized << 1 // see pile
)

func (t *traits) set(flag traits, on bool) {
	if *t &^= flag; on {
		*t |= flag
	}
}

// body is the rest of a subject.
type body struct {
	pos   predict.Vec3
	size  float32
	reach Reach
	class uint8
	// It is in a grid when placed and not hidden.
	placed, hidden bool
}

// classSizes are the largest subjects in each of a world's grids. A search of a
// grid looks that much farther, so one giant does not widen every search.
var classSizes = [...]float64{0, 2, 16, 128, 1024, 16384, 4 * predict.MaxCoordinate}

// World is one room's subjects. The zero value is empty.
type World struct {
	// PoolSize makes pools smaller than Size, with their rims in proportion. It
	// must be the same on every node. Zero is Size.
	PoolSize int

	subjects []subject
	bodies   []body
	refs     []int32 // the entries that name each subject, and one until it is removed
	free     []Handle
	grids    [len(classSizes)]grid.Grid

	count      int      // of the present
	present    []uint64 // a bit for each handle that is in a grid
	departures uint64   // how often one of those bits was cleared
}

// Add makes a subject, which is linkable, has no size, and is seen by nobody
// until its first Move. Ties in distance are broken by key, which must be the
// same on every node: the player's ID.
func (w *World) Add(key uint64) Handle {
	h := Handle(len(w.subjects))
	if n := len(w.free); n > 0 {
		h, w.free = w.free[n-1], w.free[:n-1]
	} else {
		w.subjects, w.bodies, w.refs = append(w.subjects, subject{}), append(w.bodies, body{}), append(w.refs, 0)
		if h%64 == 0 {
			w.present = append(w.present, 0)
		}
	}
	const golden = 0x9E3779B97F4A7C15 // spreads keys that are not random
	w.subjects[h] = subject{traits: isLinkable | traits(key*golden>>(64-tieBits))}
	w.bodies[h], w.refs[h] = body{}, 1
	return h
}

// Remove ends a subject. Its handle is used again only after every set has
// released it, and until then may be passed only to Present and as a pin.
func (w *World) Remove(h Handle) {
	w.SetHidden(h, true)
	w.ref(h, -1)
}

func (w *World) ref(h Handle, by int32) {
	if w.refs[h] += by; w.refs[h] == 0 {
		w.free = append(w.free, h)
	}
}

// Len returns the number of subjects that are present.
func (w *World) Len() int { return w.count }

// Present reports whether h can be seen: placed, not hidden and not removed.
func (w *World) Present(h Handle) bool { return w.present[h/64]>>(h%64)&1 != 0 }

// Known reports whether any set holds h, which must not have been removed.
func (w *World) Known(h Handle) bool { return w.refs[h] > 1 }

// InUse reports whether h has not been removed, or some set still holds it.
func (w *World) InUse(h Handle) bool { return w.refs[h] > 0 }

// Move sets a subject's position.
func (w *World) Move(h Handle, pos predict.Vec3) {
	b := &w.bodies[h]
	b.pos, b.placed = pos, true
	w.file(h)
}

// Prefetch hints that h will soon move, in the steps of [grid.Grid.Prefetch].
func (w *World) Prefetch(h Handle, step int) {
	class := uint8(0)
	if step == 0 {
		prefetch.Value(&w.bodies[h])
	} else {
		class = w.bodies[h].class
	}
	w.grids[class].Prefetch(h, step)
}

// Order returns a subject's place on a tour of the world, as [grid.Grid.Order] does.
// It is false for one that is not present.
func (w *World) Order(h Handle) (place int, ok bool) {
	if !w.Present(h) {
		return 0, false
	}
	class := w.bodies[h].class
	for i := range class {
		place += w.grids[i].Len()
	}
	return place + w.grids[class].Order(h), true
}

// Position returns what Move last set.
func (w *World) Position(h Handle) predict.Vec3 { return w.bodies[h].pos }

// SetHidden makes a subject a spectator, or brings it back.
func (w *World) SetHidden(h Handle, hidden bool) {
	w.bodies[h].hidden = hidden
	w.file(h)
}

// SetSize sets the radius of a subject's bounds, in metres. Viewers measure to
// the bounds, both for their view radius and for their nearest.
func (w *World) SetSize(h Handle, size float64) {
	if !(size > 0) {
		size = 0
	}
	size = min(size, classSizes[len(classSizes)-1])
	b := &w.bodies[h]
	w.grids[b.class].Remove(h)
	for b.class = 0; size > classSizes[b.class]; {
		b.class++
	}
	b.size = float32(size)
	w.subjects[h].set(isSized, size > 0)
	w.file(h)
}

// SetLinkable says whether a subject may have direct links at all.
func (w *World) SetLinkable(h Handle, linkable bool) {
	w.subjects[h].set(isLinkable, linkable)
	w.SetReach(h, w.Reach(h))
}

// Reach returns what the subject's last round found, or SetReach set.
func (w *World) Reach(h Handle) Reach { return w.bodies[h].reach }

// SetReach is for subjects whose rounds run on another node.
func (w *World) SetReach(h Handle, r Reach) {
	sub := &w.subjects[h]
	w.bodies[h].reach, sub.limits = r, [2]span{}
	sub.set(isPiled, r.Link&^span(tieMask) == pileSpan && r.Hold&^span(tieMask) == pileSpan)
	if sub.traits&isLinkable != 0 {
		sub.limits = [2]span{min(r.Link, endless-1) + 1, min(r.Hold, endless-1) + 1}
	}
}

// Near appends the present subjects whose centres are at most radius from pos.
func (w *World) Near(dst []grid.Hit, pos predict.Vec3, radius float64) []grid.Hit {
	for i := range w.grids {
		dst = w.grids[i].Within(dst, pos, radius)
	}
	return dst
}

// file brings the grids into line with a subject's body.
func (w *World) file(h Handle) {
	b := &w.bodies[h]
	if b.placed && !b.hidden {
		w.grids[b.class].Move(h, b.pos)
		if !w.Present(h) {
			w.present[h/64] |= 1 << (h % 64)
			w.count++
		}
	} else if w.Present(h) {
		w.grids[b.class].Remove(h)
		w.present[h/64] &^= 1 << (h % 64)
		w.count--
		w.departures++
	}
}

// A span is a distance between two subjects, in a form that orders as an
// integer: the bits of its square as a float32, with the lowest replaced by the
// XOR of the two subjects' tie bits. So it is the same from both ends, and in a
// pile on one point, those who choose each other are mostly the same pairs.
type span = uint32

const endless span = math.MaxUint32

func toSpan(dist2 float32, a, b traits) span {
	return math.Float32bits(dist2+minDist2)&^span(tieMask) | span((a^b)&tieMask)
}

// minDist2 keeps spans clear of denormal numbers, which are slow.
const minDist2 = 1.0 / (1 << 30)

// spanUpTo returns the greatest span of a distance.
func spanUpTo(metres float64) span {
	if metres > 4*predict.MaxCoordinate {
		return endless
	}
	return toSpan(float32(metres*metres), tieMask, 0)
}

func metres(s span) float64 {
	return math.Sqrt(float64(math.Float32frombits(min(s, 0x7F800000)))) // endless is +Inf
}

// toBounds turns the square of a distance to a centre into that to its bounds.
// Inside the bounds it stays in order, or giants would all tie at zero.
func toBounds(dist2, size float32) float32 {
	if size == 0 {
		return dist2
	}
	d := float32(math.Sqrt(float64(dist2)))
	d = max(d-size, d/1024)
	return d * d
}

package grid

import "github.com/throngnet/throng/predict"

// Hit is a thing that a search found.
type Hit struct {
	Handle Handle
	Dist2  float32 // square metres
}

const (
	squareMetre = 1.0 / perMetre / perMetre
	// block is how many members are measured at once.
	block = 8
)

// Dist2 returns the square of the distance from a to b, exactly as a [Hit] would.
func Dist2(a, b predict.Vec3) float32 { return toPoint(a).dist2(toPoint(b)) }

// dist2 is the same from both ends and on every processor: the conversions
// forbid the compiler to fuse a product with a sum.
func (p point) dist2(q point) float32 {
	x, y, z := float32(p.x-q.x), float32(p.y-q.y), float32(p.z-q.z)
	return float32((float32(x*x) + float32(y*y) + float32(z*z)) * squareMetre)
}

// reach is a search for the members whose squared distance is within limit.
type reach struct {
	centre point
	limit  float32
	// half is half the edge of a cube around the centre, from which distance is
	// measured. That is how far a chunk is from a point, seen from the other end.
	half int32
}

// measurePortably writes the members that are in reach to dst, and counts them. dst
// has room for them all and a block more.
func (r *reach) measurePortably(dst []Hit, runs [][]member) (n int) {
	beyond := func(a, b int32) int32 { return max(a-b-r.half, b-a-r.half, 0) }
	for _, run := range runs {
		for _, m := range run {
			d := r.centre.dist2(m.point)
			if r.half > 0 {
				d = point{}.dist2(point{beyond(m.x, r.centre.x), beyond(m.y, r.centre.y), beyond(m.z, r.centre.z)})
			}
			if dst[n] = (Hit{Handle(m.id), d}); d <= r.limit {
				n++
			}
		}
	}
	return n
}

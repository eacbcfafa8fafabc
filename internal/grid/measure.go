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

// measurePortably writes the members that are within limit to dst, and counts
// them. dst has room for them all and a block more.
func measurePortably(dst []Hit, runs [][]member, centre point, limit float32) (n int) {
	for _, run := range runs {
		for i := range run {
			d := centre.dist2(run[i].point)
			if dst[n] = (Hit{Handle(run[i].id), d}); d <= limit {
				n++
			}
		}
	}
	return n
}

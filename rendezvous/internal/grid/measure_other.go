//go:build !amd64

package grid

func (r *reach) measure(dst []Hit, runs [][]member) int { return r.measurePortably(dst, runs) }

//go:build !amd64

package grid

func measure(dst []Hit, runs [][]member, centre point, limit float32) int {
	return measurePortably(dst, runs, centre, limit)
}

package grid

import "golang.org/x/sys/cpu"

func (r *reach) measure(dst []Hit, runs [][]member) int {
	if !cpu.X86.HasAVX2 {
		return r.measurePortably(dst, runs)
	}
	return measureAVX2(&dst[0], runs, r, &packings)
}

//go:noescape
func measureAVX2(dst *Hit, runs [][]member, r *reach, packings *[1 << block][block]uint8) int

// packings gives, for each set of lanes, the permutation that moves them to the
// front. It also undoes the order in which members fall into lanes, and allows for
// the order in which lanes are stored, so hits come out as their members lie.
var packings = func() (table [1 << block][block]uint8) {
	laneOf, storedFrom := [block]uint8{0, 4, 1, 5, 2, 6, 3, 7}, [block]int{0, 1, 4, 5, 2, 3, 6, 7}
	for set := range table {
		n := 0
		for _, lane := range laneOf {
			if set>>lane&1 != 0 {
				table[set][storedFrom[n]] = lane
				n++
			}
		}
	}
	return table
}()

package entity

import (
	"cmp"
	"slices"
)

// class is a kind of update. When the budget is short, each kind has a share of it, so
// that no amount of one holds up another.
type class uint8

const (
	classRemoval class = iota
	classSpawn
	classFields
	classMotion
	classes
)

// byteCost is what a byte costs each class. Motion has half a share, since records
// of the other kinds carry it too.
var byteCost = [classes]int{classRemoval: 1, classSpawn: 1, classFields: 1, classMotion: 2}

// fairQueue is a fair queue between the classes. It holds what each has spent
// beyond the one that is furthest behind.
type fairQueue [classes]int

// pick appends to dst the updates that go first, for as long as fits accepts the total of
// their bytes. It reorders due.
func (sh *fairQueue) pick(dst, due []update, fits func(bytes int) bool) []update {
	slices.SortFunc(due, func(a, b update) int {
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.slot, b.slot))
	})
	var queues [classes][]update
	for start, i := 0, 0; i < len(due); i++ {
		if due[i].class != due[start].class {
			start = i
		}
		queues[due[i].class] = due[start : i+1]
	}
	for bytes := 0; ; {
		next := classes
		for c := range classes {
			if len(queues[c]) > 0 && (next == classes || sh[c] < sh[next]) {
				next = c
			}
		}
		if next == classes {
			return dst
		}
		// A class with nothing to send must not build up credit.
		least := sh[next]
		for c := range sh {
			sh[c] = max(sh[c]-least, 0)
		}
		n := queues[next][0]
		if bytes += n.size(); !fits(bytes) {
			return dst
		}
		sh[next] += n.size() * byteCost[next]
		dst, queues[next] = append(dst, n), queues[next][1:]
	}
}

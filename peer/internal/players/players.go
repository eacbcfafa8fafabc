// Package players numbers the other players that a peer knows of.
//
// Each part of a peer keeps what it knows of them in a slice of its own, by that
// number. So nobody reaches into another's data, and each loop touches little memory.
package players

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
)

// Index is a player's number. Unlike its slot at the server, it lasts through reconnections.
type Index int32

// None is the index of nobody.
const None Index = -1

// Max is a full known set, and one more from before a reconnection.
const Max = 2 * wire.Slots

// Table maps IDs to indexes, and lists the players whose path must be worked out
// again. The zero value is ready.
type Table struct {
	ids     []game.ID // zero at a free index
	byID    map[game.ID]Index
	free    []Index
	columns []func(Index)

	touched   []Index
	isTouched []bool
}

// Attach has the table keep an element in a slice for every index, and set it to
// blank whenever that index is made or freed. Call it before the first Add.
func Attach[T any](t *Table, column *[]T, blank T) {
	t.columns = append(t.columns, func(i Index) {
		if int(i) == len(*column) {
			*column = append(*column, blank)
		}
		(*column)[i] = blank
	})
}

// Add gives a new player an index, unless the table is full.
func (t *Table) Add(id game.ID) (Index, bool) {
	if len(t.byID) == Max {
		return None, false
	}
	if t.byID == nil {
		t.byID = map[game.ID]Index{}
	}
	i := Index(len(t.ids))
	if n := len(t.free); n > 0 {
		i, t.free = t.free[n-1], t.free[:n-1]
	} else {
		t.ids, t.isTouched = append(t.ids, 0), append(t.isTouched, false)
		t.blank(i)
	}
	t.ids[i], t.byID[id] = id, i
	return i, true
}

// Remove frees an index.
func (t *Table) Remove(i Index) {
	delete(t.byID, t.ids[i])
	t.ids[i], t.free = 0, append(t.free, i)
	t.blank(i)
}

func (t *Table) blank(i Index) {
	for _, blank := range t.columns {
		blank(i)
	}
}

// Find returns a player's index.
func (t *Table) Find(id game.ID) (Index, bool) {
	i, ok := t.byID[id]
	return i, ok
}

// ID returns the player at an index, or zero.
func (t *Table) ID(i Index) game.ID { return t.ids[i] }

// Len is the number of players.
func (t *Table) Len() int { return len(t.byID) }

// All yields the index of every player. The loop may remove them.
func (t *Table) All(yield func(Index) bool) {
	for i, id := range t.ids {
		if id != 0 && !yield(Index(i)) {
			return
		}
	}
}

// Touch says that something has changed which a player's path depends on.
func (t *Table) Touch(i Index) {
	if !t.isTouched[i] {
		t.isTouched[i], t.touched = true, append(t.touched, i)
	}
}

// DrainTouched calls f once for each player who has been touched since the last call.
func (t *Table) DrainTouched(f func(Index)) {
	for _, i := range t.touched {
		if t.isTouched[i] = false; t.ids[i] != 0 {
			f(i)
		}
	}
	t.touched = t.touched[:0]
}

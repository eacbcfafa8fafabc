package players

import (
	"slices"
	"testing"

	"github.com/throngnet/throng/internal/game"
)

func TestAFreedIndexIsBlankWhenItIsUsedAgain(t *testing.T) {
	var table Table
	var column []string
	Attach(&table, &column, "blank")
	first, _ := table.Add(7)
	second, _ := table.Add(8)
	column[first], column[second] = "seven", "eight"
	table.Remove(first)
	again, _ := table.Add(9)
	if _, found := table.Find(7); found || again != first || !slices.Equal(column, []string{"blank", "eight"}) {
		t.Errorf("index %d after %d, with %q", again, first, column)
	}
}

func TestTouchedPlayersComeOnceUnlessRemoved(t *testing.T) {
	var table Table
	for id := range game.ID(3) {
		table.Add(id + 1)
	}
	for _, i := range []Index{2, 0, 2, 1} {
		table.Touch(i)
	}
	table.Remove(1)
	var got []Index
	for range 2 {
		table.DrainTouched(func(i Index) { got = append(got, i) })
	}
	if !slices.Equal(got, []Index{2, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestTheTableIsBounded(t *testing.T) {
	var table Table
	for id := range game.ID(Max + 1) {
		if _, ok := table.Add(id + 1); ok != (id < Max) {
			t.Fatalf("player %d: %v", id, ok)
		}
	}
}

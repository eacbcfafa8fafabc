package feed

import (
	"bytes"
	"testing"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/tiers"
)

func newSet(n game.ID) *Set {
	table := new(players.Table)
	s := New(table)
	for id := range n {
		table.Add(id + 1)
	}
	return s
}

func TestAnUpdateFromBeforeAnAddIsAboutTheLastOccupant(t *testing.T) {
	s := newSet(2)
	s.NextBatch()
	s.Place(0, 5)
	s.NextBatch()
	s.Vacate(0)
	s.Place(1, 5)
	if _, ok := s.Since(5, 1); ok {
		t.Error("an old update was taken")
	}
	// However long the player stays, its Add must not come to look like the future.
	for range 1 << 17 {
		if i, ok := s.Since(5, s.batch); !ok || i != 1 {
			t.Fatalf("an update after batch %d was refused", s.batch)
		}
		s.NextBatch()
	}
}

func TestOnlyTheLatestWantIsSentAndOnlyAFastOneAtOnce(t *testing.T) {
	s, shown := newSet(1), func(players.Index) bool { return true }
	s.Place(0, 5)
	if s.SetWant(0, wire.Fed(tiers.Far), true, false) || !s.SetWant(0, wire.Fed(tiers.Target), true, false) {
		t.Error("the wrong ask was urgent")
	}
	want, start := wire.BeginAsks(nil, 0)
	want = wire.End(wire.AppendAsk(want, 5, wire.Fed(tiers.Target)), start)
	if got := s.AppendAsks(nil, shown); !bytes.Equal(got, want) || s.AppendAsks(nil, shown) != nil {
		t.Errorf("got %x, want %x once", got, want)
	}
}

func TestANewConnectionKnowsNobody(t *testing.T) {
	s := newSet(1)
	s.Place(0, 5)
	s.SetComplete()
	s.Reset()
	if _, taken := s.At(5); taken || s.Has(0) || s.Len() != 0 || s.Complete() {
		t.Errorf("%+v", s.members)
	}
}

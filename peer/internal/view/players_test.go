package view

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
)

func shownPlayer(t *testing.T) (*Players, players.Index, *events.Queue) {
	model, err := predict.NewModel(nil, nil, predict.Space{})
	if err != nil {
		t.Fatal(err)
	}
	c, table := new(clock.Clock), new(players.Table)
	c.Advance(0)
	q := events.NewQueue(c)
	v := NewPlayers(c, table, q, model)
	i, _ := table.Add(7)
	v.SetShown(i, true)
	return v, i, q
}

func TestTheNewestStateWins(t *testing.T) {
	v, i, _ := shownPlayer(t)
	for _, k := range []struct {
		age   wire.Stamp
		taken bool
	}{{100, true}, {100, false}, {200, false}, {0, true}} {
		if s := (wire.Sample{Stamp: v.clock.Stamp() - k.age}); v.Update(i, &s, Viewing{NextWithin: time.Second}) != k.taken {
			t.Errorf("%+v", k)
		}
	}
	if n := v.At(i).Updates(); n != 2 {
		t.Errorf("%d updates", n)
	}
}

func TestAShortPositionNeedsAWholeOneSinceTheLastTeleport(t *testing.T) {
	v, i, _ := shownPlayer(t)
	first := wire.Sample{Stamp: v.clock.Stamp()}
	before := v.Unwrap(i, &wire.Sample{})
	v.Update(i, &first, Viewing{NextWithin: time.Second})
	if after, jumped := v.Unwrap(i, &wire.Sample{}), v.Unwrap(i, &wire.Sample{Teleports: 1}); before || !after || jumped {
		t.Errorf("with none %v, with one %v, after a teleport %v", before, after, jumped)
	}
}

func TestFieldsRaiseEventsOnlyAfterEntering(t *testing.T) {
	v, i, q := shownPlayer(t)
	var set fields.Set
	if err := errors.Join(set.Put("name", []byte("Ada")), v.ReplaceFields(i, set.Public(), true)); err != nil {
		t.Fatal(err)
	}
	for e := range q.Drain {
		t.Errorf("entering raised %+v", e)
	}
	if err := v.ReplaceFields(i, nil, false); err != nil {
		t.Fatal(err)
	}
	var names []string
	for e := range q.Drain {
		names = append(names, e.Name)
	}
	if !slices.Equal(names, []string{"name"}) || v.At(i).Fields().Len() != 0 {
		t.Errorf("a description without fields raised %q", names)
	}
}

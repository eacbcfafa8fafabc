package riding

import (
	"math"
	"testing"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// chain shows the players 1 and up at the origin, facing +y. Each sits a metre ahead of its parent.
func chain(t *testing.T, parents ...game.ID) *Riders {
	model, err := predict.NewModel(nil, nil, predict.Space{})
	if err != nil {
		t.Fatal(err)
	}
	c, table := new(clock.Clock), new(players.Table)
	c.Advance(0)
	q := events.NewQueue(c)
	v := view.NewPlayers(c, table, q, model)
	r := NewRiders(Config{
		Clock: c, Table: table, Model: model, View: v, Avatar: avatar.New(99, c, model, nil),
		Entities: view.NewEntities(c, q, model, nil), Dismounted: func(players.Index, predict.Vec3) {},
	})
	for n, parent := range parents {
		i, _ := table.Add(game.ID(n + 1))
		v.SetShown(i, true)
		s := wire.SampleOf(&predict.State{Yaw: math.Pi / 2})
		s.Stamp = c.Stamp()
		v.Update(i, &s, view.Viewing{})
		var set fields.Set
		seat := wire.Seat{Parent: parent, Offset: wire.Sample{Stamp: c.Stamp(), Pos: wire.PointOf(predict.Vec3{X: 1})}}
		if set.Put(fields.Seat, seat.Append(nil)) != nil || v.ReplaceFields(i, set.Public(), true) != nil {
			t.Fatal("the seat was refused")
		}
		r.FieldsChanged(i, true)
	}
	r.Tick()
	return r
}

func TestARiderOnARiderIsDrawnThroughBothAndPromotesBoth(t *testing.T) {
	r := chain(t, 0, 1, 2)
	var s predict.State
	if r.Draw(2, r.cfg.Clock.Now(), &s); s.Pos.Sub(predict.Vec3{Y: 2}).Len() > 0.01 {
		t.Errorf("drawn at %v", s.Pos)
	}
	subjects := []tiers.Subject{{Tier: tiers.Far}, {Tier: tiers.Far}, {Tier: tiers.Close}}
	if r.Promote(subjects); subjects[0].Tier != tiers.Close || subjects[1].Tier != tiers.Close {
		t.Errorf("got %+v", subjects)
	}
}

func TestPlayersWhoClaimACycleAreDrawnOnFoot(t *testing.T) {
	r := chain(t, 3, 1, 2)
	for i := range players.Index(3) {
		if parent, _ := r.Parent(i); parent != 0 {
			t.Errorf("player %d is drawn on %v", i+1, parent)
		}
	}
}

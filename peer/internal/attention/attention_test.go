package attention

import (
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// line returns a ranking of 200 players who stand behind the viewer, the first nearest.
func line(t *testing.T) *Ranking {
	model, err := predict.NewModel(nil, nil, predict.Space{})
	if err != nil {
		t.Fatal(err)
	}
	c, table := new(clock.Clock), new(players.Table)
	c.Advance(0)
	v := view.NewPlayers(c, table, events.NewQueue(c), model)
	k := New(Config{
		Clock: c, Table: table, View: v, Avatar: avatar.New(1000, c, model, nil), Model: model, Packets: tiers.DefaultPackets,
		Riders: riding.NewRiders(riding.Config{Table: table, View: v, Model: model}), Download: NewDownload(c, socket.New(c, tiers.Budget{}.OrDefault()), 0),
	})
	for id := game.ID(1); id <= 200; id++ {
		i, _ := table.Add(id)
		v.SetShown(i, true)
		k.Enter(i)
		s := wire.SampleOf(&predict.State{Pos: predict.Vec3{X: -float64(id)}})
		s.Stamp = c.Stamp()
		v.Update(i, &s, view.Viewing{NextWithin: time.Minute})
	}
	return k
}

func TestWhatTheGameSaysRaisesAFarPlayer(t *testing.T) {
	const far players.Index = 199
	for name, raise := range map[string]func(*Ranking){
		"target":      func(k *Ranking) { k.SetTargets([]game.ID{200}) },
		"weight":      func(k *Ranking) { k.SetWeight(200, 1000) },
		"interaction": func(k *Ranking) { k.Interact(200, true) },
	} {
		k := line(t)
		if k.Rank(false); k.Tier(0) != tiers.Target || k.Tier(far) < tiers.Far-1 {
			t.Fatalf("the nearest has tier %d and the farthest %d", k.Tier(0), k.Tier(far))
		}
		raise(k)
		if refreshed := k.Rank(false); k.Tier(far) > tiers.Close || !slices.Contains(refreshed, far) {
			t.Errorf("%s: tier %d", name, k.Tier(far))
		}
	}
}

func TestACrowdThatTalksToUsRaisesOnlyTwo(t *testing.T) {
	k := line(t)
	for id := game.ID(100); id <= 200; id++ {
		k.Interact(id, false)
	}
	k.Rank(false)
	raised := 0
	for i := players.Index(99); i < 200; i++ {
		if k.Tier(i) <= tiers.Close {
			raised++
		}
	}
	if raised != 2 {
		t.Errorf("%d were raised", raised)
	}
}

package entity

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

func TestAwakeAndNearMatchBruteForceWhileTheLoopChangesTheWorld(t *testing.T) {
	w, rng := NewWorld(Config{ChunkSize: 16, WakeChunks: 2}), rand.New(rand.NewPCG(1, 1))
	cell := func(v float64) float64 { return math.Floor(v / 16) }
	for i := range 300 {
		players := []predict.Vec3{{X: rng.Float64()*200 - 100}, {Y: rng.Float64()*200 - 100}, {X: -1, Y: -1}}
		want, near := map[game.ID]bool{}, 0
		for e := range w.All() {
			for _, p := range players {
				if at := e.state.Pos; e.always || max(math.Abs(cell(at.X)-cell(p.X)), math.Abs(cell(at.Y)-cell(p.Y))) <= 2 {
					want[e.id] = true
				}
			}
			if e.state.Pos.Sub(players[0]).Len() <= float64(i) {
				near++
			}
		}
		if got := len(w.AppendNear(nil, players[0], float64(i))); got != near {
			t.Fatalf("%d within %d m, want %d", got, i, near)
		}
		w.Sleep()
		for _, p := range players {
			w.WakeAround(p)
		}
		for e := range w.Awake() {
			if !want[e.id] || !e.live {
				t.Fatalf("%v at %v was woken twice or wrongly", e.id, e.state.Pos)
			}
			if delete(want, e.id); rng.IntN(8) == 0 {
				chaos(t, w, rng, epoch)
			}
		}
		for id := range want {
			if w.Get(id) != nil {
				t.Fatalf("%v slept", id)
			}
		}
		chaos(t, w, rng, epoch)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	r := newRig(t, 1, Limits{})
	w, old := r.world, r.spawn(0, 0)
	w.Remove(old)
	id := r.spawn(1, 1)
	before := w.Version()
	spawn := func(s Spec) error { _, err := w.Spawn(epoch, s); return err }
	for i, c := range []struct{ got, want error }{
		{w.Move(epoch, old, at(0, 0)), ErrGone},
		{w.SetField(old, "a", nil), ErrGone},
		{w.DeleteField(7, "a"), ErrGone},
		{w.SetAlwaysVisible(0, true), ErrGone},
		{w.Teleport(epoch, id, at(math.NaN(), 0)), predict.ErrInvalidState},
		{w.SetField(id, "", nil), fields.ErrName},
		{w.SetField(id, "a", make([]byte, MaxFieldBytes-4)), fields.ErrTooLarge},
		{spawn(Spec{State: at(math.Inf(1), 0)}), predict.ErrInvalidState},
		{spawn(Spec{Fields: map[string][]byte{"a": make([]byte, MaxFieldBytes)}}), fields.ErrTooLarge},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
	if w.Remove(old) || w.Version() != before || w.Len() != 1 {
		t.Fatal("the world changed")
	}
}

func sameWorlds(t *testing.T, got, want *World) {
	t.Helper()
	for e := range want.All() {
		if c := got.Get(e.id); c == nil || c.kind != e.kind || c.always != e.always || c.pose != e.pose || !c.fields.Equal(&e.fields) {
			t.Fatalf("the replica has %+v, want %+v", c, e)
		}
	}
	if got.Len() != want.Len() {
		t.Fatalf("the replica has %d entities, want %d", got.Len(), want.Len())
	}
}

func TestReplicaServesViewersAndTakesOver(t *testing.T) {
	r, owner := newRig(t, 2, Limits{}), NewWorld(Config{})
	var have Version
	mirror := func(limit int) {
		var b []byte
		b, have = owner.AppendChanges(nil, have, limit)
		r.must(r.world.Apply(b))
	}
	for range 300 {
		chaos(t, owner, r.rng, r.time())
	}
	r.run(10*time.Second, func() {
		chaos(t, owner, r.rng, r.time())
		mirror(r.rng.IntN(6000))
	})
	mirror(math.MaxInt)
	sameWorlds(t, r.world, owner)
	r.run(2*time.Second, nil)
	r.converged()

	// The roles change, and the old owner starts again as a replica.
	lost, err := owner.Spawn(r.time().Add(-time.Minute), Spec{})
	r.must(err)
	owner.BeginResync()
	have = 0
	r.run(5*time.Second, func() {
		chaos(t, r.world, r.rng, r.time())
		var b []byte
		b, have = r.world.AppendChanges(nil, have, math.MaxInt)
		r.must(owner.Apply(b))
	})
	if owner.EndResync(); owner.Get(lost) != nil {
		t.Fatal("an entity that only the old owner had is still there")
	}
	r.run(2*time.Second, nil)
	r.converged()
	sameWorlds(t, owner, r.world)
	if b, _ := r.world.AppendChanges(nil, have, math.MaxInt); len(b) != 0 {
		t.Fatalf("%d bytes for no change", len(b))
	}
}

func TestViewerFollowsAnEntityThatAReplicaLosesAndRegains(t *testing.T) {
	r, owner := newRig(t, 1, Limits{}), NewWorld(Config{})
	id, err := owner.Spawn(r.time(), Spec{State: at(1, 1)})
	r.must(err)
	for x := range 2 {
		r.must(owner.Move(r.time(), id, at(float64(x), 5)))
		r.world.BeginResync()
		r.world.EndResync()
		b, _ := owner.AppendChanges(nil, 0, math.MaxInt)
		r.must(r.world.Apply(b))
		r.run(time.Second, nil)
		r.converged()
	}
}

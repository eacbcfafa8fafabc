package peertest

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

func TestRecallCountsTiesAsRight(t *testing.T) {
	// Seat 0 looks. Its 3 nearest are seat 1 and any two of seats 2, 3 and 4.
	xs := []float64{0, 1, 5, 5, -5, 9}
	s := &swarm{seats: make([]seat, len(xs)), joined: len(xs)}
	for i, x := range xs {
		s.truth = append(s.truth, predict.State{Pos: predict.Vec3{X: x}})
		s.seatOf.Put(peer.ID(100+i), i)
	}
	for _, c := range []struct {
		shown []peer.ID
		want  int
	}{{[]peer.ID{101, 102, 103}, 3}, {[]peer.ID{101, 104, 103}, 3}, {[]peer.ID{102, 103, 104}, 2}, {[]peer.ID{101, 105, 999}, 1}} {
		s.shown = nil
		for _, id := range c.shown {
			s.shown = append(s.shown, peer.Player{ID: id})
		}
		if found, wanted := s.nearestShown(&s.seats[0], 3, 0); found != c.want || wanted != 3 {
			t.Errorf("showing %v: %d of %d, want %d", c.shown, found, wanted, c.want)
		}
	}
}

func TestKthSmallestAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.Map(rapid.IntRange(0, 30), func(n int) float64 { return float64(n) })
		v := rapid.SliceOfN(whole, 17, 200).Draw(t, "values")
		k := rapid.IntRange(0, len(v)-1).Draw(t, "k")
		if want := slices.Sorted(slices.Values(v))[k]; kthSmallest(v, k) != want {
			t.Fatalf("want %v", want)
		}
	})
}

func TestViewAttributesTimeAndFlickers(t *testing.T) {
	const s = time.Second
	v := &view{offset: 100 * s}
	v.Shown(99*s, 7, 7)
	v.Sampled(99*s, 7, 7, 1) // It is in no tier until it is ranked.
	v.Shown(100*s, 7, 3)
	v.Sampled(100*s, 7, 3, 2)
	v.Shown(102*s, 7, 0)
	v.Sampled(102*s, 7, 0, 3)
	v.Hidden(103*s, 7)
	v.Shown(103*s, 7, 7) // 4 s after it first entered
	v.Shown(104*s, 7, 0)
	v.Hidden(109*s, 7)
	v.Shown(109*s, 7, 7)
	v.Shown(109*s, 7, 1)
	want := viewCounts{tierCounts: tierCounts{samples: [8]int64{0: 1, 3: 1}, occupied: [8]float64{6, 1, 0, 2}}, entered: 3, flickers: 1}
	if got := v.take(10 * s); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestALateBeatIsCountedAsMissed(t *testing.T) {
	b := ticker{rate: 10}
	for now := time.Duration(0); now < 2*time.Second; now += time.Millisecond {
		if now < 500*time.Millisecond || now >= 1500*time.Millisecond {
			b.due(now)
		}
	}
	if b.done != 11 || b.missed != 9 {
		t.Errorf("played %d and missed %d of 20", b.done, b.missed)
	}
}

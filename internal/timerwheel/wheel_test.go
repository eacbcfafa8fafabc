package timerwheel

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheWheelAgreesWithASortedList(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var w Wheel[int]
	var list []Timer[int]
	for i := range 5000 {
		due := w.Now() + 1 + Tick(rng.IntN(1+i/10)) // the waits lengthen, so the wheel grows while in use
		w.Add(i, due)
		list = append(list, Timer[int]{i, due})
		slices.SortStableFunc(list, func(a, b Timer[int]) int { return cmp.Compare(a.Due, b.Due) })
		w.Advance(w.Now() + Tick(rng.IntN(5)-1))
		next, ok := w.Next()
		if !ok || next != max(list[0].Due, w.Now()) || w.Lag() != max(w.Now()-list[0].Due, 0) {
			t.Fatalf("at %d the first is %v, but Next is %d, %v and Lag %d", w.Now(), list[0], next, ok, w.Lag())
		}
		limit, n := rng.IntN(4), 0
		for n < min(limit, len(list)) && list[n].Due <= w.Now() {
			n++
		}
		if got := w.Take(limit); !slices.Equal(got, list[:n]) {
			t.Fatalf("at %d took %v, want %v", w.Now(), got, list[:n])
		}
		list = list[n:]
	}
}

func TestATimerForThePastExpiresAtOnce(t *testing.T) {
	var w Wheel[string]
	w.Advance(1 << 40)
	w.Add("late", 1<<40-3)
	if lag, got := w.Lag(), w.Take(2); lag != 3 || len(got) != 1 || got[0].Value != "late" {
		t.Errorf("took %v, with a lag of %d", got, lag)
	}
	if _, ok := w.Next(); ok {
		t.Error("an empty wheel has a next tick")
	}
}

func TestASteadyWheelDoesNotAllocate(t *testing.T) {
	var w Wheel[int]
	for i := range 100 {
		w.Add(i, Tick(1+i%10))
	}
	if n := testing.AllocsPerRun(10, func() {
		for range 100 {
			w.Advance(w.Now() + 1)
			for _, timer := range w.Take(100) {
				w.Add(timer.Value, w.Now()+10)
			}
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

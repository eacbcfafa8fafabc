package pacing

import (
	"testing"
	"time"

	"github.com/throngnet/throng/rendezvous/internal/interest"
)

func TestSheddingSlowsOnlyTheCalmPools(t *testing.T) {
	p := Pacer{Ballast: 60_000}
	var busy time.Duration
	run := func(share float64) (calm, lively time.Duration) {
		for range 30 {
			p.Now += time.Second
			busy += time.Duration(share * float64(time.Second))
			p.Shed(busy)
		}
		pace := p.For(0)
		return pace.Period(interest.MaxInterval + pace.RoundDelay()), pace.Period(interest.MinInterval + pace.RoundDelay())
	}
	usual, _ := run(0.65)
	if calm, lively := run(0.9); calm <= usual || calm > 5*time.Second || lively != usual {
		t.Errorf("under load rounds are %v and %v apart, and usually %v", calm, lively, usual)
	}
	if calm, _ := run(0.65); calm == usual {
		t.Error("it took back the shedding that had helped")
	}
	if calm, _ := run(0.3); calm != usual {
		t.Errorf("rounds stay %v apart with time to spare", calm)
	}
}

func TestRoomsArePacedTogetherOnlyAfterAnOverload(t *testing.T) {
	p := Pacer{Now: time.Minute, Local: 45_000, Remote: 100_000}
	if p.For(4000).Busy() || !p.For(5000).Busy() || p.For(15_000).RoundDelay() != 0 {
		t.Error("a room's pace depends on other rooms or nodes")
	}
	p.Shed(p.Now)
	if !p.For(4000).Busy() || p.For(Small).Busy() {
		t.Error("an overload must slow the large rooms, and only those")
	}
	if p.Now += crowdedFor; p.For(4000).Busy() {
		t.Error("the rooms stay paced together")
	}
}

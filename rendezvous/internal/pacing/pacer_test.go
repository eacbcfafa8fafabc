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
		return p.Period(interest.MaxInterval + p.RoundDelay()), p.Period(interest.MinInterval + p.RoundDelay())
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

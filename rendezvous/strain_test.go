package rendezvous

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/pool"
)

func TestAStrainedServerSlowsOnlyTheCalmPools(t *testing.T) {
	var c core
	c.wheel.ballast = 60_000
	run := func(share float64) (calm, lively time.Duration) {
		for range 30 {
			c.now += time.Second
			c.stats.Busy += time.Duration(share * float64(time.Second))
			c.strain.follow(c.now, c.stats.Busy)
		}
		return c.period(pool.MaxInterval + c.roundDelay()), c.period(pool.MinInterval + c.roundDelay())
	}
	usual, _ := run(0.65)
	if calm, lively := run(0.9); calm <= usual || calm > 5*time.Second || lively != usual {
		t.Errorf("under strain rounds are %v and %v apart, and usually %v", calm, lively, usual)
	}
	if calm, _ := run(0.65); calm == usual {
		t.Error("it took back the relief that had helped")
	}
	if calm, _ := run(0.3); calm != usual {
		t.Errorf("rounds stay %v apart with time to spare", calm)
	}
}

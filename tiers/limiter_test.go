package tiers

import (
	"math/rand/v2"
	"testing"
	"time"
)

// worstSecond returns the most datagrams and bytes in any closed second.
func worstSecond(log []departure) (packets, bytes int) {
	first, sum := 0, 0
	for i, d := range log {
		for sum += d.size; d.at-log[first].at > time.Second; first++ {
			sum -= log[first].size
		}
		packets, bytes = max(packets, i-first+1), max(bytes, sum)
	}
	return packets, bytes
}

func TestBudgetHoldsInEverySecond(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		packets, bytes := 16+rng.IntN(500), 1300+rng.IntN(30000)
		stall := func() time.Duration {
			if rng.IntN(100) == 0 {
				return time.Duration(rng.Int64N(int64(3 * time.Second)))
			}
			return 0
		}
		l := NewLimiter(Budget{packets, bytes})
		var log []departure
		for now := time.Duration(0); now < time.Minute; now += time.Duration(rng.Int64N(int64(2*tick))) + stall() {
			batch := len(log)
			for size := 62; l.Allow(now, size); size = 30 + rng.IntN(1+rng.IntN(1+rng.IntN(1200))) {
				log = append(log, departure{size: size})
			}
			now += stall()
			l.Flushed(now)
			for i := batch; i < len(log); i++ {
				log[i].at = now
			}
		}
		if p, b := worstSecond(log); p > packets || b > bytes || p < packets/2 && b < bytes/2 {
			t.Errorf("seed %d: %d datagrams of %d, and %d bytes of %d", seed, p, packets, b, bytes)
		}
	}
}

func TestDeliversTheBudgetEvenly(t *testing.T) {
	for _, timer := range []time.Duration{time.Millisecond, 15600 * time.Microsecond, tick} {
		l, total := NewLimiter(Budget{256, 16000}), 0
		for now := time.Duration(0); now < 20*time.Second; now += timer {
			n := 0
			for ; l.Allow(now, 62); n++ {
			}
			l.Flushed(now)
			if total += n; n > 10 {
				t.Fatalf("timer %v: a burst of %d", timer, n)
			}
		}
		if share := float64(total) / (20 * 256); share < 0.98 {
			t.Errorf("timer %v: %.3f of the budget", timer, share)
		}
	}
}

func TestLargeDatagramGetsThrough(t *testing.T) {
	l := NewLimiter(Budget{256, 16000})
	for now := time.Duration(0); now < 3150*time.Millisecond; now += tick {
		if now >= 3*time.Second && l.Allow(now, 1228) {
			return
		}
		for l.Allow(now, 62) {
		}
		l.Flushed(now)
	}
	t.Error("shut out for 150 ms")
}

func TestLoweredBudgetCountsWhatWasSent(t *testing.T) {
	l := NewLimiter(Budget{256, 16000})
	var log []departure
	for now := time.Duration(0); now < 5*time.Second; now += tick {
		if now == 2*time.Second {
			l.SetBudget(Budget{256, 4000})
		}
		for l.Allow(now, 62) {
			log = append(log, departure{now, 62})
			if _, bytes := l.Used(now); now >= 2*time.Second && bytes > 4000 {
				t.Fatalf("%d bytes at %v", bytes, now)
			}
		}
		l.Flushed(now)
	}
	if last := log[len(log)-1].at; last < 4500*time.Millisecond {
		t.Errorf("nothing was sent after %v", last)
	}
}

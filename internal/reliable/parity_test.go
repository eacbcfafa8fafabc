package reliable

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestAnyEnoughShardsRebuildAMessage(t *testing.T) {
	l := newLink(t, 1)
	for _, size := range []int{MaxWhole + 1, 2 * MaxWhole, 8 << 10, 33 * MaxWhole, MaxMessage - 1, MaxMessage} {
		from, to := &l.ends[0], new(Conn)
		to.Init(&l.pool, 1)
		l.send(0, 0, numbered(7, size))
		m := from.out.channels[0].head
		from.begin(m)
		for _, i := range l.rng.Perm(m.coding.total)[:m.coding.data] {
			if err := to.inbox().accept(&l.pool, &chunk{data: l.pool.shard(m, i), size: size, index: uint8(i)}, &to.expected[0]); err != nil {
				t.Fatal(err)
			}
		}
		if got, ok := to.Next(); !ok || len(got.Data) != size || l.number(got) != 7 {
			t.Errorf("%d bytes were not rebuilt", size)
		}
		from.Close()
	}
}

func TestParityFollowsLoss(t *testing.T) {
	l := newLink(t, 1)
	l.ends[0].Seed(0, 0.1)
	share := func(loss float64) float64 {
		l.loss = loss
		var before Stats
		for i := range 300 {
			if i == 150 {
				before = l.pool.Stats
			}
			l.send(0, 0, make([]byte, 8<<10))
			l.settle()
		}
		if got := l.ends[0].Loss(); math.Abs(got-loss) > 0.01+loss/3 {
			t.Errorf("measured a loss of %.3f, want %v", got, loss)
		}
		return float64(l.pool.Stats.Parity-before.Parity) / (150 * 8)
	}
	if clean, light, heavy := share(0), share(0.03), share(0.2); clean != 0 || light == 0 || heavy < 2*light {
		t.Errorf("parity for each data shard: %.2f when clean, %.2f at 3%% loss, %.2f at 20%%", clean, light, heavy)
	}
}

func TestParitySavesTheRoundTrip(t *testing.T) {
	p95 := func(noParity bool) time.Duration {
		l := newLink(t, 1)
		l.loss, l.delay, l.pool.NoParity = 0.1, 75*ms, noParity
		var times []time.Duration
		for range 200 {
			done := false
			l.got = func(int, Message) { done = true }
			l.send(0, 0, make([]byte, 8<<10))
			times = append(times, l.until(func() bool { return done }))
			l.settle()
		}
		if noParity && l.pool.Stats.Parity > 0 {
			t.Error("parity was sent while switched off")
		}
		slices.Sort(times)
		return times[len(times)*95/100]
	}
	if with, without := p95(false), p95(true); with > 100*ms || without < 225*ms {
		t.Errorf("p95 is %v with parity and %v without", with, without)
	}
}

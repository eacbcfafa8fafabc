package congest

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	ceiling = 16000
	ms      = time.Millisecond
)

// path is a drop-tail bottleneck, then delay, jitter and random loss.
type path struct {
	rate          float64 // bytes a second; zero is no bottleneck
	buffer        time.Duration
	delay, jitter time.Duration
	loss          float64
}

// bench is a greedy sender on a path.
type bench struct {
	path
	c                 *Controller
	rand              *rand.Rand
	now, free, pinged time.Duration
	credit            float64
	feedback          []feedback
}

type feedback struct {
	at time.Duration
	do func()
}

func newBench(seed uint64, p path) *bench {
	return &bench{path: p, c: New(ceiling), rand: rand.New(rand.NewPCG(seed, 1)), pinged: -time.Hour}
}

func (b *bench) send() (delay time.Duration, arrived bool) {
	const size = 62
	b.c.Sent(size)
	b.credit -= size
	b.free = max(b.free, b.now)
	if b.rate > 0 {
		if b.free-b.now > b.buffer {
			return b.buffer + b.delay, false
		}
		b.free += time.Duration(size / b.rate * float64(time.Second))
	}
	return b.free - b.now + b.delay + time.Duration(b.rand.Float64()*float64(b.jitter)), b.rand.Float64() >= b.loss
}

// run returns the mean budget and the longest queue.
func (b *bench) run(d time.Duration) (mean float64, queue time.Duration) {
	const tick = time.Second / 64
	for end := b.now + d; b.now < end; b.now += tick {
		b.feedback = slices.DeleteFunc(b.feedback, func(f feedback) bool {
			if f.at <= b.now {
				f.do()
			}
			return f.at <= b.now
		})
		budget := float64(b.c.Budget(b.now))
		mean += budget * float64(tick) / float64(d)
		queue = max(queue, b.free-b.now)
		b.credit += budget * tick.Seconds()
		if at := b.now; at-b.pinged >= b.c.ProbeEvery() {
			b.pinged = at
			b.c.Probe(at)
			if delay, ok := b.send(); ok && b.rand.Float64() >= b.loss {
				b.feedback = append(b.feedback, feedback{at + delay + b.delay, func() { b.c.Delay(b.now, at, delay-time.Hour) }})
			}
		}
		for b.credit > 0 {
			delay, ok := b.send()
			lost := map[bool]int{false: 1}[ok]
			b.feedback = append(b.feedback, feedback{b.now + delay + b.delay, func() { b.c.Delivered(b.now, 1-lost, lost) }})
		}
	}
	return mean, queue
}

func TestJitterAndRandomLossAreNotCongestion(t *testing.T) {
	for _, p := range []path{
		{delay: 30 * ms},
		{delay: 60 * ms, jitter: 20 * ms, loss: 0.05},
		{delay: 60 * ms, jitter: 50 * ms, loss: 0.20},
		{delay: 150 * ms, jitter: 150 * ms, loss: 0.10},
		{delay: 30 * ms, loss: 0.45},
	} {
		for seed := range uint64(5) {
			want := 0.999
			if p.jitter > 100*ms || p.loss > heavyLoss {
				want = 0.95 // one experiment is allowed
			}
			if mean, _ := newBench(seed, p).run(2 * time.Minute); mean < want*ceiling {
				t.Errorf("%+v, seed %d: mean budget %.0f", p, seed, mean)
			}
		}
	}
}

func TestSlowUplinkKeepsAShortQueueAndRecovers(t *testing.T) {
	for _, p := range []path{
		{rate: 8000, buffer: 300 * ms, delay: 30 * ms},
		{rate: 8000, buffer: 2 * time.Second, delay: 30 * ms},
		{rate: 8000, buffer: time.Minute, delay: 30 * ms},
		{rate: 13000, buffer: time.Second, delay: 60 * ms},
		{rate: 5000, buffer: time.Second, delay: 30 * ms},
	} {
		for phase := range 4 {
			b := newBench(1, path{delay: p.delay})
			b.run(5*time.Second + time.Duration(phase)*250*ms)
			b.path = p
			b.run(10 * time.Second)
			if mean, queue := b.run(90 * time.Second); queue > 100*ms || mean < 0.85*p.rate {
				t.Errorf("%+v, phase %d: queue up to %v, mean budget %.0f", p, phase, queue, mean)
			}
			b.rate = 0
			if b.run(20 * time.Second); b.c.Budget(b.now) != ceiling {
				t.Errorf("%+v: budget %d, 20 s after the bottleneck went", p, b.c.Budget(b.now))
			}
		}
	}
}

func TestSlowUplinkIsFoundThroughJitterAndLoss(t *testing.T) {
	for seed := range uint64(5) {
		b := newBench(seed, path{rate: 8000, buffer: 2 * time.Second, delay: 60 * ms, jitter: 20 * ms, loss: 0.05})
		b.run(12 * time.Second)
		if mean, queue := b.run(time.Minute); queue > 200*ms || mean < 0.8*8000 {
			t.Errorf("seed %d: queue up to %v, mean budget %.0f", seed, queue, mean)
		}
	}
}

func TestPolicerIsFoundByLoss(t *testing.T) {
	b := newBench(1, path{rate: 8000, buffer: 20 * ms, delay: 30 * ms})
	b.run(5 * time.Second)
	if mean, _ := b.run(time.Minute); mean > 1.3*8000 || mean < 0.8*8000 {
		t.Errorf("mean budget %.0f", mean)
	}
}

func TestALongerRouteIsNotAQueueForLong(t *testing.T) {
	b := newBench(1, path{delay: 30 * ms})
	b.run(5 * time.Second)
	b.delay += 120 * ms
	b.run(10 * time.Second)
	if mean, _ := b.run(time.Minute); mean < 0.999*ceiling {
		t.Errorf("mean budget %.0f", mean)
	}
}

func TestADownloadLimitOutlastsTheDipAfterACut(t *testing.T) {
	var d Download
	now := time.Minute
	run := func(span, delay time.Duration, rate float64) {
		for end := now + span; now < end; now += time.Second {
			d.Delay(now, delay, rate)
		}
	}
	run(10*time.Second, 0, 10_000)
	run(5*time.Second, time.Second, 10_000)
	if run(5*time.Second, 0, 3000); d.Limit() == 0 || d.Limit() > 10_000 {
		t.Errorf("the limit is %v on a line of 10,000", d.Limit())
	}
	if run(40*time.Second, 0, 3000); d.Limit() != 0 {
		t.Errorf("a limit of %v lasts, though it is far above the rate", d.Limit())
	}
}

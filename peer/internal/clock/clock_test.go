package clock

import (
	"math/rand/v2"
	"testing"
	"time"
)

// follow feeds a clock one reading a second, from a server whose offset and
// whose delay on the way up vary with time. It returns the worst error after
// the first ten seconds.
func follow(t *testing.T, k *Clock, from, to time.Duration, offset, queue func(now time.Duration) time.Duration) (worst time.Duration, stepsBack int) {
	r := rand.New(rand.NewPCG(1, 1))
	delay := func() time.Duration { return 30*time.Millisecond + time.Duration(r.Int64N(int64(20*time.Millisecond))) }
	for now := from; now < to; now += time.Second {
		up, down := delay()+queue(now), delay()
		before := k.Room(now - time.Second)
		k.Advance(now - Epoch + time.Second)
		if _, back := k.Read(Reading{At: now, Offset: offset(now) + (up-down)/2, RTT: up + down}); back {
			stepsBack++
		} else if k.Room(now) < before {
			t.Fatalf("the clock ran backwards unannounced at %v", now)
		}
		if now > from+10*time.Second {
			worst = max(worst, (k.offset - offset(now)).Abs())
		}
	}
	return worst, stepsBack
}

func constant(d time.Duration) func(time.Duration) time.Duration {
	return func(time.Duration) time.Duration { return d }
}

func TestClockFollowsDriftAndIgnoresAQueue(t *testing.T) {
	drifting := func(now time.Duration) time.Duration { return time.Hour - now/5000 }
	bloated := func(now time.Duration) time.Duration { return time.Duration(int(now.Minutes())%2*2) * time.Second }
	if worst, back := follow(t, new(Clock), 0, time.Hour, drifting, bloated); worst > 25*time.Millisecond || back > 0 {
		t.Errorf("up to %v off, with %d steps back", worst, back)
	}
}

func TestClockStepsAfterAJump(t *testing.T) {
	for jump, wantBack := range map[time.Duration]int{time.Minute: 0, -300 * time.Millisecond: 0, -time.Minute: 1} {
		k := new(Clock)
		follow(t, k, 0, time.Minute, constant(time.Hour), constant(0))
		if worst, back := follow(t, k, time.Minute, 2*time.Minute, constant(time.Hour+jump), constant(0)); worst > 10*time.Millisecond || back != wantBack {
			t.Errorf("a jump of %v: up to %v off, with %d steps back", jump, worst, back)
		}
	}
}

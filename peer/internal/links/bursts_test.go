package links

import (
	"testing"
	"time"
)

func TestTheReserveFollowsTheLastBursts(t *testing.T) {
	const budget = 15_000
	var b bursts
	for _, step := range []struct {
		at            time.Duration
		sent, reserve int
	}{
		{0, 0, 0},
		{time.Second, 100, 300},
		{time.Second + 20*time.Millisecond, 100, 600}, // the same burst
		{2 * time.Second, 50, 600},                    // The larger of the last two counts.
		{3 * time.Second, 50, 150},
		{4 * time.Second, 9000, budget / 3},
		{9 * time.Second, 0, 0},
	} {
		if step.sent > 0 {
			b.add(step.at, step.sent)
		}
		if got := b.reserve(step.at, budget); got != step.reserve {
			t.Errorf("at %v the reserve is %d, want %d", step.at, got, step.reserve)
		}
	}
}

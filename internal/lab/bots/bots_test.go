package bots

import (
	"math"
	"testing"
	"time"
)

func TestSpeedAndDriftAreAsPromised(t *testing.T) {
	const step = time.Second / 32
	var metres, seconds, drift, drifts float64
	for i := range 100 {
		b := New(1, i, Arena{})
		last, heading := b.Free(0), b.heading
		for now := step; now <= time.Minute; now += step {
			s := b.Free(now)
			metres += s.Pos.Sub(last.Pos).Len()
			seconds += step.Seconds()
			if moved := s.Pos.Sub(last.Pos).Scale(1 / step.Seconds()); moved.Sub(s.Vel).Len() > 0.5 {
				t.Fatalf("moved at %v with velocity %v", moved, s.Vel)
			}
			if last = s; now%time.Second == 0 {
				drift += math.Pow(wrap(float64(b.heading-heading)), 2)
				drifts++
				heading = b.heading
			}
		}
	}
	speed, drift := metres/seconds, math.Sqrt(drift/drifts)
	t.Logf("%.3f m/s, %.3f rad in a second", speed, drift)
	if math.Abs(speed-MeanSpeed) > 0.1 || math.Abs(drift-0.7) > 0.1 {
		t.Errorf("%.2f m/s and %.2f rad in a second, want 5 and 0.7", speed, drift)
	}
}

func TestStaysInsideWithoutJumping(t *testing.T) {
	arena := Arena{Side: 7}
	arena.Centre.X, arena.Centre.Z = 1000, 3
	b := New(2, 0, arena)
	last := b.At(0, arena)
	for now := time.Duration(0); now < 5*time.Minute; now += 10 * time.Millisecond {
		s := b.At(now, arena)
		if d := s.Pos.Sub(arena.Centre); math.Abs(d.X) > 3.5 || math.Abs(d.Y) > 3.5 || d.Z != 0 {
			t.Fatalf("at %v the bot is at %v", now, s.Pos)
		}
		moved := s.Pos.Sub(last.Pos)
		if moved.Len() > 0.08 {
			t.Fatalf("at %v the bot jumped by %v", now, moved)
		}
		if s.Vel.Sub(last.Vel).Len() < 0.1 && moved.Dot(s.Vel) < -1e-3 {
			t.Fatalf("at %v the bot moved by %v against its velocity %v", now, moved, s.Vel)
		}
		last = s
	}
}

func TestPathDoesNotDependOnSampling(t *testing.T) {
	arena := ArenaFor(511, 100)
	often, once, other := New(3, 7, arena), New(3, 7, arena), New(3, 8, arena)
	for now := time.Duration(0); now < time.Minute; now += 7 * time.Millisecond {
		often.At(now, arena)
	}
	want := once.At(time.Minute, arena)
	if got := often.At(time.Minute, arena); got != want {
		t.Errorf("sampled often %v, once %v", got, want)
	}
	if other.At(time.Minute, arena) == want {
		t.Error("two bots took one path")
	}
}

func BenchmarkSecond(b *testing.B) {
	arena := ArenaFor(60000, 100)
	bot, now := New(1, 0, arena), time.Duration(0)
	for b.Loop() {
		now += time.Second
		bot.At(now, arena)
	}
}

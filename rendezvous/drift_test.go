package rendezvous

import (
	"testing"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

func TestSurprise(t *testing.T) {
	const straight predict.Hint = 2
	running := predict.State{Vel: predict.Vec3{X: 5}}
	for _, c := range []struct {
		name        string
		was, is     predict.State
		gap         wire.Stamp
		least, most drift
	}{
		{"rest", predict.State{}, predict.State{}, 1000, 0, 0},
		{"as foretold", running, predict.State{Pos: predict.Vec3{X: 5}, Vel: running.Vel}, 1000, 1, 5},
		{"stopped long ago", running, predict.State{Pos: predict.Vec3{X: 1}}, 1000, 390, 410},
		{"stopped just now", running, predict.State{Pos: predict.Vec3{X: 0.3}}, 60, 200, 260},
		{"turned across the seam", predict.State{Yaw: 3}, predict.State{Yaw: -3}, 1000, 10, 12},
		{"crouched", predict.State{}, predict.State{Flags: 1}, 1000, changeDrift, changeDrift},
		{"flung", predict.State{}, predict.State{Pos: predict.Vec3{X: 1e6}}, 1000, mostDrift, mostDrift},
	} {
		was, is := wire.SampleOf(&c.was), wire.SampleOf(&c.is)
		was.Hint, is.Stamp = straight, c.gap
		if got := surprise(&was, &is); got < c.least || got > c.most {
			t.Errorf("%s: %d cm, want %d to %d", c.name, got, c.least, c.most)
		}
	}
}

// feedFor runs a chooser over 100 players of one tier, of whom the odd ones
// stray ten times as fast, and returns the rates that each kind gets.
func feedFor(tier tiers.Tier, adaptive bool) (steady, erratic float64) {
	const settle, span = 16, 64
	var ch chooser
	var sentAt [100]int
	var sent [2]float64
	for second := 1; second <= settle+span; second++ {
		for i := range sentAt {
			waited := second - sentAt[i]
			strayed := drift(waited * (20 + i) * (1 + 9*(i%2)))
			if _, due := ch.urgency(tier, true, time.Duration(waited)*time.Second, strayed); due {
				if sentAt[i] = second; second > settle {
					sent[i%2] += 1.0 / 50 / span
				}
			}
		}
		ch.scanned(time.Duration(second)*time.Second, adaptive)
	}
	return sent[0], sent[1]
}

func TestFeedSpendsTheSameUpdatesOnThoseWhoStray(t *testing.T) {
	steady, erratic := feedFor(tiers.Far, true)
	if mean := (steady + erratic) / 2; mean < 0.24 || mean > 0.26 || erratic < 2*steady || steady < 0.124 {
		t.Errorf("%.3f Hz if steady, and %.3f Hz if erratic", steady, erratic)
	}
	if steady, erratic := feedFor(tiers.Far, false); steady < 0.249 || erratic > 0.251 {
		t.Errorf("by rate: %.3f and %.3f Hz", steady, erratic)
	}
	if steady, erratic := feedFor(tiers.Distant, true); steady < 0.124 || erratic > 0.126 {
		t.Errorf("at the floor: %.3f and %.3f Hz", steady, erratic)
	}
}

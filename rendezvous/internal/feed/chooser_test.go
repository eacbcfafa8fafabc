package feed

import (
	"testing"
	"time"

	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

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
			strayed := room.Odometer(waited * (20 + i) * (1 + 9*(i%2)))
			if _, due := ch.urgency(tier, true, time.Duration(waited)*time.Second, strayed); due {
				if sentAt[i] = second; second > settle {
					sent[i%2] += 1.0 / 50 / span
				}
			}
		}
		ch.endScan(time.Duration(second)*time.Second, adaptive)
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

package peertest

import (
	"fmt"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/hist"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

func fullBattle(seed uint64) Config {
	cfg := battleOf(300, BattleConfig{})
	cfg.Seed, cfg.Warmup, cfg.Duration = seed, 8*time.Second, 10*time.Second
	return cfg
}

func TestLongTheBattleIsPlayableAndCheap(t *testing.T) {
	testswitch.Long(t)
	for seed := uint64(1); seed <= 3; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := runBattle(t, fullBattle(seed))
			b := r.Battle
			for promise, kept := range map[string]bool{
				"93, 90 and 88% of hits are accepted": r.Hits[0].Accepted >= 0.93 && r.Hits[1].Accepted >= 0.90 && r.Hits[2].Accepted >= 0.88,
				"the server sends at most 20 kbit/s":  r.Server.KbpsPerPlayer <= 20,
				"95% of near shots are in time":       b.NearShotsHeard >= 0.95,
				"90% of bursts are heard of":          b.BurstsHeard >= 0.90,
				"trucks are drawn within 3 m":         b.TruckErrorM.P95 <= 3,
				"passengers are within 0.1 m":         b.SeatErrorM.P95 <= 0.1,
				"respawns show within 0.35 s":         b.RespawnS.P95 <= 0.35,
				"nobody is wronged":                   b.PutBack+b.Reported == 0,
				"the budget holds":                    r.Upload.MaxPPS <= tiers.DefaultPackets && r.Upload.MaxKbps <= 128,
			} {
				if !kept {
					t.Errorf("it is not so that %s", promise)
				}
			}
			t.Log(r)
		})
	}
}

// truckError returns the 95th percentile of how far off a truck is drawn, over all
// screens, when every viewer gives it a weight.
func truckError(t *testing.T, weight float64) float64 {
	var (
		truck     peer.ID
		truth     predict.State
		truthAt   peer.RoomTime
		measuring bool
		metres    hist.Hist
	)
	// The battle takes no Frame, so this is a crowd of its size, with one player at 20 m/s.
	cfg := fullBattle(1)
	cfg.Scenario = scenarioFile(t, "[truck]\nplayers = 1\npace = 300%\n[viewers]\n")
	cfg.Progress = func(done, _ time.Duration) { measuring = done >= cfg.Warmup }
	cfg.Frame = func(player int, p *peer.Peer, own *predict.State) {
		if player == 0 {
			truck, truth, truthAt = p.ID(), *own, p.Now()
			return
		}
		drawn, shown := p.Player(truck)
		if !shown {
			return
		}
		if err := p.SetWeight(truck, weight); err != nil {
			t.Fatal(err)
		}
		if measuring {
			metres.Add(drawn.Pos.Sub(truth.Pos.Add(truth.Vel.Scale(p.Now().Sub(truthAt).Seconds()))).Len())
		}
	}
	runBattle(t, cfg)
	return metres.Quantile(0.95)
}

func TestLongATruckThatEveryoneWantsIsDrawnNoWorse(t *testing.T) {
	testswitch.Long(t)
	t.Parallel()
	plain, wanted := truckError(t, 1), truckError(t, 4)
	t.Logf("p95 error: %.2f m, and %.2f m with a weight of 4 from every viewer", plain, wanted)
	if plain == 0 || wanted > plain {
		t.Error("more demand made it worse")
	}
}

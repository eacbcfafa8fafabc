package tiers_test

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// One player's sending over a transport of the game's own. A hundred others stand
// in a row, each 5 m farther than the last, and share 128 packets a second.
func Example() {
	const packetSize = 60 // with IP and UDP headers
	budget := tiers.Budget{Packets: 128}
	source := predict.NewSource(&predict.Model{})
	ranker := tiers.Ranker{Policy: tiers.Ladder, Packets: budget.Packets}
	scheduler := tiers.NewScheduler(tiers.SchedulerConfig{Policy: tiers.Ladder, Source: source, Rate: float64(budget.Packets)})
	limiter := tiers.NewLimiter(budget)

	others := make([]tiers.Subject, 100)
	for i := range others {
		others[i] = tiers.Subject{Present: true, Pos: predict.Vec3{X: 5 * float64(i+1)}}
		scheduler.Add(0, tiers.Slot(i))
	}

	// A real transport would encode these, with the grant's Pace and Refer.
	sent := make([]int, len(others))
	send := func(to tiers.Slot, _ predict.State, _ predict.Hint, _ tiers.Ask) { sent[to]++ }

	const span = 64 * time.Second
	var me predict.State
	for now := time.Duration(0); now < span; now += time.Second / 64 {
		source.Observe(now, now, &me)
		if now%(time.Second/4) == 0 {
			ranker.Rank(tiers.View{Pos: me.Pos}, others)
			for i := range others {
				scheduler.Ranked(tiers.Slot(i), &others[i], false)
				// This ask would come in a packet from that player's own ranker.
				scheduler.Asked(now, tiers.Slot(i), tiers.Ask{Tier: others[i].DistanceTier})
			}
		}
		for limiter.Fits(now, packetSize) {
			grant, ok := scheduler.Next(now)
			if !ok || !limiter.Allow(now, packetSize) {
				break
			}
			state, hint := source.Outgoing(now, grant.Horizon)
			send(grant.Slot, state, hint, tiers.Ask{Tier: others[grant.Slot].Tier})
			scheduler.Sent(now, grant, &state, hint)
		}
		limiter.Flushed(now)
	}

	for _, i := range []int{0, 1, 5, 20, 60} {
		fmt.Printf("%.0f m: tier %d, %.1f packets a second\n", others[i].Distance, others[i].Tier, float64(sent[i])/span.Seconds())
	}
	// Output:
	// 5 m: tier 0, 16.0 packets a second
	// 10 m: tier 1, 8.0 packets a second
	// 30 m: tier 2, 4.0 packets a second
	// 105 m: tier 4, 1.0 packets a second
	// 305 m: tier 5, 0.5 packets a second
}

func ExamplePlan() {
	for _, players := range []int{15, 100, 510} {
		ladder := tiers.Plan(256, players)
		fmt.Println(players, "players:", ladder)
	}
	// Output:
	// 15 players: [15 0 0 0 0 0 0 0]
	// 100 players: [3 6 13 27 51 0 0 0]
	// 510 players: [2 4 8 16 32 64 128 256]
}

func ExampleTier() {
	fmt.Println(tiers.Target.Hz(), tiers.Near.Period(), tiers.Distant.Period())
	// Output: 16 250ms 8s
}

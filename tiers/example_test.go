package tiers_test

import (
	"fmt"

	"github.com/throngnet/throng/tiers"
)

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

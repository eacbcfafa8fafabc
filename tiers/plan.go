package tiers

import "sort"

// Counts is how many players are in each tier.
type Counts [Count]int

// Plan returns the ladder for a viewer of so many players, within a budget of
// packets a second.
//
// Each tier holds twice the players of the one before, so all cost the same,
// and the ladder is as wide as the budget allows. It always has a place in
// [Target] and in [Close]: with too small a budget, its cost is over that budget.
func Plan(packets, players int) Counts {
	if players <= 0 {
		return Counts{}
	}
	budget := float64(packets)
	if float64(players)*Target.Hz() < budget {
		return Counts{Target: players}
	}
	// A player in the middle of a group is asked for more than it asks, so the
	// two fast tiers leave a quarter of the budget to absorb that.
	widest := max(1, int(budget*3/8/Target.Hz()))
	const steps = 1 << Distant // a step adds one player to the last tier
	over := sort.Search(players*steps, func(i int) bool {
		return fill(i+1, widest, players).Packets() > budget
	})
	return fill(over, widest, players)
}

// fill puts width/128 players in the first tier and doubles from there.
func fill(width, widest, players int) Counts {
	var c Counts
	for t := range Distant {
		n := width >> (Distant - t)
		if t <= Close {
			n = min(max(n, 1), widest<<t)
		}
		c[t] = min(n, players)
		players -= c[t]
	}
	c[Distant] = players
	return c
}

// Packets returns what the ladder costs, in packets a second.
func (c Counts) Packets() float64 {
	var sum float64
	for t, n := range c {
		sum += float64(n) * Tier(t).Hz()
	}
	return sum
}

package tiers

import (
	"strings"
	"testing"
	"time"
)

func TestPeriodsAndRates(t *testing.T) {
	if Target.Hz() != 16 || Distant.Period() != 8*time.Second || Tier(200).Period() != 8*time.Second {
		t.Errorf("the ends are %v Hz and %v", Target.Hz(), Distant.Period())
	}
	for tier := range Tier(Count + 2) {
		if tier.Hz()*tier.Period().Seconds() != 1 {
			t.Errorf("tier %d: %v Hz every %v", tier, tier.Hz(), tier.Period())
		}
	}
}

func TestPlan(t *testing.T) {
	for _, c := range []struct {
		packets, players int
		want             Counts
	}{
		{256, 510, Counts{2, 4, 8, 16, 32, 64, 128, 256}},
		{256, 15, Counts{15}},
		{256, 16, Counts{6, 10}},
		{256, 0, Counts{}},
		{256, -1, Counts{}},
		{0, 510, Counts{1, 1, 0, 0, 0, 0, 0, 508}},
	} {
		if got := Plan(c.packets, c.players); got != c.want {
			t.Errorf("Plan(%d, %d) = %v, want %v", c.packets, c.players, got, c.want)
		}
	}
}

func TestPlanHoldsEveryoneWithinTheBudget(t *testing.T) {
	for _, packets := range []int{64, 100, 256, 1000, 10_000} {
		for players := 1; players <= 1000; players++ {
			c, sum := Plan(packets, players), 0
			for _, n := range c {
				sum += n
			}
			least := Plan(0, players).Packets()
			if sum != players || c.Packets() > max(float64(packets), least) {
				t.Fatalf("Plan(%d, %d) = %v, which costs %v", packets, players, c, c.Packets())
			}
			if players > packets/4 && c.Packets() < 0.85*float64(packets) {
				t.Fatalf("Plan(%d, %d) = %v, which spends only %v", packets, players, c, c.Packets())
			}
		}
	}
}

func TestPolicyText(t *testing.T) {
	for _, want := range []Policy{Adaptive, Ladder, Uniform} {
		text, _ := want.MarshalText()
		got := Policy(9)
		if err := got.UnmarshalText([]byte(" " + strings.ToUpper(string(text)))); err != nil || got != want {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
	if err := new(Policy).UnmarshalText([]byte("fast")); err == nil || !strings.Contains(err.Error(), `"fast"`) {
		t.Errorf("got %v", err)
	}
	if _, err := Policy(3).MarshalText(); err == nil || Policy(3).String() != "Policy(3)" {
		t.Error("policy 3 has a name")
	}
}

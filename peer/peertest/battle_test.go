package peertest

import (
	"errors"
	"reflect"
	"testing"
	"time"
)

func battleOf(players int, variant BattleConfig) Config {
	cfg := DefaultConfig()
	cfg.Scenario, cfg.Players, cfg.Battle, cfg.Sim = "battle", players, variant, new(BattleConditions())
	return cfg
}

func runBattle(t *testing.T, cfg Config) *Report {
	t.Helper()
	r, err := Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestASmallBattleMeasuresEverythingAndRepeats(t *testing.T) {
	cfg := battleOf(24, BattleConfig{})
	cfg.Warmup, cfg.Duration = 4*time.Second, 10*time.Second
	r := runBattle(t, cfg)
	for i, metres := range []float64{10, 50, 150} {
		if h := r.Hits[i]; h.RangeM != metres || h.Claims < 30 || h.Accepted < 0.8 {
			t.Errorf("hits at %v m: %+v", metres, h)
		}
	}
	b := r.Battle
	if b.NearShotsHeard < 0.9 || b.BurstsHeard < 0.9 || b.TruckErrorM.Max == 0 || b.Respawns == 0 || b.RespawnS.Mean < 0.03 || b.PutBack+b.Reported > 0 {
		t.Errorf("%+v", b)
	}
	if again := runBattle(t, cfg); !reflect.DeepEqual(again.Hits, r.Hits) || again.Battle != b {
		t.Errorf("the same seed gave\n%v\nand then\n%v", r, again)
	}
}

func TestASlowNetworkShowsInTheBattlesFigures(t *testing.T) {
	cfg := battleOf(24, BattleConfig{})
	cfg.Warmup, cfg.Duration, cfg.Sim.Latency = 8*time.Second, 15*time.Second, 300*time.Millisecond
	if r := runBattle(t, cfg); r.Hits[0].Accepted > 0.8 || r.Battle.RespawnS.Mean < 0.3 {
		t.Errorf("300 ms one way gave\n%v", r)
	}
}

func TestBattleRefusesWhatItCannotHonour(t *testing.T) {
	for name, spoil := range map[string]func(*Config){
		"its settings in another scenario": func(c *Config) { c.Scenario, c.Battle.Target = "crowd", true },
		"negative noise":                   func(c *Config) { c.Battle.AimNoiseDeg = -1 },
		"a running server":                 func(c *Config) { c.Sim, c.ServerURL = nil, "throng://127.0.0.1:1" },
		"a trace":                          func(c *Config) { c.Trace = "match.csv" },
	} {
		cfg := battleOf(2, BattleConfig{})
		spoil(&cfg)
		if _, err := Run(t.Context(), cfg); !errors.Is(err, ErrInvalidConfig) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

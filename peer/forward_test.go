package peer_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

func crowdOf(players int, forward bool) peertest.Config {
	cfg := peertest.DefaultConfig()
	cfg.Players, cfg.Duration, cfg.Server.Room.Forward = players, 8*time.Second, forward
	cfg.Sim = &peertest.Conditions{Latency: 30 * time.Millisecond}
	return cfg
}

func measure(t *testing.T, cfg peertest.Config) *peertest.Report {
	t.Helper()
	report, err := peertest.Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestForwardingCutsTheErrorWithinTheBudget(t *testing.T) {
	run := func(forward bool) *peertest.Report {
		cfg := crowdOf(100, forward)
		cfg.Warmup, cfg.Duration = 5*time.Second, 3*time.Second
		cfg.Configure = func(_ int, c *peer.Config) { c.Budget = tiers.Budget{Packets: 128, Bytes: 8000} }
		return measure(t, cfg)
	}
	without, with := run(false), run(true)
	if with.ErrorDeg.Mean > 0.9*without.ErrorDeg.Mean || with.Upload.MaxKbps > 64 {
		t.Errorf("the error went from %.2f° to %.2f°, on %.1f kbit/s", without.ErrorDeg.Mean, with.ErrorDeg.Mean, with.Upload.MaxKbps)
	}
}

func TestForwardingCannotGoWithCanSee(t *testing.T) {
	cfg := crowdOf(2, true)
	cfg.Server.Hooks.CanSee = func(_, _ *rendezvous.Player) bool { return true }
	if _, err := peertest.Run(t.Context(), cfg); !errors.Is(err, rendezvous.ErrInvalidArgument) || !strings.Contains(err.Error(), "CanSee") {
		t.Errorf("got %v", err)
	}
}

// The liars ignore the budget, and send to every viewer evenly. They lie from the start
// of the measured time, so that it includes the time that it takes to find them out.
func TestLongLyingForwarders(t *testing.T) {
	testswitch.Long(t)
	honest := measure(t, crowdOf(511, true)).ErrorDeg.Mean
	for _, c := range []struct {
		liars               int
		metres, speed, most float64
	}{{1, 1, 3, 1.03}, {1, 3, 8, 1.03}, {1, 12, 8, 1.03}, {26, 3, 8, 1.5}} {
		t.Run(fmt.Sprintf("%d by %v m", c.liars, c.metres), func(t *testing.T) {
			cfg, liars, measuring := crowdOf(511, true), map[peer.ID]bool{}, false
			cfg.Progress = func(done, _ time.Duration) { measuring = done >= cfg.Warmup }
			cfg.Configure = func(player int, own *peer.Config) {
				if player < c.liars {
					own.Policy, own.Budget.Bytes = tiers.Uniform, 64_000
				}
			}
			cfg.Frame = func(player int, p *peer.Peer, _ *predict.State) {
				if player < c.liars && measuring && !liars[p.ID()] {
					liars[p.ID()] = true
					p.Lie(c.metres, c.speed)
				}
				for _, e := range p.Events(nil) {
					if e.Kind == peer.EventMisbehaved && !liars[e.ID] {
						t.Errorf("an honest player was reported for %q", e.Name)
					}
				}
			}
			report := measure(t, cfg)
			ratio := report.ErrorDeg.Mean / honest
			t.Logf("the mean error is %.3f°, %+.1f%%; tier 0's is %.3f m", report.ErrorDeg.Mean, 100*(ratio-1), report.Tiers[0].ErrorM)
			if ratio > c.most {
				t.Errorf("that is over %+.0f%%", 100*(c.most-1))
			}
		})
	}
}

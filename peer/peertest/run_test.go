package peertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

const latency = 30 * time.Millisecond

func small(players int) Config {
	cfg := DefaultConfig()
	cfg.Players, cfg.Warmup, cfg.Duration, cfg.Sim = players, 4*time.Second, 5*time.Second, &Conditions{Latency: latency}
	return cfg
}

func run(t *testing.T, cfg Config) *Report {
	t.Helper()
	r, err := Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Log("\n", r)
	if r.Upload.MaxPPS > 256 || r.Upload.MaxKbps > 128 {
		t.Errorf("over the budget: %+v", r.Upload)
	}
	return r
}

func between(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if !(got >= least && got <= most) {
		t.Errorf("%s is %.4g, want %.4g to %.4g", what, got, least, most)
	}
}

func scenarioFile(t *testing.T, groups string) string {
	path := filepath.Join(t.TempDir(), "test.scenario")
	if err := os.WriteFile(path, []byte("version = 1\n"+groups), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEightPlayersAllGetSixteenHertz(t *testing.T) {
	r := run(t, small(8))
	if r.Visible.Min != 7 || r.Visible.Max != 7 || r.Recall != 1 || r.DirectShare != 1 || r.Seconds != 5 {
		t.Errorf("visible %+v, recall %v, direct %v in %v s", r.Visible, r.Recall, r.DirectShare, r.Seconds)
	}
	between(t, "players in tier 0", r.Tiers[0].Players, 6.999, 7.001)
	between(t, "their rate", r.Tiers[0].GotHz, 15, 16.05)
	// Each of those states was a datagram of 62 bytes or more at the socket.
	between(t, "packets a second", r.Upload.MeanPPS, 7*r.Tiers[0].GotHz, 7*16+10)
	between(t, "download", r.Download.MeanKbps, 7*r.Tiers[0].GotHz*62*8/1000, 64)
	between(t, "age", r.AgeS.Mean, latency.Seconds(), 0.11)
}

func TestOneSeedGivesOneReport(t *testing.T) {
	document := func(seed uint64, cores int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		cfg := small(48)
		cfg.Seed, cfg.Warmup, cfg.Duration, cfg.Scenario = seed, time.Second, 3*time.Second, "../../testdata/scenarios/v1.scenario"
		cfg.Sim = &Conditions{Latency: latency, Jitter: 20 * time.Millisecond, Loss: 0.05, Duplicate: 0.02, Reorder: 0.02, NAT: true, HardNAT: 0.2}
		r := run(t, cfg)
		r.CPUCores, r.KeptUp, r.Seed = 0, false, 0
		text, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	first := document(1, 1)
	if again := document(1, 3); again != first {
		t.Errorf("one seed gave\n%s\nand\n%s", first, again)
	}
	if document(2, 1) == first {
		t.Error("two seeds gave one report")
	}
}

// With players that stand still and are drawn a known way off, every figure of
// error can be worked out by hand.
func TestErrorsAreAgainstTruePositions(t *testing.T) {
	const still = "width = 0\nheight = 0\npace = 0\nplayers = 1\n"
	cfg := small(0)
	cfg.Area = 1000
	cfg.Scenario = scenarioFile(t, "[a]\n"+still+"target = b\nface = yes\n"+
		"[b]\n"+still+"x = 20\ntarget = a\nface = yes\n"+
		"[behind]\n"+still+"x = -20\ntarget = far\nface = yes\n"+
		"[far]\n"+still+"x = -20\ny = 20\ntarget = behind\nface = yes\n")
	cfg.Configure = func(_ int, c *peer.Config) {
		c.Constrain = func(_ predict.Vec3, s predict.State) predict.State { s.Pos.Z += 2; return s }
	}
	r := run(t, cfg)
	// a sees b; b sees all three; behind sees far; far sees behind, and a at 45°.
	var want float64
	for _, distance := range []float64{20, 20, 40, math.Hypot(40, 20), 20, 20, math.Hypot(20, 20)} {
		want += math.Atan(2/distance) * 180 / math.Pi / 7
	}
	between(t, "error in degrees", r.ErrorDeg.Mean, want-0.02, want+0.02)
	between(t, "its p99", r.ErrorDeg.P99, 5.69, 5.74)
	between(t, "error in metres", r.Tiers[0].ErrorM, 1.99, 2.01)
	between(t, "drawn speed", r.Smoothness.DrawnSpeed.Max, 0, 0)
	if d := r.ErrorByDistance; len(d) != 2 || d[0].FromM != 16 || d[1].ToM != 64 || math.Abs(d[0].Share-5.0/7) > 0.01 {
		t.Errorf("by distance: %+v", d)
	}
}

func TestSmoothnessShowsJumps(t *testing.T) {
	cfg := small(6)
	smooth := run(t, cfg).Smoothness
	cfg.Configure = func(_ int, c *peer.Config) {
		c.Constrain = func(_ predict.Vec3, s predict.State) predict.State { s.Pos.X = math.Round(s.Pos.X); return s }
	}
	jumpy := run(t, cfg).Smoothness
	between(t, "true speed", smooth.TrueSpeed.Mean, 4, 6)
	between(t, "drawn over true speed", smooth.DrawnSpeed.Mean/smooth.TrueSpeed.Mean, 0.9, 1.15)
	between(t, "speed in a jump of 1 m", jumpy.DrawnSpeed.P99, 59.9, 62)
	between(t, "acceleration in it", jumpy.DrawnAcceleration.P99, 3590, 3650)
}

func TestAGamesOwnCodeRuns(t *testing.T) {
	cfg := small(10)
	joined, flagged := 0, 0
	cfg.Server.Hooks.Joined = func(p *rendezvous.Player) { joined++; p.SetTeam(peer.Team(p.Profile()[0])) }
	cfg.Server.Hooks.CanSee = func(viewer, subject *rendezvous.Player) bool { return viewer.Team() == subject.Team() }
	cfg.Configure = func(i int, c *peer.Config) {
		c.Profile, c.Space = []byte{byte(1 + i%2)}, predict.Space{Axes: predict.YUp, Unit: predict.Centimetre}
	}
	var shown []peer.Player
	cfg.Frame = func(_ int, p *peer.Peer, s *predict.State) {
		if s.Flags, shown = 5, p.Players(shown[:0]); len(shown) > 0 && shown[0].Flags == 5 {
			flagged++
		}
	}
	r := run(t, cfg)
	if joined != 10 || flagged == 0 || r.Visible.Max != 4 {
		t.Errorf("%d joined, %d saw flags, visible %+v", joined, flagged, r.Visible)
	}
	between(t, "recall with half hidden", r.Recall, 4.0/9-1e-9, 4.0/9+1e-9)
	between(t, "error in metres", r.Tiers[0].ErrorM, 0.001, 0.3)
}

func TestHardNATsGoByTheFeed(t *testing.T) {
	cfg := small(10)
	cfg.Sim.NAT, cfg.Sim.HardNAT = true, 0.2
	r := run(t, cfg)
	// Only pairs among the 8 others can be punched.
	between(t, "direct share", r.DirectShare, 8*7/90.0-0.01, 8*7/90.0+0.01)
	between(t, "recall", r.Recall, 1, 1)
}

func TestChurnIsTimed(t *testing.T) {
	cfg := small(12)
	cfg.Duration, cfg.Scenario = 30*time.Second, scenarioFile(t, "[all]\nstay = 20s\ncrash = 50%")
	c := run(t, cfg).Churn
	if c.LeaveS.Count == 0 || c.CrashS.Count == 0 || c.PoolS.Count == 0 {
		t.Fatalf("got %+v", c)
	}
	between(t, "a leaver's vanishing", c.LeaveS.Max, 2*latency.Seconds(), 2)
	between(t, "a crash's", c.CrashS.Max, 3, 15)
	between(t, "a joiner's nearest", c.Nearest30S.Max, 4*latency.Seconds(), 1)
}

func TestTargetsAreTimed(t *testing.T) {
	cfg := small(40)
	cfg.Scenario = "duel"
	r := run(t, cfg)
	if r.Targets.Viewers != 40 || r.Targets.AcquireS.Count != 40 {
		t.Fatalf("got %+v", r.Targets)
	}
	between(t, "the worst rate", r.Targets.MinHz, 14, 17)
	// Some targets are at 16 Hz already, so only the longest wait must be a round trip.
	between(t, "the longest wait", r.Targets.AcquireS.Max, 2*latency.Seconds(), 2*latency.Seconds()+0.15)
}

func TestARecordingReplays(t *testing.T) {
	cfg, recorded := small(6), new(bytes.Buffer)
	cfg.Record = recorded
	original := run(t, cfg)
	tracks, err := trace.Parse(recorded.Bytes())
	if err != nil || len(tracks) != 6 || len(tracks[0].Samples) != 5*stateRate {
		t.Fatalf("%d tracks, %v", len(tracks), err)
	}
	cfg.Record, cfg.Trace = nil, filepath.Join(t.TempDir(), "moves.csv")
	if err := os.WriteFile(cfg.Trace, recorded.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	between(t, "replayed over recorded speed", run(t, cfg).Smoothness.TrueSpeed.Mean/original.Smoothness.TrueSpeed.Mean, 0.8, 1.2)
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cfg := small(4)
	cfg.Progress = func(done, _ time.Duration) {
		if done >= cfg.Warmup+2*time.Second {
			cancel()
		}
	}
	if r, err := Run(ctx, cfg); !errors.Is(err, context.Canceled) || r == nil || r.Seconds != 2 || !r.Interrupted ||
		!strings.Contains(r.String(), "2 s measured, then interrupted") || !strings.Contains(page(t, r), "was interrupted") {
		t.Errorf("got %v, %v", r, err)
	}
}

func TestARefusalEndsTheRun(t *testing.T) {
	cfg := small(4)
	cfg.Server.GameVersion = "0"
	cfg.Configure = func(i int, c *peer.Config) { c.GameVersion = strconv.Itoa(i / 3) }
	_, err := Run(t.Context(), cfg)
	if refused, ok := errors.AsType[*peer.RefusedError](err); !ok || refused.Reason != peer.RefusedGameVersion {
		t.Errorf("got %v", err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"players is 1":      func(c *Config) { c.Players = 1 },
		"area is NaN":       func(c *Config) { c.Area = math.NaN() },
		"warmup is -1s":     func(c *Config) { c.Warmup = -time.Second },
		"duration is 0s":    func(c *Config) { c.Duration = 0 },
		"loss is 500%":      func(c *Config) { c.Sim.Loss = 5 },
		"without NAT":       func(c *Config) { c.Sim.HardNAT = 0.5 },
		"a running server":  func(c *Config) { c.ServerURL = "throng://127.0.0.1:1/" },
		"built-in ones are": func(c *Config) { c.Scenario = "riot" },
	} {
		cfg := small(4)
		spoil(&cfg)
		if _, err := Run(t.Context(), cfg); !errors.Is(err, ErrInvalidConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLoopbackLeavesNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	cfg := small(6)
	cfg.Sim, cfg.Warmup, cfg.Duration = nil, time.Second, time.Second
	if r := run(t, cfg); r.Visible.Max != 5 || r.Net != "loopback" || r.Server.KbpsPerPlayer == 0 && r.DirectShare == 0 {
		t.Errorf("got %+v", r)
	}
}

func TestLongAFullRoomKeepsItsPromises(t *testing.T) {
	testswitch.Long(t)
	cfg := small(511)
	cfg.Warmup, cfg.Duration = 15*time.Second, 8*time.Second
	cfg.Configure = func(_ int, c *peer.Config) { c.Policy = tiers.Ladder }
	r := run(t, cfg)
	between(t, "the fewest shown", float64(r.Visible.Min), 510, 510)
	between(t, "direct share", r.DirectShare, 0.99, 1)
	for i, tier := range r.Tiers {
		least := 0.75
		if i < 2 {
			least = 0.93
		}
		between(t, "a tier's share of its rate", tier.GotHz/tier.WantHz, least, 2)
	}

	cfg.Scenario, cfg.Configure, cfg.Duration = "../../testdata/scenarios/snipers.scenario", nil, 5*time.Second
	between(t, "the wait for a new target", run(t, cfg).Targets.AcquireS.Max, 0, 2*latency.Seconds()+0.15)
}

package peertest

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

func page(t *testing.T, r *Report) string {
	t.Helper()
	var html strings.Builder
	if err := r.WriteHTML(&html); err != nil {
		t.Fatal(err)
	}
	return html.String()
}

func TestNewcomersDoNotMakeARateForTheSlowestTier(t *testing.T) {
	cfg := small(24)
	cfg.Scenario = scenarioFile(t, "[all]\nstay = 8s")
	r := run(t, cfg)
	if slowest := r.Tiers[7]; r.Churn.PoolS.Count == 0 || slowest != (TierReport{WantHz: 0.125}) || !slices.Contains(r.Unmeasured, "tiers[7].got_hz") {
		t.Errorf("tier 7 is %+v, and unmeasured are %v", slowest, r.Unmeasured)
	}
	if !slices.Contains(r.Unmeasured, "churn.crash_s.max") || slices.Contains(r.Unmeasured, "churn.leave_s.max") {
		t.Errorf("nobody crashed, and unmeasured are %v", r.Unmeasured)
	}
}

func TestNothingSeenIsNotAnErrorOfZero(t *testing.T) {
	cfg := small(3)
	cfg.Server.Hooks.CanSee = func(_, _ *rendezvous.Player) bool { return false }
	r := run(t, cfg)
	for _, key := range []string{"direct_share", "error_deg.p99", "age_s.max", "smoothness.slip_deg.mean", "tiers[0].error_m"} {
		if !slices.Contains(r.Unmeasured, key) {
			t.Errorf("%s is not among %v", key, r.Unmeasured)
		}
	}
	if _, err := json.Marshal(r); err != nil {
		t.Error(err)
	}
	for _, text := range []string{r.String(), page(t, r)} {
		if strings.Contains(text, "0.00°") || strings.Contains(text, "NaN") || !strings.Contains(text, "–° on screen") {
			t.Errorf("got %s", text)
		}
	}
}

func TestPathsBreakAtTeleportsAndNewcomers(t *testing.T) {
	for _, key := range []string{"teleport", "stay"} {
		cfg := small(4)
		cfg.Area, cfg.Warmup, cfg.Scenario = 10_000, 0, scenarioFile(t, "[all]\n"+key+" = 1s")
		var steps, breaks int
		for _, trail := range run(t, cfg).trails {
			for i, p := range trail.points[1:] {
				if step := p.Sub(trail.points[i]).Len(); math.IsNaN(step) {
					breaks++
				} else if steps++; step*trailRate > 10 {
					t.Errorf("%s: a step of %.0f m is drawn as a run", key, step)
				}
			}
		}
		if steps < 20 || breaks < 10 {
			t.Errorf("%s: %d steps and %d breaks", key, steps, breaks)
		}
	}
}

func TestAReportRecordsItsSettings(t *testing.T) {
	cfg := small(4)
	cfg.Trace, cfg.TraceFormat = "../../testdata/traces/v1.csv", "z-up"
	cfg.Sim = &Conditions{Latency: latency, Loss: 0.05, NAT: true, HardNAT: 0.25}
	cfg.Configure = func(_ int, c *peer.Config) { c.Policy, c.Predictor = tiers.Ladder, predict.Linear }
	r := run(t, cfg)
	document, err := json.Marshal(r)
	var back Report
	if err = errors.Join(err, json.Unmarshal(document, &back)); err != nil {
		t.Fatal(err)
	}
	want := Settings{
		WarmupS: 4, DurationS: 5, AreaM2: 100, Trace: cfg.Trace, TraceFormat: "z-up",
		LatencyS: 0.03, Loss: 0.05, NAT: true, HardNAT: 0.25, Policy: tiers.Ladder, Predictor: "linear",
	}
	if back.Settings != want || back.Interrupted {
		t.Errorf("got %s", document)
	}
	for _, words := range []string{"5% loss", "25% are hard", "policy ladder", "v1.csv"} {
		if !strings.Contains(r.String(), words) || !strings.Contains(page(t, r), words) {
			t.Errorf("the table or the page does not say %q", words)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedRecordingLosesNoFigures(t *testing.T) {
	cfg := small(8)
	cfg.Record = fullDisk{}
	if r, err := Run(t.Context(), cfg); !errors.Is(err, errFull) || r == nil || r.Seconds != 5 || r.Interrupted || len(r.Warnings) != 1 {
		t.Errorf("got %v, %v", r, err)
	}
}

func TestAFailedRunKeepsWhatItMeasured(t *testing.T) {
	cfg, failing := small(4), false
	cfg.Progress = func(done, _ time.Duration) { failing = done >= cfg.Warmup+2*time.Second }
	cfg.Frame = func(_ int, p *peer.Peer, _ *predict.State) {
		if failing {
			p.Close()
		}
	}
	if r, err := Run(t.Context(), cfg); !errors.Is(err, peer.ErrClosed) || r == nil || !r.Interrupted || r.Recall != 1 {
		t.Errorf("got %v, %v", r, err)
	}
}

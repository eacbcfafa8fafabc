package peertest

import (
	"fmt"
	"strings"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Settings records how a run was set up, beyond its scenario, size and seed. The
// peers' own settings are those of the first player.
type Settings struct {
	WarmupS   float64 `json:"warmup_s"`
	DurationS float64 `json:"duration_s"`
	AreaM2    float64 `json:"area_m2"`
	// Trace is empty if the players moved by themselves.
	Trace       string `json:"trace"`
	TraceFormat string `json:"trace_format"`

	// These are the [Conditions] of a simulated network.
	LatencyS  float64 `json:"latency_s"`
	JitterS   float64 `json:"jitter_s"`
	Loss      float64 `json:"loss"`
	Duplicate float64 `json:"duplicate"`
	Reorder   float64 `json:"reorder"`
	NAT       bool    `json:"nat"`
	HardNAT   float64 `json:"hard_nat"`

	Policy tiers.Policy `json:"policy"`
	// Predictor is the name of a built-in one, or "custom".
	Predictor        string `json:"predictor"`
	QuickCorrections bool   `json:"quick_corrections"`
	MaxDirect        int    `json:"max_direct"`
	Private          bool   `json:"private"`

	// Server is the address of a running server. Forward and FarFeedHz are known
	// only for the swarm's own.
	Server    string  `json:"server"`
	Forward   bool    `json:"forward"`
	FarFeedHz float64 `json:"far_feed_hz"`

	Battle BattleConfig `json:"battle,omitzero"`
}

func newSettings(c *Config) Settings {
	s := Settings{
		WarmupS: c.Warmup.Seconds(), DurationS: c.Duration.Seconds(), AreaM2: c.Area,
		Trace: c.Trace, TraceFormat: c.TraceFormat, Battle: c.Battle,
	}
	if n := c.Sim; n != nil {
		s.LatencyS, s.JitterS, s.NAT, s.HardNAT = n.Latency.Seconds(), n.Jitter.Seconds(), n.NAT, n.HardNAT
		s.Loss, s.Duplicate, s.Reorder = n.Loss, n.Duplicate, n.Reorder
	}
	if c.ServerURL == "" {
		s.Forward, s.FarFeedHz = c.Server.Room.Forward, c.Server.Room.FarFeedRate
	} else if url, err := keys.ParseURL(c.ServerURL); err == nil {
		s.Server = strings.Join(url.Hosts, ",") // The rest of the URL may hold a token.
	}
	return s
}

func (s *Settings) addPeer(c *peer.Config) {
	s.Policy, s.QuickCorrections, s.MaxDirect, s.Private = c.Policy, c.QuickCorrections, c.MaxDirect, c.Private
	switch p := c.Predictor.(type) {
	case nil:
		s.Predictor = predict.Auto.String()
	case predict.Builtin:
		s.Predictor = p.String()
	default:
		s.Predictor = "custom"
	}
}

// settingFindings describes the settings, and leaves out the options that are off.
func (r *Report) settingFindings(add func(name, format string, args ...any)) {
	s := &r.Settings
	var words []string
	say := func(on bool, format string, args ...any) {
		if on {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	end := func(name string) {
		if len(words) > 0 {
			add(name, "%s", strings.Join(words, ", "))
		}
		words = nil
	}
	say(r.Net == "sim", "%.6g ms one way, %.6g ms of jitter, %.6g%% loss", 1000*s.LatencyS, 1000*s.JitterS, 100*s.Loss)
	say(s.Duplicate > 0, "%.6g%% duplicated", 100*s.Duplicate)
	say(s.Reorder > 0, "%.6g%% reordered", 100*s.Reorder)
	say(r.Net == "sim" && !s.NAT, "no NATs")
	say(s.NAT, "NATs of which %.6g%% are hard", 100*s.HardNAT)
	say(s.Server != "", "the server at %s", s.Server)
	end("network")
	say(true, "policy %v, predictor %s", s.Policy, s.Predictor)
	say(s.QuickCorrections, "quick corrections")
	say(s.MaxDirect > 0, "at most %d direct links", s.MaxDirect)
	say(s.Private, "private")
	say(s.Forward, "forwarding")
	say(s.FarFeedHz > 0, "far feed at %g Hz", s.FarFeedHz)
	say(s.Battle.ActAround, "shots by ActAround")
	say(s.Battle.Target, "enemies as targets")
	say(s.Battle.AimNoiseDeg > 0, "aim noise of %g°", s.Battle.AimNoiseDeg)
	end("peers")
	say(s.Trace == "", "bots")
	say(s.Trace != "", "trace %s", s.Trace)
	say(s.TraceFormat != "", "read as %q", s.TraceFormat)
	say(true, "%g m² each, %g s of warm-up", s.AreaM2, s.WarmupS)
	end("movement")
}

// Package peertest runs real peers and a real server in one process, for a
// game's own tests.
//
// [Run] moves a swarm of players about and reports what they saw. It is what
// "throng swarm" runs. [Sim] is a simulated network on which a test makes and
// steers each peer itself.
package peertest

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/throngnet/throng/internal/lab/scenario"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// ErrInvalidConfig is wrapped by every error about a [Config]'s own values.
var ErrInvalidConfig = errors.New("invalid setting")

// Config describes a swarm. Start from [DefaultConfig].
type Config struct {
	// Scenario is crowd, duel, celebrity, dogpile, churn, migration, battle, or the
	// path of a scenario file. Empty means crowd.
	Scenario string
	// Battle varies the scenario "battle". That one sets its own Area, the peers'
	// profiles, and the room's rules and hooks.
	Battle BattleConfig
	// Players is the swarm's size. Zero means the scenario's own, or else 511.
	Players int
	// Area is the square metres of arena for each player.
	Area float64
	// Trace is the path of recorded movement to replay in place of the bots'.
	Trace string
	// TraceFormat names the trace's axes and units where the file does not, as in
	// "unity, cm, ms". The words are those of "throng swarm --trace-format".
	TraceFormat string
	// Warmup starts when all have joined, and is not measured. Duration is.
	Warmup, Duration time.Duration
	// Seed fixes the movement and, on a simulated network, the whole run.
	Seed uint64

	// Sim puts the swarm on a simulated network, in virtual time. If it is nil,
	// each peer has a UDP socket and the run takes real time.
	Sim *Conditions

	// Server configures the swarm's own server, hooks included. The swarm
	// chooses its address.
	Server rendezvous.Config
	// ServerURL uses a running server instead. It cannot go with Sim.
	ServerURL string

	// Configure may change a peer's settings before it joins. Players are
	// numbered from 0, and a newcomer takes the number of the one it replaces.
	Configure func(player int, cfg *peer.Config)
	// Frame is the game's own code. It runs for each peer 32 times a second, just
	// before the swarm sets s as its state, and may change s.Flags and s.Extra.
	// It takes over reading the peer's events. Calls never overlap.
	Frame func(player int, p *peer.Peer, s *predict.State)

	// Record receives the true movement of the measured time, as a trace.
	Record io.Writer
	// Progress is told how far the warm-up and the measured time have come.
	Progress func(done, total time.Duration)
	// Warn is told of what may spoil the run's figures without stopping it, such as
	// a trace that seems to be in other units.
	Warn func(message string)
}

// DefaultConfig is the swarm that "throng swarm" runs without flags.
func DefaultConfig() Config {
	return Config{Area: 100, Warmup: 15 * time.Second, Duration: 15 * time.Second, Seed: 1}
}

// Conditions is what each datagram meets on a simulated network, one way.
// Shares run from 0 to 1. The zero value is a perfect network.
type Conditions struct {
	Latency time.Duration
	// Jitter adds a delay drawn evenly from zero up to it.
	Jitter time.Duration
	// Loss, Duplicate and Reorder are the shares of datagrams that are lost,
	// delivered twice, and held back by up to 200 ms.
	Loss, Duplicate, Reorder float64
	// NAT puts each peer behind a router of its own. The share HardNAT of those
	// are symmetric, and the rest port-restricted.
	NAT     bool
	HardNAT float64
}

func (c *Conditions) link() simnet.Link {
	return simnet.Link{Latency: c.Latency, Jitter: c.Jitter, Loss: c.Loss, Duplicate: c.Duplicate, Reorder: c.Reorder}
}

const (
	defaultPlayers = 511
	maxArea        = 1e7
	maxDelay       = 10 * time.Second
	maxRun         = 10_000 * time.Hour
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalidConfig, fmt.Errorf(format, args...))
}

func (c *Config) validate() error {
	switch {
	case c.Players != 0 && c.Players < 2 || c.Players > scenario.MaxPlayers:
		return invalid("players is %d, and must be from 2 to %d", c.Players, scenario.MaxPlayers)
	case !(c.Area > 0 && c.Area <= maxArea):
		return invalid("area is %v, and must be above 0 and at most %.0f m² a player", c.Area, maxArea)
	case c.Warmup < 0 || c.Warmup > maxRun:
		return invalid("warmup is %v, and must be from 0s to 10000h", c.Warmup)
	case c.Duration < time.Second || c.Duration > maxRun:
		return invalid("duration is %v, and must be from 1s, in which each peer looks once, to 10000h", c.Duration)
	case c.TraceFormat != "" && c.Trace == "":
		return invalid("a trace format is given, but no trace")
	case c.Sim == nil:
		return nil
	case c.ServerURL != "":
		return invalid("a simulated network cannot reach a running server")
	}
	return c.Sim.validate()
}

func (c *Conditions) validate() error {
	for _, s := range []struct {
		name  string
		value float64
	}{{"loss", c.Loss}, {"duplication", c.Duplicate}, {"reordering", c.Reorder}, {"the share of hard NATs", c.HardNAT}} {
		if !(s.value >= 0 && s.value <= 1) {
			return invalid("%s is %.6g%%, and must be from 0 to 100%%", s.name, 100*s.value)
		}
	}
	switch {
	case c.Latency < 0 || c.Latency > maxDelay:
		return invalid("latency is %v, and must be from 0s to %v", c.Latency, maxDelay)
	case c.Jitter < 0 || c.Jitter > maxDelay:
		return invalid("jitter is %v, and must be from 0s to %v", c.Jitter, maxDelay)
	case c.HardNAT > 0 && !c.NAT:
		return invalid("HardNAT is set without NAT")
	}
	return nil
}

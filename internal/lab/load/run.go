package load

import (
	"context"
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/hugepages"
	"github.com/throngnet/throng/internal/udp"
	"github.com/throngnet/throng/internal/wire"
)

// Plan is how a run is timed.
type Plan struct {
	// Warmup starts when the last client has joined, and Duration after it.
	Warmup, Duration time.Duration
	// Progress, unless nil, is called as each phase begins and about once a second.
	Progress func(Phase, Status)
}

// Phase is a part of a run.
type Phase string

// The phases, in order.
const (
	Joining   Phase = "joining"
	Warming   Phase = "warming up"
	Measuring Phase = "measuring"
	Leaving   Phase = "leaving"
)

// Result is what a run found. Rates and recall are over the measured time.
type Result struct {
	Players     int     `json:"players"`
	Joined      int     `json:"joined"`
	JoinSeconds float64 `json:"join_s"`
	Refused     int     `json:"refused"`
	Dropped     int     `json:"dropped"`
	Connected   int     `json:"connected"`
	Seconds     float64 `json:"seconds"`
	Recall      float64 `json:"recall"`
	MaxShown    int     `json:"max_shown"`
	Server      Traffic `json:"server"`
	KeptUp      bool    `json:"kept_up"`
}

// Traffic is what the servers sent to each player in a second.
type Traffic struct {
	Kbps      float64 `json:"kbps_per_player"`
	Datagrams float64 `json:"pps_per_player"`
	Adds      float64 `json:"adds_per_player"`
	Updates   float64 `json:"updates_per_player"`
}

// Measure gives the result of the time between two readings of a crowd's status.
func Measure(players int, from, to Status, elapsed time.Duration) Result {
	r := Result{
		Players: players, Joined: to.Joined, JoinSeconds: to.LastJoin.Seconds(), Refused: to.Refused, Dropped: to.Dropped,
		Connected: to.Connected, Seconds: elapsed.Seconds(), MaxShown: to.MaxShown,
		KeptUp: (to.Late-from.Late)*100 <= to.Reports-from.Reports,
	}
	if wanted := to.Wanted - from.Wanted; wanted > 0 {
		r.Recall = float64(to.Found-from.Found) / float64(wanted)
	} else if to.Joined == 1 || to.Alone {
		r.Recall = 1 // there was nobody to miss
	}
	if each := float64(to.Joined) * r.Seconds; each > 0 {
		r.Server = Traffic{
			Kbps: float64(to.Bytes-from.Bytes) * 8 / 1000 / each, Datagrams: float64(to.Datagrams-from.Datagrams) / each,
			Adds: float64(to.Adds-from.Adds) / each, Updates: float64(to.Updates-from.Updates) / each,
		}
	}
	return r
}

// stall is how long a run waits for the next client to join.
const stall = 10 * time.Second

// Run loads a server over UDP. If only some clients got in, it measures those,
// and returns the result with an error that says why.
func Run(ctx context.Context, cfg Config, plan Plan) (Result, error) {
	h, err := udp.Listen("", udp.Options{Buffer: 64 << 20, Batch: 128, Coalesce: tick, GSO: true})
	if err != nil {
		return Result{}, err
	}
	defer h.Close()
	running, stop := context.WithCancel(ctx)
	defer stop()
	go hugepages.Keep(running)
	c, err := Start(ctx, h, cfg)
	if err != nil {
		return Result{}, err
	}
	defer func() {
		c.Leave()
		end := time.Now().Add(2 * wire.Heartbeat)
		plan.watch(context.WithoutCancel(ctx), c, Leaving, func(s Status) bool { return s.Connected == 0 || time.Now().After(end) })
	}()

	settled, progressed := 0, time.Now()
	s := plan.watch(ctx, c, Joining, func(s Status) bool {
		if s.Joined+s.Refused > settled {
			settled, progressed = s.Joined+s.Refused, time.Now()
		}
		return settled >= cfg.Players || time.Since(progressed).Seconds() > stall.Seconds()+1/c.cfg.JoinRate
	})
	if s.Joined == 0 && ctx.Err() == nil {
		return Result{}, joinError(&cfg, s)
	}
	c.stopJoining()
	wait := func(phase Phase, d time.Duration) Status {
		timed, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		return plan.watch(timed, c, phase, func(Status) bool { return false })
	}
	from, began := wait(Warming, plan.Warmup), time.Now()
	to := wait(Measuring, plan.Duration)
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return Measure(cfg.Players, from, to, time.Since(began)), joinError(&cfg, to)
}

func joinError(cfg *Config, s Status) error {
	switch {
	case s.Refused > 0:
		return fmt.Errorf("%d of %d clients were refused: %w", s.Refused, cfg.Players, s.Refusal)
	case s.Joined == 0:
		return fmt.Errorf("no answer from %s in %v", cfg.URL.Hosts[0], stall)
	case s.Joined < cfg.Players:
		return fmt.Errorf("only %d of %d clients joined, and then none for %v", s.Joined, cfg.Players, stall)
	}
	return nil
}

// watch follows a crowd until done says so, or ctx ends.
func (p *Plan) watch(ctx context.Context, c *Crowd, phase Phase, done func(Status) bool) Status {
	const polls = 10 // a second
	ticker := time.NewTicker(time.Second / polls)
	defer ticker.Stop()
	for i := 0; ; i++ {
		s := c.Status()
		if p.Progress != nil && i%polls == 0 {
			p.Progress(phase, s)
		}
		if done(s) || ctx.Err() != nil {
			return s
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

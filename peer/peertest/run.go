package peertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/throngnet/throng/internal/flat"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/battle"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/cputime"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/meter"
	"github.com/throngnet/throng/internal/lab/scenario"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// The work is fixed, so that figures compare.
const (
	stateRate       = 32 // every peer calls SetState this often
	frameRate       = 60 // a few call Players this often, and the rest once a second
	everyFramePeers = 16
	poolSize        = 510

	joinsPerTick = 16
	joinTimeout  = time.Minute // without anyone getting in
)

// Run starts a swarm, measures it, and stops it. If ctx ends first, or a player
// fails, Run returns that error, along with a report if a second or more had been
// measured. If only the recording fails, it returns the error and a whole report.
func Run(ctx context.Context, cfg Config) (*Report, error) {
	s, err := newSwarm(cfg)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	var report *Report
	if err = s.loop(ctx); err == nil || s.measuring && s.net.now()-s.stats.began >= time.Second {
		report = s.report()
		report.Interrupted = err != nil
		if s.record != nil {
			s.recordErr = s.record.Flush()
		}
	}
	if s.screen != nil {
		s.showEnd(report, err)
	}
	if s.recordErr != nil {
		err = errors.Join(err, s.recordErr)
	}
	return report, err
}

// swarm is one run. All of it belongs to the goroutine that called Run.
type swarm struct {
	cfg       Config
	scenario  *scenario.Scenario
	stage     scenario.Stage
	battle    *battle.Battle // nil in any other scenario
	rng       *rand.Rand
	net       network
	record    *trace.Writer
	recordErr error
	screen    live.Screen
	settings  Settings
	warnings  []string

	url         string
	server      *rendezvous.Server
	serverMeter *meter.Host
	serverRead  meter.Totals

	seats      []seat
	groups     [][]seat // parts of seats
	joined     int      // seats[:joined] have a player
	connected  int      // seats[:connected] got in
	progress   time.Duration
	born       int
	seatOf     flat.Map[peer.ID, int]
	everyFrame []int // the seats that draw in every frame, to measure smoothness
	gone       map[peer.ID]*departure
	vanishing  []*departure

	truth      []predict.State // by seat
	truthAt    time.Duration
	motions    []trueMotion
	motionsAt  time.Duration
	evenFrames int
	steadyFrom []time.Duration

	measuring  bool
	stats      *stats
	second     second
	lastSecond float64 // the length of the last second, in seconds
	timeline   []live.Second
	trails     []trail
	peak       meter.Count
	budget     float64 // kbit/s

	// Scratch.
	shown     []peer.Player
	events    []peer.Event
	distances []float64
	ranking   []float64
	frame     live.Frame
	focus     []int
}

func newSwarm(cfg Config) (*swarm, error) {
	chosen, err := scenario.Load(cmp.Or(cfg.Scenario, "crowd"))
	if errors.Is(err, scenario.ErrUnknown) {
		return nil, invalid("%w", err)
	} else if err != nil {
		return nil, err
	}
	if err := chosen.CheckPlayers(); err != nil && cfg.Players == 0 {
		return nil, invalid("%w", err)
	}
	cfg.Players = cmp.Or(cfg.Players, chosen.Players, defaultPlayers)
	if err := cmp.Or(cfg.validate(), cfg.validateBattle()); err != nil {
		return nil, err
	}
	sizes, err := chosen.Sizes(cfg.Players)
	if err != nil {
		return nil, invalid("%w", err)
	}
	var game *battle.Battle
	if cfg.Scenario == battle.Name {
		game = newBattle(&cfg)
	}
	s := &swarm{
		cfg: cfg, settings: newSettings(&cfg), battle: game, scenario: chosen, rng: rand.New(rand.NewPCG(cfg.Seed, 0)),
		stage: scenario.Stage{Seed: cfg.Seed, Arena: bots.ArenaFor(cfg.Players, cfg.Area), WarmupEnd: host.Never},
		seats: make([]seat, 0, cfg.Players),
		gone:  map[peer.ID]*departure{},
		truth: make([]predict.State, cfg.Players), stats: new(stats),
		motions: make([]trueMotion, cfg.Players), steadyFrom: make([]time.Duration, cfg.Players),
	}
	s.warn(chosen.Warnings(sizes, s.stage.Arena.Side)...)
	if err := s.loadTrace(); err != nil {
		return nil, err
	}
	if cfg.Record != nil {
		s.record = trace.NewWriter(cfg.Record)
	}
	for g, size := range sizes {
		first := len(s.seats)
		for rank := range size {
			s.seats = append(s.seats, seat{
				index: first + rank, rank: rank, group: &chosen.Groups[g], groupIndex: g,
				targetGroup: chosen.GroupIndex(chosen.Groups[g].Target), target: -1,
			})
		}
		s.groups = append(s.groups, s.seats[first:])
	}
	s.everyFrame = s.rng.Perm(cfg.Players)[:min(everyFramePeers, cfg.Players)]
	for _, i := range s.everyFrame {
		s.seats[i].drawn = make([]drawnError, cfg.Players)
	}
	return s, nil
}

func (s *swarm) loadTrace() error {
	if s.cfg.Trace == "" {
		return nil
	}
	format, err := trace.ParseFormat(s.cfg.TraceFormat)
	if err != nil {
		return invalid("trace format: %w", err)
	}
	var warnings []string
	s.stage.Tracks, warnings, err = trace.ReadFile(s.cfg.Trace, format)
	s.warn(warnings...)
	return err
}

func (s *swarm) warn(messages ...string) {
	for _, m := range messages {
		if s.warnings = append(s.warnings, m); s.cfg.Warn != nil {
			s.cfg.Warn(m)
		}
	}
}

func (s *swarm) start(ctx context.Context) error {
	s.screen = live.From(ctx)
	if s.cfg.Sim != nil {
		sim := newSimulated(s.cfg.Seed, *s.cfg.Sim, min(runtime.GOMAXPROCS(0), maxWorkers))
		sim.paced, sim.zero = s.screen != nil, time.Now()
		s.net = sim
	} else {
		s.net = newLoopback(len(s.seats), s.cfg.ServerURL)
	}
	if s.url = s.cfg.ServerURL; s.url != "" {
		return nil
	}
	h, err := s.net.serverHost()
	if err != nil {
		return err
	}
	s.serverMeter = meter.Wrap(h)
	if s.server, err = rendezvous.Listen(host.With(ctx, host.Env{Host: s.serverMeter}), s.cfg.Server); err != nil {
		h.Close()
		return err
	}
	s.url = s.server.URL("")
	return nil
}

func (s *swarm) close() {
	if s.server != nil {
		// Cut the server off first, so that it does not send goodbyes to a whole swarm.
		s.serverMeter.Cut()
		s.server.Close()
	}
	for i := range s.seats[:s.joined] {
		s.seats[i].player.peer.Close()
	}
	s.net.close()
}

func (s *swarm) loop(ctx context.Context) error {
	ticks, frames, seconds := ticker{rate: stateRate}, ticker{rate: frameRate}, ticker{rate: 1, n: 1}
	for ctx.Err() == nil {
		phaseEnd := s.stage.WarmupEnd
		if s.measuring {
			phaseEnd = s.stats.began + s.cfg.Duration
		}
		s.net.advance(min(ticks.next(), frames.next(), seconds.next(), phaseEnd))
		now := s.net.now()
		if now >= phaseEnd && s.measuring {
			return nil
		}
		if seconds.due(now) {
			s.endSecond(now)
		}
		if now >= phaseEnd {
			s.beginMeasuring(now)
		}
		if missed := ticks.missed; ticks.due(now) {
			s.stats.ticks++
			s.stats.missedTicks += ticks.missed - missed
			if err := s.tick(ctx, ticks.done); err != nil {
				return err
			}
		}
		if first := frames.n; frames.due(now) {
			if err := s.look(first, frames.n); err != nil {
				return err
			}
			if s.screen != nil && frames.done%(frameRate/live.Rate) == 0 {
				s.show()
			}
		}
	}
	return ctx.Err()
}

func (s *swarm) beginMeasuring(now time.Duration) {
	s.collectAll(now)
	for i := range s.seats {
		s.seats[i].measured = seatTotals{}
	}
	s.net.missed()
	s.measuring = true
	if s.battle != nil {
		s.battle.BeginMeasuring()
	}
	s.stats = &stats{began: now, beganWall: time.Now(), beganCPU: cputime.Used()}
}

// tick is the part of a game's frame that moves the players.
func (s *swarm) tick(ctx context.Context, n int64) error {
	if s.stage.WarmupEnd == host.Never {
		if err := s.admit(ctx); err != nil {
			return err
		}
	}
	for i := range s.seats[:s.joined] {
		if err := s.play(ctx, &s.seats[i]); err != nil {
			return fmt.Errorf("player %d: %w", i, err)
		}
	}
	s.followChurn()
	if s.measuring && n%(stateRate/trailRate) == 0 {
		s.extendTrails()
	}
	if s.cfg.Progress != nil && s.stage.WarmupEnd != host.Never {
		total := s.cfg.Warmup + s.cfg.Duration
		s.cfg.Progress(min(s.net.now()-s.stage.WarmupEnd+s.cfg.Warmup, total), total)
	}
	return nil
}

// admit lets the next few players join, and starts the warm-up once all are in.
func (s *swarm) admit(ctx context.Context) error {
	for end := min(s.joined+joinsPerTick, len(s.seats)); s.joined < end; s.joined++ {
		// The first waits for its answer, so that a bad URL fails at once.
		if err := s.join(ctx, &s.seats[s.joined], s.joined == 0); err != nil {
			return fmt.Errorf("player %d: %w", s.joined, err)
		}
	}
	now := s.net.now()
	for ; s.connected < s.joined && s.seats[s.connected].player.peer.Stats().Connected; s.connected++ {
		s.progress = now
	}
	if s.connected == len(s.seats) {
		s.stage.WarmupEnd = now + s.cfg.Warmup
	} else if now-s.progress > joinTimeout {
		return fmt.Errorf("player %d could not join in %v: %w", s.connected, joinTimeout, peer.ErrUnreachable)
	}
	return nil
}

package peertest

import (
	"context"
	"math"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/meter"
	"github.com/throngnet/throng/internal/lab/scenario"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// seat is a place in the swarm. When its player goes, a newcomer takes it.
type seat struct {
	index       int
	group       *scenario.Group
	groupIndex  int
	rank        int // within the group
	targetGroup int // or -1
	target      int // a seat, or -1

	player  *player
	arrived time.Duration // when it joined or last teleported

	drawn   []drawnError // by seat; nil unless this seat draws in every frame
	drawnAt time.Duration

	measured   seatTotals
	thisSecond meter.Totals
	lastSecond meter.Totals
}

// seatTotals is what is reported for the worst peer as well as the mean.
type seatTotals struct {
	downBytes     int64
	targetSamples int64
	targetTime    time.Duration
}

type player struct {
	id     peer.ID
	number int // in the order of joining; unlike a seat, it is never used again
	recent recentCounts
	peer   *peer.Peer
	space  predict.Space
	meter  *meter.Host
	read   meter.Totals // at the last collection
	view   *view
	actor  *scenario.Actor

	target            peer.ID
	leaveAt, jumpAt   time.Duration
	filling, nearSeen bool // its view is still filling; it already shows the nearest few
}

func (s *swarm) join(ctx context.Context, st *seat, wait bool) error {
	cfg := peer.Config{URL: s.url, Private: st.group.Private}
	if s.cfg.Configure != nil {
		s.cfg.Configure(st.index, &cfg)
	}
	if s.battle != nil {
		cfg.Profile, cfg.Space = s.battle.Profile(st.index), predict.Space{}
	}
	h, err := s.net.peerHost(st.index)
	if err != nil {
		return err
	}
	now := s.net.now()
	p := &player{
		number: s.born, space: cfg.Space, meter: meter.Wrap(h), view: &view{offset: h.Now() - now}, actor: s.stage.NewActor(st.group, s.born, now),
		leaveAt: s.after(now, st.group.Stay), jumpAt: s.after(now, st.group.Teleport),
		filling: s.stage.WarmupEnd != host.Never,
	}
	if p.peer, err = peer.Join(host.With(ctx, host.Env{Host: p.meter, Detached: !wait, Observer: p.view}), cfg); err != nil {
		h.Close()
		return err
	}
	if s.born++; s.born == 1 {
		s.settings.addPeer(&cfg)
	}
	p.id, st.player, st.arrived = p.peer.ID(), p, now
	if twin, taken := s.seatOf.Get(p.id); taken {
		p.peer.Close()
		return invalid("it has the identity of player %d", twin)
	}
	s.seatOf.Put(p.id, st.index)
	delete(s.gone, p.id)
	s.steadyFrom[st.index] = now
	for _, i := range s.everyFrame {
		s.seats[i].drawn[st.index] = drawnError{}
	}
	clear(st.drawn)
	s.budget = max(s.budget, kbps(int64(cfg.Budget.OrDefault().Bytes), 1))
	s.truthAt = -time.Hour
	if s.battle != nil {
		return s.battle.Join(p.peer, now)
	}
	return nil
}

// after draws the time of the next event of a Poisson process with a mean
// interval.
func (s *swarm) after(now, mean time.Duration) time.Duration {
	if mean == 0 {
		return host.Never
	}
	return now + time.Duration(s.rng.ExpFloat64()*float64(mean))
}

// play is one player's tick.
func (s *swarm) play(ctx context.Context, st *seat) error {
	if s.battle != nil {
		return s.playBattle(st)
	}
	now, begun := s.net.now(), s.stage.WarmupEnd != host.Never
	if begun && now >= st.player.leaveAt {
		s.depart(st, now)
		if err := s.join(ctx, st, false); err != nil {
			return err
		}
		now = s.net.now()
	}
	p := st.player
	set := p.peer.SetState
	if begun && now >= p.jumpAt {
		s.abandonFilling(st, now)
		p.actor.Jump(now)
		p.jumpAt, p.filling = s.after(now, st.group.Teleport), true
		st.arrived, set = now, p.peer.Teleport
		s.jumped(st, now)
	}
	if st.targetGroup >= 0 {
		s.aim(st, now)
	}
	state := s.trueState(st, now)
	if s.cfg.Frame != nil {
		own := p.space.FromState(state)
		s.cfg.Frame(st.index, p.peer, &own)
		now = s.net.now()
		state = s.trueState(st, now)
		state.Flags, state.Extra = own.Flags, own.Extra
	}
	if s.record != nil && s.measuring {
		s.recordState(now, p.id, state)
	}
	if err := set(p.space.FromState(state)); err != nil {
		if cause := p.peer.Err(); cause != nil {
			return cause
		}
		return err
	}
	return nil
}

// recordState gives up a recording that fails, but not the run, whose figures still hold.
func (s *swarm) recordState(now time.Duration, id peer.ID, state predict.State) {
	if s.recordErr = s.record.Write(now-s.stats.began, id, state); s.recordErr != nil {
		s.record = nil
		s.warn("the recording has failed, and the run goes on without it: " + s.recordErr.Error())
	}
}

// jumped keeps a teleport from being measured or recorded as movement.
func (s *swarm) jumped(st *seat, now time.Duration) {
	s.steadyFrom[st.index], s.truthAt = now+teleportSettling, -time.Hour
	if s.record != nil {
		s.record.End(st.player.id)
	}
}

// aim keeps the seat's target. Two groups that target each other pair off.
func (s *swarm) aim(st *seat, now time.Duration) {
	others, round := s.groups[st.targetGroup], 0
	if st.group.Retarget > 0 {
		round = int(now / st.group.Retarget)
	}
	n := len(others)
	switch {
	case st.targetGroup == st.groupIndex && n > 1:
		st.target = others[(st.rank+1+round%(n-1))%n].index
	case st.targetGroup > st.groupIndex && n > 0:
		st.target = others[(st.rank+round)%n].index
	case st.targetGroup < st.groupIndex && n > 0:
		st.target = others[(st.rank+n-round%n)%n].index
	}
	if st.target >= s.joined {
		st.target = -1
	}
	if p := st.player; st.target >= 0 && s.seats[st.target].player.id != p.target {
		p.target = s.seats[st.target].player.id
		s.collect(st, now)
		if waited, ok := p.view.aim(now, p.target); ok {
			s.stats.acquire.cutShort(waited)
		}
		p.peer.Target(p.target)
	}
}

func (s *swarm) trueState(st *seat, now time.Duration) predict.State {
	if s.battle != nil {
		return s.battle.State(st.index, now)
	}
	state := st.player.actor.At(now)
	if st.group.Face && st.target >= 0 {
		to := s.seats[st.target].player.actor.At(now).Pos.Sub(state.Pos)
		state.Yaw, state.Pitch = math.Atan2(to.Y, to.X), math.Atan2(to.Z, math.Hypot(to.X, to.Y))
	}
	return state
}

// staleTruth is how far true positions may be carried along their velocities,
// which in real time saves working them out again for each viewer.
const staleTruth = 2 * time.Millisecond

// updateTruth makes s.truth fit for now, and returns how far to carry it.
func (s *swarm) updateTruth(now time.Duration) (seconds float64) {
	if now == s.truthAt || s.cfg.Sim == nil && now-s.truthAt <= staleTruth {
		return (now - s.truthAt).Seconds()
	}
	for i := range s.seats[:s.joined] {
		s.truth[i] = s.trueState(&s.seats[i], now)
	}
	s.truthAt = now
	return 0
}

package peer

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// maxSampleAge is how far from the present a state's own time may be.
const maxSampleAge = 5 * time.Second

// holdFor is how long a game has to notice a teleport by the server.
const holdFor = time.Second

// self is the player that this peer speaks for.
type self struct {
	source    *predict.Source
	state     predict.State // the newest, in the standard space
	teleports wire.Teleports
	team      Team

	moves     uint8         // the count in the server's last teleport
	moved     bool          // the game has yet to hear of it
	ordered   predict.State // where it put the player
	heldUntil time.Duration // the game's states are ignored until then; 0 if not

	jumpedAt time.Duration
	rested   wire.Teleports // the count that viewers had before a burst of teleports

	// A viewer who has acknowledged a packet sent at nearSince or later has a
	// position within reach of a short one.
	nearSince time.Duration
	pos       predict.Vec3
	odometer  float64
	marks     [32]milestone // one a second
	oldest    int
	newest    int

	recorder *trace.Recorder
	began    time.Duration
}

type milestone struct {
	at       time.Duration
	odometer float64
}

func (s *self) init(cfg *Config, m *predict.Model) {
	s.source = predict.NewSource(m)
	if cfg.Record != nil {
		s.recorder = trace.NewRecorder(cfg.Record)
	}
}

// follow keeps nearSince up with the player's travels.
func (s *self) follow(now time.Duration) {
	if !s.source.Known() {
		return
	}
	st := s.source.At(now)
	s.odometer += st.Pos.Sub(s.pos).Len()
	s.pos = st.Pos
	if now-s.marks[s.newest%len(s.marks)].at >= time.Second {
		s.newest++
		s.oldest = max(s.oldest, s.newest-len(s.marks)+1)
		s.marks[s.newest%len(s.marks)] = milestone{now, s.odometer}
	}
	// A state is carried a little forward or back on its way, hence the speed.
	limit := s.odometer + st.Vel.Len()/4 - wire.ShortReach
	for s.oldest <= s.newest && s.marks[s.oldest%len(s.marks)].odometer < limit {
		s.oldest++
	}
	since := now + time.Millisecond
	if s.oldest <= s.newest {
		since = s.marks[s.oldest%len(s.marks)].at
	}
	s.nearSince = max(s.nearSince, since)
}

func (s *self) record(at time.Duration, id ID, teleport bool) {
	if s.recorder == nil {
		return
	}
	if s.began == 0 {
		s.began = at
	}
	if teleport {
		s.recorder.End(id)
	}
	s.recorder.Add(at-s.began, id, s.state)
}

// finishRecording waits for the writer, so it is called without the lock, once the
// peer has stopped.
func (s *self) finishRecording() error {
	if s.recorder == nil {
		return nil
	}
	if err := s.recorder.Close(); err != nil {
		return fmt.Errorf("recording movement: %w", err)
	}
	return nil
}

// SetState gives the player's state as of now. Call it each frame, or at least
// ten times a second while the player moves: when the calls stop, the player
// settles at the last position given. Any part of the velocity that the positions
// do not bear out, as against a wall, is not sent. A state that is not valid gets
// an error and changes nothing. States are ignored for up to a second after the
// server has moved the player: see [EventTeleported].
func (p *Peer) SetState(s predict.State) error {
	c := p.lock()
	defer p.unlock()
	return c.setState(&s, c.now)
}

// SetStateAt is SetState for a state that was true at another moment, such as
// the last physics step. A state older than the one before it is ignored.
func (p *Peer) SetStateAt(s predict.State, at RoomTime) error {
	c := p.lock()
	defer p.unlock()
	local := c.clock.local(at)
	if off := local - c.now; off.Abs() > maxSampleAge {
		return fmt.Errorf("%w: its time is %v from Now, and the most is %v", predict.ErrInvalidState, off, maxSampleAge)
	}
	return c.setState(&s, local)
}

// Teleport is SetState, but viewers snap to the new place rather than glide.
func (p *Peer) Teleport(s predict.State) error {
	c := p.lock()
	defer p.unlock()
	if err := c.fromGame(&s); err != nil {
		return err
	}
	c.jump(&s)
	return nil
}

func (c *core) setState(s *predict.State, at time.Duration) error {
	if err := c.fromGame(s); err != nil {
		return err
	}
	if c.self.moved && c.self.heldUntil != 0 {
		if c.now >= c.self.heldUntil {
			c.jump(s) // the game reads no events, and is still where it was
		}
		return nil
	}
	first := !c.self.source.Known()
	if !c.self.source.Observe(c.now, at, s) {
		return nil
	}
	if first {
		c.reports.hurry()
		c.wake()
	}
	c.self.state = *s
	c.self.record(at, c.id, false)
	return nil
}

// teleport obeys the server.
func (c *core) teleport(s *predict.State) {
	c.jump(s)
	c.self.ordered, c.self.heldUntil = *s, c.now+holdFor
}

// countTeleport moves the count on. It has four bits, so a burst skips the value
// that it began from, which a slow viewer still has and would take for no jump.
func (s *self) countTeleport(now time.Duration) {
	if now-s.jumpedAt >= time.Second {
		s.rested = s.teleports
	}
	if s.teleports = s.teleports.Next(); s.teleports == s.rested {
		s.teleports = s.teleports.Next()
	}
	s.jumpedAt = now
}

func (c *core) jump(s *predict.State) {
	c.self.state, c.self.heldUntil = *s, 0
	c.self.source.Teleport(c.now, s)
	c.self.countTeleport(c.now)
	c.self.nearSince = c.now + time.Millisecond
	c.self.record(c.now, c.id, true)
	c.scheduler.Teleported()
	c.reports.hurry()
	c.ranking.hurry()
	c.wake()
}

// outgoing is the player's state carried forward to a stamp, both as it will
// travel and as its viewer will read it.
func (c *core) outgoing(stamp wire.Stamp, horizon time.Duration) (wire.Sample, predict.State) {
	st, hint := c.self.source.Outgoing(c.clock.local(stamp.Time()), horizon)
	s := wire.SampleOf(&st)
	s.Stamp, s.Teleports, s.Hint = stamp, c.self.teleports, hint%predict.Hints
	return s, st
}

// fromGame checks a state, and puts it in the standard space.
func (c *core) fromGame(s *predict.State) error {
	if err := c.usable(); err != nil {
		return err
	}
	standard, err := game.Standard(c.cfg.Space, s)
	*s = standard
	return err
}

func (c *core) toGame(s predict.State) predict.State { return c.cfg.Space.FromState(s) }

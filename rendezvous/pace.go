package rendezvous

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// A server with few players flushes each of them every second, and runs their
// rounds as often as the pool asks. That costs four times what one core can
// give each of 60,000. So a busy server leaves idle, between rounds, the viewers
// who take nobody fast from the feed:
//
//   - Its rounds come further apart, as far as recall allows.
//   - Neighbours have theirs together, and find each other's data in the cache.
//   - News, heartbeats and acknowledgements wait for the viewer's next report,
//     which has brought its memory into the cache already.

const (
	// busyPlayers is how many connections make a server busy.
	busyPlayers = 5000
	// Rounds come further apart in proportion to the connections beyond so many,
	// up to a limit that recall sets.
	stretchPlayers = 19_000
	maxStretch     = 3
	// From so many on, heartbeats alone would take a tenth of a core.
	quietPlayers = 30_000
	// In a room this small, rounds are cheap enough to run several times a second.
	smallRoom  = 64
	smallRound = 250 * time.Millisecond
	// reportGap is the most from one report to the next, with some jitter.
	reportGap = wire.Heartbeat + 50*time.Millisecond
)

// connections is the load by which the server sets its pace. It is the same on
// every node of a cluster, or links would not be mutual.
func (c *core) connections() int { return len(c.sessions) + c.cluster.elsewhere + c.wheel.ballast }

func (c *core) busy() bool { return c.connections() >= busyPlayers }

func (c *core) stretch() float64 {
	return max(1, min(float64(c.connections())/stretchPlayers, maxStretch))
}

// lead is how far ahead of its report a player is placed, in seconds: to the
// middle of a round's life, less what players usually turn aside by then.
func (c *core) lead() float64 { return 0.6 + 0.4*c.stretch() }

// nextRound is when a viewer whose pool can wait so long should have its next round.
func (c *core) nextRound(s *session, wait time.Duration, pos predict.Vec3) time.Duration {
	f, r := &s.feed, s.player.room
	if !c.busy() {
		if r.Len() <= smallRoom {
			wait = smallRound
		}
		if !f.started { // those who joined together must not stay in step
			wait -= time.Duration(c.rand.Int64N(int64(wait) / 2))
		}
		return c.now + wait
	}
	period := wait.Round(time.Second)
	phase := time.Duration(c.neighbourhood(s, pos) % uint64(period))
	earliest := c.now + period/4
	return earliest + period - (earliest+phase)%period
}

// neighbourhood hashes the cell that a viewer is in. Cells are about as wide as
// its pool's radius, so each has a hundred or two viewers, however dense they are.
func (c *core) neighbourhood(s *session, pos predict.Vec3) uint64 {
	r := s.player.room
	if r.feed.salt == 0 {
		r.feed.salt = c.rand.Uint64() | 1
	}
	hash, radius := r.feed.salt, s.feed.set.Extent()
	mix := func(n uint64) {
		hash = (hash ^ n) * 0x9E3779B97F4A7C15
		hash ^= hash >> 32
	}
	if radius < 2 { // a pile has no cells
		mix(uint64(s.player.id))
	} else if !math.IsInf(radius, 1) {
		// A cluster's node has only a share of those in a cell.
		share := float64(len(c.sessions)) / float64(len(c.sessions)+c.cluster.elsewhere)
		_, scale := math.Frexp(radius * 0.6 / math.Sqrt(share))
		for _, x := range [...]float64{pos.X, pos.Y, pos.Z} {
			mix(uint64(int64(math.Floor(math.Ldexp(x, -scale) + 0.5))))
		}
	}
	return hash
}

// scanDue reports whether an idle viewer's states cannot wait for its round. When
// rounds are running late, those slower than a heartbeat can.
func (c *core) scanDue(f *feed) bool {
	if f.flushEvery <= wire.Heartbeat {
		return f.scanAt < c.now+wire.Heartbeat/2
	}
	return f.scanAt < min(c.now+wire.Heartbeat/2, f.roundAt-wire.Heartbeat) && c.wheel.lag() < wire.Heartbeat/2
}

// mayBeQuiet reports whether to spare a viewer its heartbeats between rounds. The
// price is that it would notice a crash of the server 2.6 s later.
func (c *core) mayBeQuiet(s *session) bool { return s.feed.idle && c.connections() >= quietPlayers }

// mustSpeak reports whether a packet should leave now even with nothing in it.
func (c *core) mustSpeak(s *session) bool {
	f := &s.feed
	if !f.idle {
		return c.now-s.sentAt >= wire.Heartbeat*3/4 // its flushes are a heartbeat apart at most
	}
	if s.player.wanted(c.now) < heartbeatTier && c.now-s.sentAt >= wire.Heartbeat*3/4 {
		return true // or one loss would let its demand lapse
	}
	chance := c.now + reportGap
	if round := f.roundAt + c.wheel.lag() + 10*grain; round > c.now {
		chance = min(chance, round)
	}
	silence := wire.MaxSilence
	if s.quiet {
		silence = wire.LongSilence
	}
	return chance-s.sentAt > silence || s.control.Due() < chance && s.control.Want(c.now) > 0
}

// controlDue is when a session should be served for its control stream.
func (c *core) controlDue(s *session) time.Duration {
	due := s.control.Due()
	if s.feed.idle && due > c.now+wire.Heartbeat*9/10 {
		return host.Never // a report will come first
	}
	return due
}

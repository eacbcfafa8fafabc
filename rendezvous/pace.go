package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// A server with few players flushes each of them every second, and runs their
// rounds as often as the pool asks. That costs four times what one core can
// give each of 60,000. So a busy server leaves idle, between rounds, the viewers
// who take nobody fast from the feed:
//
//   - Its rounds come further apart, as far as recall allows.
//   - Neighbours have theirs in a row, and find each other's data in the cache.
//   - News, heartbeats and acknowledgements wait for the viewer's next report,
//     which has brought its memory into the cache already.

const (
	// busyPlayers is how many connections make a server busy.
	busyPlayers = 5000
	// Rounds come a second further apart for each so many connections, up to a limit
	// that recall in a dense crowd sets.
	delayPlayers = 20_000
	maxDelay     = 2 * time.Second
	// delayedRound is then what the delay is added to, however fast a pool changes.
	delayedRound = 1300 * time.Millisecond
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
func (c *core) connections() int { return c.sessions.Len() + c.cluster.elsewhere + c.wheel.ballast }

func (c *core) busy() bool { return c.connections() >= busyPlayers }

func (c *core) roundDelay() time.Duration {
	return min(time.Duration(c.connections()/delayPlayers)*time.Second, maxDelay)
}

// lead is how far ahead of its report a player is placed, in seconds: to the
// middle of a round's life, less what players usually turn aside by then.
func (c *core) lead() float64 { return 1 + 0.1*c.roundDelay().Seconds() }

// nextRound is when a viewer whose pool can wait so long should have its next round.
func (c *core) nextRound(s *session, wait time.Duration) time.Duration {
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
	period := c.period(wait)
	earliest := c.now + period/3
	return earliest + period - (earliest+period-c.phase(s, period))%period
}

// period rounds a pool's wait to one of very few, so that few tours run at once.
func (c *core) period(wait time.Duration) time.Duration {
	delay := c.roundDelay()
	switch {
	case delay == 0:
		return wait.Round(time.Second)
	case (wait - delay).Round(time.Second) < pool.MaxInterval:
		return delayedRound + delay
	}
	return delayedRound + delay + c.strain.relief()
}

// phase is when in each period a viewer's round comes. Rounds tour a room at an even
// rate, so each finds the cache warm from the one before, and a player who has
// walked on keeps nearly the same time.
func (c *core) phase(s *session, period time.Duration) time.Duration {
	r := s.player.room
	place, ok := r.world.Order(s.player.handle)
	if !ok {
		return time.Duration(uint64(s.player.id) % uint64(period))
	}
	if r.feed.start == 0 {
		r.feed.start = time.Duration(c.rand.Int64N(int64(time.Hour)))
	}
	return (r.feed.start + period*time.Duration(place)/time.Duration(c.connections())) % period
}

// scanDue reports whether an idle viewer's states cannot wait for its round. When
// rounds are running late, those slower than a heartbeat can.
func (c *core) scanDue(f *feed) bool {
	if f.flushEvery <= wire.Heartbeat {
		return f.scanAt < c.now+wire.Heartbeat/2
	}
	return f.scanAt < min(c.now+wire.Heartbeat/2, f.roundAt-wire.Heartbeat) && c.wheel.lag() < wire.Heartbeat/2
}

// slowestScanned spares a very busy server the slowest tiers between rounds. They
// are most of a viewer's fed players, and are due no more often than its rounds.
func (c *core) slowestScanned(f *feed) tiers.Tier {
	if c.roundDelay() == 0 || f.roundedAt == c.now || f.owed || c.now-f.chooser.at >= tiers.Distant.Period() {
		return tiers.Distant
	}
	return tiers.Far - 1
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

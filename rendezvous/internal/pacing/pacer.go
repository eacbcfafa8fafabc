// Package pacing holds the time of the server: its clocks, its timers, and how far each
// room eases off under load.
//
// A room with few players flushes each of them every second, and runs their rounds
// (the working out of a pool) as often as the pool asks. That costs four times what
// one core can give each of 60,000. So a busy room leaves idle, between rounds, the
// viewers who take nobody fast from the feed:
//
//   - Their rounds come further apart, as far as recall allows.
//   - Neighbours have their rounds in a row, and find each other's data in the cache.
//   - News, heartbeats and acknowledgements wait for the viewer's next report, which
//     has brought its memory into the cache already.
package pacing

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

const (
	// Small is the population up to which a room always keeps its full pace.
	Small = 64
	// busyPlayers is how many connections make a room busy.
	busyPlayers = 5000
	// Rounds come a second further apart for each so many connections, up to a limit
	// that recall in a dense crowd sets.
	delayPlayers = 20_000
	maxDelay     = 2 * time.Second
	// delayedRound is then what the delay is added to, however fast a pool changes.
	delayedRound = 1300 * time.Millisecond
	// From so many on, heartbeats alone would take a tenth of a core.
	quietPlayers = 30_000
)

// Pacer is the time and the load that all the parts of a shard go by. The shard sets
// its fields, and the parts read them.
type Pacer struct {
	// Now is the local clock, on which all deadlines are, and Offset is room time less that.
	Now, Offset time.Duration
	// Local and Remote count the connections of this node and of the others. Ballast is
	// added to each room's, so that a test can have a small room paced as a large one is.
	Local, Remote, Ballast int
	// ResumedAt is when the server's last stall ended.
	ResumedAt time.Duration

	shedLevel            int // indexes shedDelays
	crowdedUntil         time.Duration
	windowAt, windowBusy time.Duration // the time and the busy time when the window began
}

// RoomTime returns the time on the clock that rooms share.
func (p *Pacer) RoomTime() game.RoomTime { return game.RoomTime(p.Now + p.Offset) }

// Stamp returns the room time as it goes on the wire.
func (p *Pacer) Stamp() wire.Stamp { return wire.StampOf(p.RoomTime()) }

// Pace is how far one room eases off.
type Pace struct{ load, shedLevel int }

// For returns the pace of a room with so many connections on this node. Other rooms and
// other nodes make no difference, unless this node is overloaded: then all but its small
// rooms are paced as if they were one.
func (p *Pacer) For(connections int) Pace {
	if p.Now < p.crowdedUntil && connections > Small {
		connections = p.Local
	}
	return Pace{connections + p.Ballast, p.shedLevel}
}

// Busy reports whether viewers may be left idle between their rounds.
func (p Pace) Busy() bool { return p.load >= busyPlayers }

// Quiet reports whether idle viewers are spared their heartbeats too. The price is
// that they would notice a crash of the server 2.6 s later.
func (p Pace) Quiet() bool { return p.load >= quietPlayers }

// RoundDelay is how much later than a pool asks its round comes.
func (p Pace) RoundDelay() time.Duration {
	return min(time.Duration(p.load/delayPlayers)*time.Second, maxDelay)
}

// Lead is how far ahead of its report a player is placed, in seconds: to the middle of a
// round's life, less what players usually turn aside by then. It goes by the room's whole
// population, since links are mutual only if every node places players alike.
func (p *Pacer) Lead(population int) float64 {
	return 1 + 0.1*Pace{load: population + p.Ballast}.RoundDelay().Seconds()
}

// Period rounds a pool's wait to one of very few periods, so that neighbours share one
// and can have their rounds in a row.
func (p Pace) Period(wait time.Duration) time.Duration {
	delay := p.RoundDelay()
	switch {
	case delay == 0:
		return wait.Round(time.Second)
	case (wait - delay).Round(time.Second) < interest.MaxInterval:
		return delayedRound + delay
	}
	return delayedRound + delay + shedDelays[p.shedLevel]
}

// A very busy room sheds load by giving rarer rounds to the viewers whose pools
// change slowly, who lose least by that.
var shedDelays = [...]time.Duration{0, 700 * time.Millisecond, 1700 * time.Millisecond}

const (
	// These are shares of the time that is spent in the protocol. System calls take
	// about a fifth more. One level saves a seventh, so the level does not oscillate.
	shedAbove    = 0.70
	recoverBelow = 0.55
	// shedWindow is long enough for every viewer to have a round.
	shedWindow = 5 * time.Second
	// crowdedFor is how long rooms are paced together after an overload. That saves so
	// much that only trying can show whether it is still needed.
	crowdedFor = 5 * time.Minute
)

// Shed adjusts the load shedding, given the time spent in the protocol so far.
func (p *Pacer) Shed(busy time.Duration) {
	if p.Now-p.windowAt < shedWindow {
		return
	}
	switch share := float64(busy-p.windowBusy) / float64(p.Now-p.windowAt); {
	case share > shedAbove:
		p.shedLevel = min(p.shedLevel+1, len(shedDelays)-1)
		p.crowdedUntil = p.Now + crowdedFor
	case share < recoverBelow:
		p.shedLevel = max(p.shedLevel-1, 0)
	}
	p.windowAt, p.windowBusy = p.Now, busy
}

// Burst is how much of a [Budget] may be saved up.
const Burst = 200 * time.Millisecond

// Budget is the bytes that one connection may still be sent. The zero value is full.
type Budget struct{ bucket ratelimit.Bucket }

// ReadyAt is when the next packet may leave. It may have passed.
func (b *Budget) ReadyAt() time.Duration { return b.bucket.ReadyAt(Burst) }

// Spend counts n bytes against a rate in bytes a second.
func (b *Budget) Spend(now time.Duration, n, rate int) { b.bucket.Spend(now, ratelimit.Cost(n, rate)) }

package audit

import (
	"maps"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/tiers"
)

const (
	// suspectAfter is how long a far player has tier 0 before we ask the server
	// whether everyone is giving it that.
	suspectAfter = 3 * time.Second
	// curbFor is how long one who turns out to ask everyone then gets no fast tier.
	curbFor = time.Minute
)

// Asks finds players who ask everyone for tier 0. One peer cannot tell such a
// player from a sniper, so it reports the suspect, and the server counts the reports.
type Asks struct {
	clock    *clock.Clock
	reporter *Reporter
	honest   float64 // how many players a budget like ours could ask for tier 0

	askers            map[game.ID]asker // those who ask it from beyond our fast tiers
	suspect           game.ID           // to be named to the server
	reportAt, sweepAt time.Duration
}

type asker struct {
	askedAt     time.Duration
	served      time.Duration // lately, less the time in which it did not ask
	curbedUntil time.Duration
}

// NewAsks returns the audit of a peer with a budget of so many packets.
func NewAsks(c *clock.Clock, r *Reporter, packets int) *Asks {
	return &Asks{clock: c, reporter: r, honest: float64(packets) / tiers.Target.Hz(), askers: map[game.ID]asker{}}
}

// Grant returns the tier that a player gets for its ask. Ours is the tier that we ask of it.
func (a *Asks) Grant(id game.ID, ask, ours tiers.Tier) tiers.Tier {
	if ask > tiers.Near || ours <= tiers.Close {
		return ask
	}
	k, now := a.askers[id], a.clock.Now()
	if now < k.curbedUntil {
		return tiers.Near + 1
	}
	if ask != tiers.Target {
		return ask
	}
	gap := now - k.askedAt
	k.askedAt, k.served = now, max(k.served+min(gap, 2*time.Second-gap), 0)
	if k.served >= suspectAfter && now >= a.reportAt {
		a.suspect, a.reportAt, k.served = id, now+wire.AbuseReportPeriod, 0
	}
	if now >= a.sweepAt {
		a.sweepAt = now + wire.AbuseReportPeriod
		maps.DeleteFunc(a.askers, func(_ game.ID, k asker) bool { return max(k.askedAt+suspectAfter, k.curbedUntil) < now })
	}
	a.askers[id] = k
	return ask
}

// AppendAbuseReport appends the report of a suspect, if one is waiting.
func (a *Asks) AppendAbuseReport(b []byte) []byte {
	if a.suspect != 0 {
		b, a.suspect = wire.AppendAbuseReport(b, a.suspect), 0
	}
	return b
}

// Counted takes the server's count of reports, and curbs a player who has tier 0
// from half as many again as an honest one could.
func (a *Asks) Counted(count wire.AbuseCount) {
	if k, ok := a.askers[count.ID]; ok && float64(count.Peers) >= 1.5*a.honest {
		k.curbedUntil = a.clock.Now() + curbFor
		a.askers[count.ID] = k
		a.reporter.Report(count.ID, "asks")
	}
}

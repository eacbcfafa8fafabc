package room

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

// conduct is what the server holds against a player.
type conduct struct {
	complaints ratelimit.Bucket
	// These count the peers who have reported it for rate abuse, in the period
	// countedIn and in the one before.
	count, last uint16
	countedIn   period
	reportedIn  period // when it last reported another
}

// period numbers the spans of [wire.AbuseReportPeriod], from 1.
type period uint32

// Misbehaved tells the room's owner that the player broke a limit, at most once a second.
func (p *Player) Misbehaved(limit string) {
	if p.conduct.complaints.Allow(p.room.pace.Now, time.Second, 1) {
		p.room.owner.Misbehaved(p, limit)
	}
}

// ReportAbuse counts a viewer's word that a player it is linked to asks it for tier 0.
// It returns how many peers have said so lately, or 0 if this report does not count.
// The server cannot check such reports, so they are no ground for a kick.
func (v *View) ReportAbuse(id game.ID, known *interest.Set) uint16 {
	r, own := v.player.room, &v.player.conduct
	p, now := r.byID[id], period(r.pace.Now/wire.AbuseReportPeriod+1)
	if p == nil || own.reportedIn == now {
		return 0
	}
	if own.reportedIn = now; stateIn(known, p)&interest.Linked == 0 {
		return 0
	}
	c := &p.conduct
	if now == c.countedIn+1 {
		c.count, c.last = 0, c.count
	} else if now != c.countedIn {
		c.count, c.last = 0, 0
	}
	c.countedIn, c.count = now, min(c.count, math.MaxUint16-1)+1
	return max(c.count, c.last)
}

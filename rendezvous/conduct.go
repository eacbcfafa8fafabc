package rendezvous

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// deafAfter is how long a player may report without acknowledging.
	deafAfter = 15 * time.Second
	// manyClaims is how many changes of its candidates may pile up behind one that waits.
	manyClaims = 16
)

// conduct is what the server holds against a player.
type conduct struct {
	complainedAt time.Duration
	doubts       tally
	doubted      period // when it last doubted another
}

// tally counts the peers who have doubted a player, in this period and the last.
type tally struct {
	period      period
	count, last uint16
}

// period numbers the spans of [wire.AbuseReportPeriod], from 1.
type period uint32

func (t *tally) add(now period) uint16 {
	if now == t.period+1 {
		*t = tally{period: now, last: t.count}
	} else if now != t.period {
		*t = tally{period: now}
	}
	t.count = min(t.count, math.MaxUint16-1) + 1
	return max(t.count, t.last)
}

type complaint struct {
	player *Player
	limit  string
}

// misbehaved queues a call of the hook, which may kick, and so must wait for a
// moment when no session is being served.
func (c *core) misbehaved(p *Player, limit string) {
	if k := &p.conduct; k.complainedAt == 0 || c.now-k.complainedAt >= time.Second {
		k.complainedAt = c.now
		c.complaints = append(c.complaints, complaint{p, limit})
	}
}

func (c *core) complain() {
	for _, k := range c.complaints {
		c.log.Debug("player misbehaved", "id", k.player.id, "limit", k.limit)
		if hook := c.cfg.Hooks.Misbehaved; hook != nil && !k.player.gone {
			hook(k.player, k.limit)
		}
	}
	clear(c.complaints)
	c.complaints = c.complaints[:0]
}

// doubt counts a peer's word that a player asks it for tier 0. The count goes back
// to the peer alone: the server cannot check it, so it is no ground for a kick.
func (c *core) doubt(s *session, id ID) {
	p, now := s.player.room.byID[id], period(c.now/wire.AbuseReportPeriod+1)
	if p == nil || s.player.conduct.doubted == now {
		return
	}
	s.player.conduct.doubted = now
	if slot, ok := s.feed.set.Find(p.handle); !ok || s.feed.set.Entries()[slot].State()&pool.Linked == 0 {
		return
	}
	if peers := p.conduct.doubts.add(now); peers >= wire.MinAbuseReports && s.hasRoom() {
		c.sendBatch(s, wire.AbuseCount{ID: id, Peers: peers}.Append(c.scratch.batch.bytes[:0]), true)
	}
}

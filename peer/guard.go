package peer

import (
	"time"

	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// A player who moves too fast is taken from the server, which checks its
	// reports, for distrustFor. A teleport only has to wait for the server's word.
	distrustFor = 10 * time.Second
	// maxLead is how far ahead of our clock a state may be stamped under a speed limit.
	maxLead = 500 * time.Millisecond
)

// guard protects the game from other players.
type guard struct {
	blocks  map[ID]bool
	conduct map[ID]*conduct // of shown players, in a room with a speed limit

	// Counts for the present second.
	second     time.Duration
	acted      map[ID]int
	complaints map[complaint]bool
}

type complaint struct {
	id    ID
	limit string
}

type conduct struct {
	speed      referee.Speed
	teleports  wire.Teleports // in the last state that stood
	until      time.Duration  // of distrust
	jumped     bool           // it is for a teleport
	distrusted bool
}

// perSecond counts events in each second of the clock.
type perSecond struct {
	second time.Duration
	n      int
}

func (p *perSecond) count(now time.Duration) int {
	if s := now / time.Second; s != p.second {
		*p = perSecond{second: s}
	}
	p.n++
	return p.n
}

// Block drops a player's actions and messages, and closes the direct link to it.
// It is still drawn, from the server's feed. What was unconfirmed comes back.
func (p *Peer) Block(id ID) {
	c := p.lock()
	defer p.unlock()
	if id == 0 || id.IsEntity() {
		return
	}
	put(&c.talk.blocks, id, true)
	if d := c.talk.byPlayer[id]; d != nil {
		d.Abort()
		for ok := true; ok; {
			_, ok = d.Next()
		}
	}
	if i, ok := c.byID[id]; ok {
		c.barLink(i)
	}
}

// Unblock undoes Block.
func (p *Peer) Unblock(id ID) {
	c := p.lock()
	defer p.unlock()
	delete(c.talk.blocks, id)
	if i, ok := c.byID[id]; ok {
		c.barLink(i)
	}
}

func (c *core) blocked(id ID) bool { return c.talk.blocks[id] }

func (g *guard) roll(now time.Duration) {
	if s := now / time.Second; s != g.second {
		g.second = s
		clear(g.acted)
		clear(g.complaints)
	}
}

// misbehaved tells the game, at most once a second, so that the news is no flood itself.
func (c *core) misbehaved(id ID, limit string) {
	g, what := &c.talk.guard, complaint{id, limit}
	if g.roll(c.now); id == 0 || g.complaints[what] {
		return
	}
	if g.complaints == nil {
		g.complaints = map[complaint]bool{}
	}
	g.complaints[what] = true
	c.emit(EventMisbehaved, id, limit)
}

func (c *core) admitAction(from ID) bool {
	g := &c.talk.guard
	g.roll(c.now)
	if put(&g.acted, from, g.acted[from]+1); g.acted[from] <= 3*maxActionRate {
		return true
	}
	c.meter.drops.Limited++
	c.misbehaved(from, "action rate")
	return false
}

// believe holds a direct state to the room's speed limit.
func (c *core) believe(i index, s *wire.Sample) bool {
	r := &c.remotes[i]
	k := c.talk.conduct[r.id]
	switch {
	case k == nil || s.Stamp <= r.stamp:
		return !r.shown // nothing of it is drawn, or this is no news
	case c.now < k.until:
		return false
	case s.Stamp.Sub(c.stamp()) <= maxLead && k.speed.Allow(c.settings.SpeedLimit, s):
		k.teleports = s.Teleports
		c.setDistrusted(i, false)
		return true
	}
	k.until, k.jumped = c.now+distrustFor, s.Teleports != k.teleports
	if c.setDistrusted(i, true); !k.jumped {
		c.misbehaved(r.id, "speed")
	}
	return false
}

// vouched takes a state from the feed, which the server has checked, as the
// place to measure from.
func (c *core) vouched(i index, s *wire.Sample) {
	r := &c.remotes[i]
	k := c.talk.conduct[r.id]
	if k == nil && r.shown {
		k = new(conduct)
		put(&c.talk.conduct, r.id, k)
	} else if k == nil || s.Stamp <= r.stamp {
		return
	}
	if k.jumped && s.Teleports != k.teleports {
		k.until = 0
	}
	k.teleports = s.Teleports
	k.speed.Vouch(c.settings.SpeedLimit, s)
	if c.now >= k.until {
		c.setDistrusted(i, false)
	}
}

func (c *core) setDistrusted(i index, distrusted bool) {
	if k := c.talk.conduct[c.remotes[i].id]; k.distrusted != distrusted {
		k.distrusted = distrusted
		c.touch(i)
	}
}

func (c *core) distrusted(id ID) bool {
	k := c.talk.conduct[id]
	return k != nil && k.distrusted
}

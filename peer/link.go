package peer

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// link is a direct link to one player. The zero value is closed.
type link struct {
	cipher wire.Cipher
	path   punch.Path
	acks

	open      bool
	scheduled bool // the scheduler gives it turns
	referred  bool // its sender has sent us to the feed

	talking   bool // actions or messages are waiting to ride on it
	barred    bool // its player is blocked
	failed    bool // the game has been told that it does not work
	unoffered bool // it is from an earlier connection, and this one has not offered it

	pace   tiers.Tier // its sender has promised the next packet within this period
	choice choice
	flood  floodGuard
	key    wire.PairKey
}

// working reports whether the link's packets are arriving.
func (l *link) working() bool { return l.path.Reason() == punch.Direct }

// closedLink remembers a link's stamps until they are too old to be accepted,
// since its key is the same if it opens again.
type closedLink struct {
	key           wire.PairKey
	sealed, heard wire.Stamp
	until         time.Duration
}

// openLink takes the server's offer of a link, or its news of the far end's addresses.
func (c *core) openLink(i index, o *wire.Offer) {
	r, l := &c.remotes[i], &c.links[i]
	if o.Version == 0 || o.Version > wire.LinkVersion {
		c.closeLink(i)
		return
	}
	if l.open && l.key != o.Key {
		// A new incarnation, whose clock may have stepped back.
		c.closeLink(i)
		r.stamp = 0
	}
	if !l.open {
		*l = link{open: true, key: o.Key, cipher: wire.NewCipher(&o.Key, c.id, r.id)}
		for k := range c.paths.closed {
			if old := &c.paths.closed[k]; old.key == o.Key {
				l.sealed, l.heardStamp, l.heardBits = old.sealed, old.heard, 0xff
			}
		}
	}
	l.unoffered = false
	if err := c.paths.agent.Open(c.now, &l.path, punch.Slot(i), o.Candidates); err != nil {
		c.meter.drops.Malformed++
	}
	c.barLink(i)
}

// barLink silences the link to a blocked player, and revives it once unblocked.
func (c *core) barLink(i index) {
	l := &c.links[i]
	if l.barred = c.blocked(c.remotes[i].id); l.barred && l.choice.chosen {
		c.choose(i, false)
	}
	c.paths.agent.Bar(c.now, &l.path, l.barred)
	c.pathChanged(i)
}

func (c *core) closeLink(i index) {
	l := &c.links[i]
	if !l.open {
		return
	}
	closed := c.paths.closed
	live := 0
	for live < len(closed) && closed[live].until < c.now {
		live++
	}
	c.paths.closed = append(slices.Delete(closed, 0, live), closedLink{l.key, l.sealed, l.heardStamp, c.now + 2*wire.MaxSkew})
	c.paths.agent.Close(&l.path)
	c.scheduler.Remove(tiers.Slot(i))
	*l, c.overdue[i] = link{}, host.Never
	c.touch(i)
}

// pathChanged follows any call that may have changed a link's path.
func (c *core) pathChanged(i index) {
	l := &c.links[i]
	if streaming := l.path.Streaming(); streaming != l.scheduled {
		if l.scheduled = streaming; streaming {
			c.scheduler.Add(c.now, tiers.Slot(i))
		} else {
			c.scheduler.Remove(tiers.Slot(i))
		}
	}
	switch reason := l.path.Reason(); {
	case reason == punch.Direct:
		l.failed = false
	case reason == punch.Failed && !l.failed:
		if l.failed = true; c.remotes[i].shown {
			c.emit(EventPath, c.remotes[i].id, "")
		}
	}
	c.touch(i)
}

// floodGuard bounds the packets taken from one link.
type floodGuard struct {
	second int32
	n      uint16
}

// maxLinkRate is more packets a second than an honest link can seal.
const maxLinkRate = 160

// count returns how many packets over the limit this one is.
func (g *floodGuard) count(now time.Duration) int {
	if s := int32(now / time.Second); s != g.second {
		*g = floodGuard{second: s}
	}
	g.n = min(g.n, 1<<15) + 1
	return int(g.n) - maxLinkRate
}

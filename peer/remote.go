package peer

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// maxRemotes bounds the table: a full known set, and one more from before a
	// reconnection.
	maxRemotes = 2 * wire.Slots
	// lostSilence is how long a player stays when no server can say that it left.
	lostSilence = 30 * time.Second
	// A player whom the server has lost stays while its link carries the floor,
	// but not for ever: it is out of reach of the server's rules.
	straySilence = 17 * time.Second
	strayLimit   = 2 * time.Minute
	// strayReturn is how long the server has to add such a player again once the
	// roster shows it back. After that it is out of view, and its fields are stale.
	strayReturn = 3 * time.Second
)

// index is a remote's place in the table. Unlike its slot, it lasts through
// reconnections.
type index int32

const (
	noIndex index     = -1
	noSlot  wire.Slot = wire.Slots
)

// table holds the other players, in slices that share their indexes. They are
// apart so that each loop over them touches little memory.
type table struct {
	remotes  []remote
	subjects []tiers.Subject
	links    []link
	overdue  []time.Duration // when each link's next packet is late

	byID       map[ID]index
	free       []index
	shown      int
	expireAt   time.Duration
	touched    []index
	roomInputs roomInputs
}

// remote is one record of a player, which both paths write to.
type remote struct {
	id      ID // zero in a free place
	shown   bool
	tier    tiers.Tier
	path    Path
	team    Team
	updates uint32

	slot    wire.Slot
	added   wire.BatchNumber // the batch that put it in the slot
	want    wire.Want        // of the feed
	told    wire.Want        // what the server believes that to be
	private bool
	muted   bool // we need only the floor of its link

	// The newest state, as it came.
	teleports wire.Teleports
	pos       wire.Point
	stamp     wire.Stamp

	track predict.Track
	heard time.Duration // when that state came
	stray time.Duration // since the server lost it: until when it may stay, or 0
	rate  rateMeter
}

// add returns the index of a player, which it makes if need be.
func (c *core) add(id ID) (index, bool) {
	if i, ok := c.byID[id]; ok {
		return i, true
	}
	if id == 0 || id == c.id || id.IsEntity() || len(c.byID) == maxRemotes {
		return noIndex, false
	}
	i := index(len(c.remotes))
	if n := len(c.free); n > 0 {
		i, c.free = c.free[n-1], c.free[:n-1]
	} else {
		c.remotes, c.subjects = append(c.remotes, remote{}), append(c.subjects, tiers.Subject{})
		c.links, c.overdue = append(c.links, link{}), append(c.overdue, host.Never)
	}
	c.remotes[i] = remote{id: id, slot: noSlot, tier: tiers.Distant, heard: c.now}
	c.byID[id] = i
	return i, true
}

// remove forgets a player, and tells the game with an event of the given kind.
func (c *core) remove(i index, kind EventKind) {
	r := &c.remotes[i]
	c.hide(i, kind)
	c.closeLink(i)
	c.vacate(i)
	delete(c.byID, r.id)
	*r = remote{}
	c.free = append(c.free, i)
}

func (c *core) show(i index) {
	r := &c.remotes[i]
	if r.shown {
		return
	}
	r.shown = true
	c.touch(i)
	c.shown++
	c.emit(EventEntered, r.id, "")
	if c.observer != nil {
		c.observer.Shown(c.now-epoch, r.id, r.tier)
	}
	c.entered(i)
}

func (c *core) hide(i index, kind EventKind) {
	r := &c.remotes[i]
	if !r.shown {
		return
	}
	r.shown, r.track, r.updates, r.rate = false, predict.Track{}, 0, rateMeter{}
	c.subjects[i], r.tier = tiers.Subject{}, tiers.Distant
	c.touch(i)
	c.shown--
	c.departed(i, kind)
	if c.observer != nil {
		c.observer.Hidden(c.now-epoch, r.id)
	}
}

// take accepts a state from either path, if it is the newest.
func (c *core) take(i index, s *wire.Sample) {
	r := &c.remotes[i]
	if s.Stamp <= r.stamp && (r.track.Known() || !r.shown) {
		return
	}
	snap := s.Teleports != r.teleports
	r.stamp, r.pos, r.teleports, r.heard = s.Stamp, s.Pos, s.Teleports, c.now
	if !r.shown {
		return
	}
	st := s.State()
	sampled := max(min(c.clock.local(s.Stamp.Time()), c.now), r.track.Sampled(), c.now-epoch/2)
	r.track.Update(c.model, &predict.Update{
		State: st, Hint: s.Hint, Sampled: sampled, Arrived: c.now, Snap: snap,
		Distance: st.Pos.Sub(c.viewpoint()).Len(), NextWithin: r.updateGap(c.links[i].pace),
	})
	c.took(i, &st)
	r.updates++
	r.rate.count(c.now)
	if c.observer != nil {
		c.observer.Sampled(c.now-epoch, r.id, r.tier, s.Stamp.Time())
	}
}

// expireRemotes removes the silent players whom no server will delete.
func (c *core) expireRemotes() {
	if c.now < c.expireAt {
		return
	}
	c.expireAt = c.now + time.Second
	vouched := c.uplink.connected
	if vouched && c.uplink.conn.vouchesFor(len(c.byID)) {
		return
	}
	for i := range c.remotes {
		r := &c.remotes[i]
		silence := c.now - r.heard
		switch {
		case r.id == 0 || vouched && r.slot != noSlot:
		case silence > lostSilence:
			if r.slot != noSlot {
				c.uplink.conn.stale = true
			}
			c.remove(index(i), EventLeft)
		case r.stray != 0 && (silence > straySilence || vouched && c.now > r.stray):
			c.remove(index(i), EventLeft)
		}
	}
}

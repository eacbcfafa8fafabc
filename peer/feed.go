package peer

import (
	"net/netip"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// known is our copy of the server's known set, on one connection.
type known struct {
	slots    [wire.Slots]int16 // indexes
	taken    int
	batch    wire.BatchNumber // the last that was applied
	begun    bool             // the room's settings have come
	complete bool             // the server has described everyone
	aging    int              // the next slot to check for an age beyond the counter's

	asks    []index // those whose want the server may not know
	deleted bool    // the server is waiting to hear that a slot is free
	scratch []byte
}

func (k *known) init() {
	for i := range k.slots {
		k.slots[i] = int16(noIndex)
	}
}

// vouchesFor reports whether all of n players are in the server's set.
func (k *known) vouchesFor(n int) bool { return k.taken == n }

func (k *known) at(s wire.Slot) (index, bool) { return index(k.slots[s]), index(k.slots[s]) != noIndex }

// vacate parts a player from its slot.
func (c *core) vacate(i index) {
	if r := &c.remotes[i]; r.id != 0 && r.slot != noSlot {
		c.uplink.conn.slots[r.slot] = int16(noIndex)
		c.uplink.conn.taken--
		r.slot = noSlot
		c.touch(i)
	}
}

// forgetSlots keeps every player and link for a new connection to confirm.
func (c *core) forgetSlots() {
	for i := range c.remotes {
		c.vacate(index(i))
	}
	c.ranking.watched = c.ranking.watched[:0]
}

// setWant changes what we ask of the feed for one player.
func (c *core) setWant(i index, want wire.Want) {
	r := &c.remotes[i]
	was := r.want
	if r.want = want; r.slot == noSlot || want == r.told || want == was {
		return
	}
	if n := c.uplink.conn; was == r.told && len(n.asks) < 4*maxRemotes {
		n.asks = append(n.asks, i)
	}
	// Asking for less can wait for the next report, and so can a slow tier, unless a
	// link has just failed.
	if want < r.told && (want <= wire.Fed(tiers.Near) || r.path != PathDirect && (r.told == wire.Direct || c.alibi.wants(r.id))) {
		c.uplink.urgent = true
	}
}

// queueControl puts what the server has not been told into one batch. While the
// connection is stalled it waits, so that only the latest of each is ever sent.
func (c *core) queueControl() {
	n := c.uplink.conn
	if n.control.Queued() > 8*reliable.MaxWhole {
		return
	}
	b := c.greed.appendDoubt(n.scratch[:0])
	if c.ranking.viewDirty {
		b, c.ranking.viewDirty = c.ranking.view.Append(b), false
	}
	if c.paths.dirty {
		body, start := wire.Begin(b, wire.TypeCandidates)
		b, c.paths.dirty = wire.End(c.paths.candidates.Append(body), start), false
	}
	if len(n.asks) > 0 || n.deleted {
		var start int
		b, start = wire.BeginAsks(b, n.batch)
		for _, i := range n.asks {
			if r := &c.remotes[i]; r.shown && r.slot != noSlot && r.want != r.told {
				b, r.told = wire.AppendAsk(b, r.slot, r.want), r.want
			}
		}
		b, n.asks, n.deleted = wire.End(b, start), n.asks[:0], false
	}
	if n.scratch = b; len(b) == 0 {
		return
	}
	// Neither can fail: the queue is nearly empty, and a batch is far below the limit.
	if c.uplink.urgent {
		_ = n.control.Send(0, b)
	} else {
		_ = n.control.SendLazy(0, b)
	}
}

// applyUpdates takes the feed's states. They travel outside the batches' order,
// so one that is older than its slot's ADD is about the slot's last occupant.
func (c *core) applyUpdates(r *wire.Reader) {
	n := c.uplink.conn
	batch, frame := r.BatchNumber(), r.Frame()
	var s wire.Sample
	for r.More() {
		i, ok := n.at(r.Update(&frame, &s))
		if ok && r.Err() == nil && !batch.Before(c.remotes[i].added) {
			c.takeFed(i, &s)
		}
	}
}

// takeFed takes a state that the server has vouched for.
func (c *core) takeFed(i index, s *wire.Sample) {
	if c.settings.SpeedLimit > 0 {
		c.vouched(i, s)
	}
	c.take(i, s)
	c.sawFed(i, s)
}

// applyControl applies the batches that have arrived whole and in order.
func (c *core) applyControl() {
	n := c.uplink.conn
	for c.err == nil {
		m, ok := n.control.Next()
		if !ok {
			return
		}
		if m.Channel != 0 {
			continue // for a later version
		}
		n.batch++
		n.age(c)
		// A record's handler may take another message from the pool, which would overwrite this one.
		n.scratch = append(n.scratch[:0], m.Data...)
		var frame wire.Frame
		for r := wire.NewReader(n.scratch); r.More(); {
			t, body := r.Record()
			if c.applyRecord(t, body, &frame) != nil || r.Err() != nil {
				c.meter.drops.Malformed++
			}
		}
	}
}

// age keeps each slot's ADD within the range that batch numbers can compare.
func (k *known) age(c *core) {
	k.aging = (k.aging + 1) % wire.Slots
	if i, ok := k.at(wire.Slot(k.aging)); ok && c.remotes[i].added.Before(k.batch-4*wire.Slots) {
		c.remotes[i].added = k.batch - 4*wire.Slots
	}
}

func (c *core) applyRecord(t wire.Type, body []byte, frame *wire.Frame) error {
	n, r := c.uplink.conn, wire.NewReader(body)
	switch t {
	case wire.TypeFrame:
		*frame = r.Frame()
	case wire.TypeSettings:
		if s := r.Settings(); r.Err() == nil {
			c.applySettings(&s)
		}
	case wire.TypeAdd:
		var a wire.Add
		if r.Add(frame, &a); r.Err() == nil {
			return c.applyAdd(&a)
		}
	case wire.TypeLink:
		slot, offer := r.Link()
		if i, ok := n.at(slot); ok && r.Err() == nil {
			c.openLink(i, &offer)
		}
	case wire.TypeUnlink:
		if i, ok := n.at(r.Slot()); ok && r.Err() == nil {
			c.closeLink(i)
		}
	case wire.TypeDelete:
		slot, why := r.Delete()
		n.deleted = true
		if i, ok := n.at(slot); ok && r.Err() == nil {
			c.applyDelete(i, why)
		}
	case wire.TypeGone:
		if i, ok := c.byID[r.ID()]; ok && c.remotes[i].stray != 0 {
			c.remove(i, EventLeft) // its link was all that kept it
		}
		return c.applyTalkRecord(t, body)
	case wire.TypeComplete:
		n.complete = true
		c.settleRoster()
		c.sweep()
	case wire.TypePopulation:
		c.population = r.Population()
	case wire.TypeTeleport:
		if to := r.Report(); r.Err() == nil {
			state := to.Sample.State()
			c.self.moves, c.self.moved = to.Moves, true
			c.teleport(&state)
		}
	case wire.TypeObserved:
		if addrs := r.Addrs(); len(addrs) > 0 {
			c.uplink.observed = addrs[0]
			c.paths.discovery.Observe(c.now, addrs[0])
			c.adoptAddresses()
		}
	case wire.TypeNodes:
		c.learnServers(r.Addrs())
	case wire.TypeAbuseCount:
		if d := r.AbuseCount(); r.Err() == nil {
			c.doubted(d)
		}
	case wire.TypeDrain:
		n.draining = true
	case wire.TypeRemoved:
		return c.entities.receiver.Removed(body)
	case wire.TypeKept:
		return c.entities.receiver.Kept(body)
	case wire.TypeKeyframe:
		return c.receiveKeyframe(body)
	default:
		return c.applyTalkRecord(t, body)
	}
	return r.Err()
}

func (c *core) applySettings(s *wire.Settings) {
	c.settings, c.self.moves = *s, s.Moves
	c.uplink.conn.begun = true
	if !c.joined {
		c.self.teleports = s.Teleports.Next() // viewers who saw an earlier run must snap
	}
	c.reports.hurry()
}

func (c *core) applyAdd(a *wire.Add) error {
	n := c.uplink.conn
	if old, ok := n.at(a.Slot); ok && c.remotes[old].id != a.ID {
		c.remove(old, EventExited)
	}
	i, ok := c.add(a.ID)
	if !ok {
		return wire.ErrMalformed
	}
	r := &c.remotes[i]
	if r.slot != a.Slot {
		c.vacate(i)
		n.slots[a.Slot], r.slot, r.added, r.stray = int16(i), a.Slot, n.batch, 0
		n.taken++
		r.want, r.told = wire.DefaultWant, wire.DefaultWant
	}
	r.private, r.team = a.Private, a.Team
	if a.Linked {
		c.openLink(i, &a.Offer)
	} else if r.added != n.batch || a.Private {
		// After a reconnection the offer may only be late. Until the set is
		// complete, a link that works is worth more than the server's silence.
		c.closeLink(i)
	} else {
		c.links[i].unoffered = c.links[i].open
	}
	var err error
	if a.Shown {
		entering := !r.shown
		c.show(i)
		c.takeFed(i, &a.Sample)
		err = c.described(i, a.Fields, entering)
	} else {
		c.hide(i, EventExited)
	}
	c.touch(i)
	return err
}

func (c *core) applyDelete(i index, why wire.Departure) {
	r := &c.remotes[i]
	switch {
	case why == wire.TimedOut && c.settings.SpeedLimit == 0 && c.links[i].working() && c.now-c.links[i].heardAt < tiers.Distant.Period()+time.Second:
		// It has lost the server, but not us.
		c.vacate(i)
		r.stray = c.now + strayLimit
		c.touch(i)
	case why == wire.TimedOut || why == wire.LeftRoom:
		c.remove(i, EventLeft)
	default:
		c.remove(i, EventExited)
	}
}

// sweep removes what a new connection has not confirmed, now that its set is whole.
func (c *core) sweep() {
	for i := range c.remotes {
		if r := &c.remotes[i]; r.id != 0 && r.slot == noSlot && r.stray == 0 {
			c.remove(index(i), EventExited)
		} else if c.links[i].unoffered {
			c.closeLink(index(i))
		}
	}
}

// learnServers keeps the URL's addresses, and the cluster's as they are today.
func (c *core) learnServers(nodes []netip.AddrPort) {
	all := slices.Concat(c.origin.servers, nodes)
	slices.SortFunc(all, netip.AddrPort.Compare)
	c.uplink.servers = slices.Compact(all)
}

package peer

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// A link that has left messages unanswered for directPatience, beyond two round
	// trips, is shunned for a while, whatever its states say of it.
	directPatience = 600 * time.Millisecond
	shunFor        = 4 * time.Second
	// A player is owed one prompt acknowledgement in each promptAckEvery, and may
	// save up promptAcks.
	promptAckEvery = 500 * time.Millisecond
	promptAcks     = 4
)

// sendMessages gives each active dialogue a turn at sending one frame, and
// reports whether any sent data.
func (c *core) sendMessages() bool {
	t := &c.talk.messages
	// The local clock may have stood still while the machine slept, and others forgot us.
	now := c.clock.room(c.now)
	if now.Sub(t.tendedAt) > giveUp {
		for _, d := range t.all {
			if !d.Settled() || d.Queued() == 0 {
				d.Abort()
			}
		}
	}
	t.tendedAt = now
	served := 0
	for k, d := range t.active {
		if d.with != 0 && d.Unanswered(c.now) > giveUp {
			d.Abort()
		}
		if c.now >= d.Due() && c.sendFrame(d) {
			served = k + 1
		}
	}
	// Those after the last to send data go first next time.
	slices.Reverse(t.active[:served])
	slices.Reverse(t.active[served:])
	slices.Reverse(t.active)
	t.active = slices.DeleteFunc(t.active, func(d *dialogue) bool {
		d.active = !d.Idle()
		return !d.active
	})
	if c.now >= t.forgetAt {
		t.forgetAt = c.now + forgetAfter/8
		t.all = slices.DeleteFunc(t.all, func(d *dialogue) bool {
			stale := !d.active && c.now-d.used > forgetAfter
			if stale {
				delete(t.byPlayer, d.with)
			}
			return stale
		})
	}
	return served > 0
}

// sendFrame sends what the share allows of a dialogue that is due, and reports
// whether that included data.
func (c *core) sendFrame(d *dialogue) bool {
	t := &c.talk
	i, direct := c.route(d)
	if !c.affords(urgentDebt) || direct && !c.linkFree(i) || !direct && !c.serverReady() {
		return false
	}
	b, most := t.link.records, reliable.MaxFrame
	if !direct {
		b, most = t.up.records, reliable.MaxFrame-len(t.up.records)
	}
	room := min(c.dataRoom(d), most)
	data := room >= d.Want(c.now) && d.Want(c.now) > d.AckSize(c.now)
	if !data {
		if room = d.AckSize(c.now); c.now < d.AckDue() || room > most || !c.mayAckAlone(d, i, direct) {
			return false
		}
	}

	var relay int
	if !direct && d.with != 0 {
		b, relay = wire.BeginRelay(b, d.with)
	}
	if b = c.appendFrame(b, d, room); relay > 0 {
		b = wire.End(b, relay)
	}
	if direct {
		c.postLink(i, b)
	} else {
		c.postUp(b)
	}
	if data {
		t.dataAt, d.since = c.now, c.now
		t.bulk = t.bulk || direct && c.now >= d.Due() && c.affords(0)
	}
	return data
}

func (c *core) appendFrame(b []byte, d *dialogue, room int) []byte {
	d.used, d.sentAt = c.now, c.now
	b, start := wire.Begin(b, wire.TypeMessages)
	return wire.EndUnlessEmpty(d.AppendFrame(b, c.now, room), start)
}

// dataRoom returns the largest frame of data that a dialogue may send now.
func (c *core) dataRoom(d *dialogue) int {
	t := &c.talk.messages
	switch {
	case c.now-max(t.dataAt, d.since) > starved:
		return reliable.MaxFrame
	case !c.affords(0) || c.now < t.yieldUntil && t.yieldTo != d:
		return 0
	}
	room := c.frameRoom()
	if room < d.Want(c.now) && c.now-d.since > starved/2 {
		t.yieldTo, t.yieldUntil = d, c.now+2*tick
	}
	return room
}

// mayAckAlone reports whether an acknowledgement may have a packet of its own.
// Beyond a few it waits for a ride, so that whatever a player sends us, it
// draws no more packets than a target does.
func (c *core) mayAckAlone(d *dialogue, i index, direct bool) bool {
	gap := tiers.Target.Period()
	switch {
	case d.with == 0:
		return true
	case d.acksPaid <= c.now:
		d.acksPaid = max(d.acksPaid, c.now-promptAcks*promptAckEvery) + promptAckEvery
		return true
	case direct:
		c.links[i].talking = true
		return c.stamp().Sub(c.links[i].sealed) >= gap
	}
	return c.now-d.sentAt >= 2*gap || c.now-c.uplink.conn.sentAt >= gap
}

// route chooses the path of a dialogue's next frame.
func (c *core) route(d *dialogue) (i index, direct bool) {
	if d.sentBy == PathDirect && min(d.Unanswered(c.now), c.now-d.pathSince) > directPatience+2*d.RTT() {
		d.shunUntil = c.now + shunFor
	}
	i, direct = c.directTo(d.with)
	// A prompt acknowledgement goes back by the path that is known to work.
	if c.now < d.shunUntil || d.Queued() == 0 && d.heardBy == PathFeed && d.acksPaid <= c.now {
		direct = direct && !c.serverReady()
	}
	path, rtt, loss := PathFeed, c.uplink.rtt, c.uplink.loss
	if direct {
		path, rtt, loss = PathDirect, time.Duration(float64(c.links[i].rtt)*float64(time.Second)), float64(c.links[i].loss)
	} else if d.with != 0 {
		rtt, loss = 2*rtt, loss*(2-loss) // the far leg is taken to be like ours
	}
	if path == d.sentBy && d.seeded {
		return i, direct
	}
	if d.sentBy == PathDirect {
		d.Retry()
	}
	d.Seed(rtt, loss)
	d.sentBy, d.pathSince, d.seeded = path, c.now, true
	return i, direct
}

// bulkAt is when a link can take its next frame, where a large budget allows
// more than one in a tick.
func (c *core) bulkAt() time.Duration {
	if !c.talk.bulk {
		return host.Never
	}
	return c.talk.dataAt + time.Duration(minGap)*time.Millisecond
}

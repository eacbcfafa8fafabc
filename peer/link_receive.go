package peer

import (
	"errors"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// receiveLink takes a datagram from another peer. The cheap checks come first.
func (c *core) receiveLink(at time.Duration, from netip.AddrPort, b []byte) {
	drops, now := &c.meter.drops, c.stamp()
	stamp, id, err := wire.PeekLink(b, now)
	if err != nil {
		drops.Malformed++
		return
	}
	i, ok := c.findLink(id, from)
	if !ok {
		drops.Unknown++
		return
	}
	if stamp.Sub(now).Abs() > wire.MaxSkew {
		drops.Replayed++
		return
	}
	l := &c.links[i]
	var p wire.LinkPacket
	records, err := l.cipher.Open(b, stamp, &c.nonce, &p)
	if errors.Is(err, wire.ErrForged) {
		drops.Forged++
		return
	}
	var proof punch.Proof
	if err != nil || !readLinkRecords(records, &p.Sample.Extra, &proof) {
		drops.Malformed++
		return
	}
	fresh, newest := l.accept(&p, at)
	if !fresh {
		drops.Replayed++
		return
	}
	if over := l.flood.count(c.now); over > 0 {
		if drops.Limited++; over == 1 {
			c.misbehaved(c.remotes[i].id, "packet rate")
		}
		return
	}
	if newest {
		c.takeHeader(i, at, from, &p, proof)
		c.takeState(i, &p)
	}
	for r := wire.NewReader(records); r.More() && l.open; {
		t, body := r.Record()
		c.receiveTalk(c.remotes[i].id, t, body)
	}
}

func (c *core) findLink(id ID, from netip.AddrPort) (index, bool) {
	if id != 0 {
		i, ok := c.byID[id]
		return i, ok && c.links[i].open && !c.links[i].barred
	}
	slot, ok := c.paths.agent.Lookup(from)
	return index(slot), ok
}

// readLinkRecords reads the records that belong to the link itself, and checks
// that all the others are whole.
func readLinkRecords(records []byte, extra *predict.Extra, proof *punch.Proof) bool {
	r := wire.NewReader(records)
	for r.More() {
		var err error
		switch t, body := r.Record(); t {
		case wire.TypeExtra:
			*extra, err = predict.NewExtra(body)
		case wire.TypeProof:
			*proof, err = punch.ParseProof(body)
		}
		if err != nil {
			return false
		}
	}
	return r.Err() == nil
}

// deafAfter is two seconds of the fastest tier, in packets.
const deafAfter = 32

// takeHeader acts on the link fields of the newest packet.
func (c *core) takeHeader(i index, at time.Duration, from netip.AddrPort, p *wire.LinkPacket, proof punch.Proof) {
	l := &c.links[i]
	v := l.judge(p, c.clock.room(at))
	before := l.path.Reason()
	c.paths.agent.Received(c.now, &l.path, punch.Arrival{From: from, Proof: proof, Acked: v.valid})
	if l.path.Reason() != before || l.path.Streaming() != l.scheduled || p.Refer != l.referred {
		l.referred = p.Refer
		c.pathChanged(i)
	}
	ask := p.Ask
	if !p.Muted {
		ask = c.granted(i, ask)
	}
	if !v.valid && l.sent-l.judged > deafAfter {
		ask = max(ask, tiers.Near+1) // a fast stream that nobody hears is waste
	}
	c.scheduler.Asked(c.now, tiers.Slot(i), tiers.Ask{Tier: ask, Muted: p.Muted})
	if v.newestLost {
		c.scheduler.Lost(tiers.Slot(i))
	}
	l.pace, c.overdue[i] = p.Pace, at+patience(p.Pace)
	c.paths.overdueAt = min(c.paths.overdueAt, c.overdue[i])
	c.measured(v)
}

// patience is how long after a packet the next is overdue. Fast streams may
// lose a few; a slow one is missed at once, since a second wait would show.
func patience(pace tiers.Tier) time.Duration {
	period := pace.Period()
	return period + min(3*period, 500*time.Millisecond) + 150*time.Millisecond
}

func (c *core) takeState(i index, p *wire.LinkPacket) {
	r, s := &c.remotes[i], &p.Sample
	if !p.Long {
		if s.Stamp <= r.stamp {
			return
		}
		if r.stamp == 0 || s.Teleports != r.teleports {
			// There is nothing to unwrap it by. Without our ack, whole positions follow.
			c.links[i].heardAt = 0
			c.scheduler.Expedite(tiers.Slot(i))
			return
		}
		s.Pos = s.Pos.Unwrap(r.pos)
	}
	c.alibi.sawDirect(r.id, s)
	if c.settings.SpeedLimit == 0 || c.believe(i, s) {
		c.take(i, s)
	}
}

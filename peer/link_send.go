package peer

import (
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

const (
	// baseSize is a base state packet with its IPv4 and UDP headers.
	baseSize = wire.LinkSize + 28
	// mostSize is the largest packet without the game's records, over IPv6.
	mostSize = wire.LinkSize + wire.LongSize + wire.NamedSize + 2 + punch.ProofSize + 48
)

// canSend reports whether the player has a state that others may see.
func (c *core) canSend() bool {
	return c.self.source.Known() && !c.ranking.view.Spectator && !c.uplink.spent
}

// sendStates gives what is left of this tick's budget to the scheduler.
func (c *core) sendStates() {
	if !c.canSend() {
		return
	}
	// A link that cannot use its turn must not hold up the tick for ever.
	for misses := 0; misses < 8 && c.roomForState(); {
		g, ok := c.scheduler.Next(c.now)
		if !ok {
			return
		}
		if !c.sendLink(g) {
			misses++
		}
	}
}

// roomForState leaves room for a goodbye, which cannot wait for the window to move.
func (c *core) roomForState() bool {
	used, _ := c.limiter.Used(c.now)
	packets := c.limiter.Budget().Packets
	return used < packets-1 && c.limiter.Fits(c.now, c.stateSize+byeSize+28)
}

// sendProbes sends what opens, checks and mends paths.
func (c *core) sendProbes() {
	for c.canSend() && c.limiter.Fits(c.now, mostSize+c.extraSize()) {
		slot, ok := c.paths.agent.Due(c.now)
		if !ok || !c.sendLink(c.scheduler.Grant(c.now, tiers.Slot(slot))) {
			return
		}
	}
}

func (c *core) extraSize() int {
	if n := len(c.self.state.Extra.Bytes()); n > 0 {
		return 2 + n
	}
	return 0
}

// sendLink seals one packet on a link, with whatever is waiting to ride on it.
func (c *core) sendLink(g tiers.Grant) bool {
	i := index(g.Slot)
	r, l := &c.remotes[i], &c.links[i]
	stamp := c.stamp()
	if !l.open || stamp < l.sealed+minGap {
		return false
	}
	before := l.path.Reason()
	route, ok := c.paths.agent.Route(c.now, &l.path)
	if l.path.Reason() != before || l.path.Streaming() != l.scheduled {
		c.pathChanged(i)
	}
	if !ok {
		return false
	}

	p := wire.LinkPacket{
		Long: c.clock.local(l.acked.Time()) < c.self.nearSince,
		Pace: g.Pace, Refer: g.Refer, Ask: r.tier, Muted: r.muted || c.spared(i),
	}
	if route.Named {
		p.From = c.id
	}
	size := p.Size() + c.extraSize()
	if !route.Proof.IsZero() {
		size += 2 + punch.ProofSize
	}
	talk := 0
	if l.talking && !route.Bare {
		talk = c.linkTalkSize(i, size)
	}
	if !c.admit(route.Addr, size+talk) {
		// The next packet is likely to be as large: wait for room before it is chosen.
		c.stateSize = min(max(c.stateSize, baseSize+size-wire.LinkSize+20), mostSize+c.extraSize())
		return false
	}
	c.stateSize = baseSize + wire.LongSize + c.extraSize()

	sample, state := c.outgoing(stamp, g.Horizon)
	p.Sample = sample
	l.number(&p, c.now)
	b := p.Append(c.out.Buffer())
	if c.extraSize() > 0 {
		b = wire.AppendRecord(b, wire.TypeExtra, c.self.state.Extra.Bytes())
	}
	if !route.Proof.IsZero() {
		var start int
		b, start = wire.Begin(b, wire.TypeProof)
		b = wire.End(route.Proof.Append(b), start)
	}
	if talk > 0 {
		b = c.appendLinkTalk(b, i, talk)
	}
	c.transmit(route.Addr, l.cipher.Seal(b, stamp, &c.nonce), route.TTL)
	c.meter.states.add(host.WireSize(route.Addr, size))
	c.scheduler.Sent(c.now, g, &state, sample.Hint)
	return true
}

package peer

import "time"

const (
	// Talk runs on credit, and what matters more may run further into debt, so
	// that a shot never queues behind a file.
	urgentDebt = 300 * time.Millisecond // actions and acknowledgements
	fieldDebt  = 200 * time.Millisecond
	// starved is how long messages yield to those before they send a frame anyway.
	starved = 1200 * time.Millisecond
	// frameOverhead is about what a packet adds to a frame of messages.
	frameOverhead = baseSize + 3
	// smallFrame is the room that small messages have when bulk has filled a second.
	smallFrame = 192
)

// share holds talk to Config.MessageShare of the budget. It is paced at that
// rate, or faster where states leave more unused: a large message then goes in
// bursts, each second's share at a time, and parity can follow its last shard
// sooner than a retransmission could.
type share struct {
	paid time.Duration // when what has been said is paid for

	spent [time.Second/tick + 1]int32 // bytes, by tick
	tick  time.Duration               // the newest that spent holds, as a count
	total int
}

// lastSecond returns the bytes spent in the last second.
func (s *share) lastSecond(now time.Duration) int {
	const n = time.Duration(len(s.spent))
	for s.tick = max(s.tick, now/tick-n); s.tick < now/tick; {
		s.tick++
		s.total -= int(s.spent[s.tick%n])
		s.spent[s.tick%n] = 0
	}
	return s.total
}

// affords reports whether talk is no further in debt than this.
func (c *core) affords(debt time.Duration) bool { return c.talk.share.paid <= c.now+debt }

// frameRoom returns the largest frame that this second's share has room for.
func (c *core) frameRoom() int {
	budget := c.limiter.Budget().Bytes
	limit, used := int(float64(budget)*c.cfg.MessageShare), c.talk.share.lastSecond(c.now)
	switch {
	case used == 0:
		return maxParcel // however small the share
	case used >= limit+limit/16:
		return 0
	}
	return max(limit-used-frameOverhead, smallFrame)
}

// charge counts bytes against the share, and with them a packet if they need their own.
func (c *core) charge(bytes int, packet bool) {
	s, states := &c.talk.share, &c.meter.states
	maxPackets, maxBytes := c.limiter.Budget().Packets, c.limiter.Budget().Bytes
	cost := float64(bytes) / float64(maxBytes)
	if packet {
		cost = max(cost, 1/float64(maxPackets))
	}
	// The margin is for the server's packets, and lets states win back what they need.
	unused := 0.9 - max(states.ByteRate/float64(maxBytes), states.PacketRate/float64(maxPackets))
	s.paid = max(s.paid, c.now-tick) + time.Duration(cost/max(c.cfg.MessageShare, unused)*float64(time.Second))

	s.total = s.lastSecond(c.now) + bytes
	s.spent[s.tick%time.Duration(len(s.spent))] += int32(bytes)
}

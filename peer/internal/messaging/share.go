package messaging

import (
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/socket"
)

const (
	// What matters more may run further into debt, so that a shot never queues behind a file.
	urgentDebt     = 300 * time.Millisecond // for actions and acknowledgements
	fieldDebt      = 200 * time.Millisecond // for fields and cues
	unreliableDebt = 100 * time.Millisecond
	// frameOverhead is about what a packet adds to a frame of messages.
	frameOverhead = socket.StateSize + 3
	// smallFrame is the room that small messages have when bulk has filled a second.
	smallFrame = 192
)

// share holds messaging to its fraction of the budget. It is paced at that rate,
// or faster where states leave more unused: a large message then goes in bursts,
// each second's share at a time, and parity can follow its last shard sooner than
// a retransmission could.
type share struct {
	clock    *clock.Clock
	socket   *socket.Socket
	fraction float64
	bucket   ratelimit.Bucket

	spent  [time.Second/clock.Tick + 1]int32 // bytes, by tick
	newest time.Duration                     // the last tick that spent holds, as a count
	total  int
}

// affords reports whether the debt is no more than this, beyond a tick's worth.
func (s *share) affords(debt time.Duration) bool {
	return s.bucket.Ready(s.clock.Now(), debt+clock.Tick)
}

// lastSecond returns the bytes spent in the last second.
func (s *share) lastSecond() int {
	const n = time.Duration(len(s.spent))
	tick := s.clock.Now() / clock.Tick
	for s.newest = max(s.newest, tick-n); s.newest < tick; {
		s.newest++
		s.total -= int(s.spent[s.newest%n])
		s.spent[s.newest%n] = 0
	}
	return s.total
}

// frameRoom returns the largest frame that this second's share has room for.
func (s *share) frameRoom() int {
	limit, used := int(float64(s.socket.Budget().Bytes)*s.fraction), s.lastSecond()
	switch {
	case used == 0:
		return maxParcel // One frame passes, however small the share.
	case used >= limit+limit/16:
		return 0
	}
	return max(limit-used-frameOverhead, smallFrame)
}

// charge counts bytes against the share, and with them a packet if they need their own.
func (s *share) charge(bytes int, packet bool) {
	budget, states := s.socket.Budget(), s.socket.States()
	maxPackets, maxBytes := float64(budget.Packets), float64(budget.Bytes)
	cost := float64(bytes) / maxBytes
	if packet {
		cost = max(cost, 1/maxPackets)
	}
	// The margin is for the server's packets, and lets states win back what they need.
	unused := 0.9 - max(states.ByteRate/maxBytes, states.PacketRate/maxPackets)
	s.bucket.Spend(s.clock.Now(), time.Duration(cost/max(s.fraction, unused)*float64(time.Second)))
	s.total = s.lastSecond() + bytes
	s.spent[s.newest%time.Duration(len(s.spent))] += int32(bytes)
}

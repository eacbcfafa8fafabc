package session

import (
	"time"

	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// lossPackets is about how many of the latest packets the loss is taken over.
	lossPackets = 128
	// probeChannel carries empty control batches, which a peer only acknowledges.
	probeChannel = reliable.Channels - 1
)

// lossMeter compares the packets that a peer says it has sent with those that came.
type lossMeter struct{ sent, lost float32 }

// add takes the counts at two pings. A packet that is overtaken by a ping is lost in one
// interval, and found in the next.
func (m *lossMeter) add(before, after wire.Pong) {
	sent := float32(int16(after.Ping.Sent - before.Ping.Sent))
	m.sent, m.lost = m.sent+sent, m.lost+sent-float32(after.Received-before.Received)
	if m.sent > lossPackets {
		m.sent, m.lost = lossPackets, m.lost*lossPackets/m.sent
	}
}

// RTT returns the round trip to the player.
func (s *Session) RTT() time.Duration { return s.control.RTT() }

// Loss returns the recent share of the peer's packets that did not arrive.
func (s *Session) Loss() float64 { return float64(min(max(s.loss.lost, 0)/max(s.loss.sent, 1), 1)) }

// Probe keeps the round trip fresh. That is measured on control batches, and a player
// around whom nothing changes is sent none.
func (s *Session) Probe() {
	if now := s.lane.Pace.Now; now >= s.probeAt && s.control.Flushed() && s.control.Send(probeChannel, nil) == nil {
		s.probeAt = now + wire.Heartbeat/2
		s.timer.Set(now)
	}
}

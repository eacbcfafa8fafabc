// Package socket is the one way out of a peer. It keeps everything that is sent
// within the budget, lowers that budget while the line is congested, and counts
// the traffic in both directions.
package socket

import (
	"time"

	"github.com/throngnet/throng/internal/congest"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/tiers"
)

// StateSize is a base state packet with its IPv4 and UDP headers.
const StateSize = wire.LinkSize + 28

// Socket admits datagrams and queues them for the host.
type Socket struct {
	// Drops is for every part of the peer to count in.
	Drops Drops
	// Upstream and Downstream are told of the delay and loss that others measure.
	Upstream   *congest.Controller
	Downstream congest.Download

	clock    *clock.Clock
	budget   tiers.Budget // as configured
	limiter  *tiers.Limiter
	began    time.Duration // the step
	out      *host.Outbox
	reported uint64 // the bytes that Upstream has been told of

	up, down  meter
	states    meter  // link packets, less what rides on them
	other     meter  // the rest of up
	forwarded uint64 // bytes, which are in neither
	meteredAt time.Duration
}

// Drops has the fields of peer.Drops, where they are described.
type Drops struct{ Malformed, Oversized, Forged, Replayed, Unknown, Limited, Events uint64 }

// Traffic has the fields of peer.Traffic.
type Traffic struct {
	Packets, Bytes       uint64
	PacketRate, ByteRate float64
}

type meter struct {
	Traffic
	lastPackets, lastBytes uint64
}

func (m *meter) add(bytes int) {
	m.Packets++
	m.Bytes += uint64(bytes)
}

// New returns a socket with a budget.
func New(c *clock.Clock, budget tiers.Budget) *Socket {
	return &Socket{clock: c, budget: budget, limiter: tiers.NewLimiter(budget), Upstream: congest.New(budget.Bytes)}
}

// Begin gives the socket the outbox of a step, which began at a time on the host's clock.
// The budget is kept by that time. The peer's clock may be a little ahead of it, after a
// call by the game, and whoever meters the host would then see a packet too many.
func (s *Socket) Begin(hostNow time.Duration, out *host.Outbox) {
	s.began, s.out = hostNow+clock.Epoch, out
}

// Buffer returns memory in which to build the next datagram.
func (s *Socket) Buffer() []byte { return s.out.Buffer() }

// Fits reports whether the budget has room now for so many bytes, headers included.
func (s *Socket) Fits(size int) bool { return s.limiter.Fits(s.began, size) }

// Spare is how many more datagrams the budget allows in this sliding second.
func (s *Socket) Spare() int {
	used, _ := s.limiter.Used(s.began)
	return s.Budget().Packets - used
}

// SpareBytes is Spare for bytes, headers included.
func (s *Socket) SpareBytes() int {
	_, used := s.limiter.Used(s.began)
	return s.Budget().Bytes - used
}

// Admit takes room for a payload of n bytes from the budget. Send must follow.
func (s *Socket) Admit(to host.Endpoint, n int) bool {
	return s.limiter.Allow(s.began, to.WireSize(n))
}

// AdmitUnpaced is Admit for datagrams that cannot wait to be paced, such as a peer's last.
func (s *Socket) AdmitUnpaced(to host.Endpoint, n int) bool {
	return s.limiter.AllowUnpaced(s.began, to.WireSize(n))
}

// Send queues a datagram that has been admitted. A TTL of zero is the system's.
func (s *Socket) Send(to host.Endpoint, data []byte, ttl uint8) {
	s.up.add(to.WireSize(len(data)))
	s.out.SendTTL(to, data, ttl)
}

// CountState says that so many bytes of the datagram just sent were a state.
func (s *Socket) CountState(size int) { s.states.add(size) }

// CountForwarded says that so many bytes of it were forwarded states. They give way to
// the peer's own, so they do not lower StateRate.
func (s *Socket) CountForwarded(size int) { s.forwarded += uint64(size) }

// Flushed says that the host has sent all that was queued, at a time on its clock.
func (s *Socket) Flushed(hostNow time.Duration) { s.limiter.Flushed(hostNow + clock.Epoch) }

// CountArrival counts a datagram that has come.
func (s *Socket) CountArrival(d *host.Datagram) { s.down.add(d.WireSize(len(d.Data))) }

// Budget is the configured budget, or less while the line is congested.
func (s *Socket) Budget() tiers.Budget { return s.limiter.Budget() }

// Up is all that has been sent.
func (s *Socket) Up() Traffic { return s.up.Traffic }

// Down is all that has arrived.
func (s *Socket) Down() Traffic { return s.down.Traffic }

// States is the part of Up that was states.
func (s *Socket) States() Traffic { return s.states.Traffic }

// StateRate is how many state packets a second the budget leaves room for.
func (s *Socket) StateRate() float64 {
	budget, size := s.Budget(), float64(StateSize)
	if s.states.PacketRate >= 1 {
		size = s.states.ByteRate / s.states.PacketRate
	}
	return max(1, min(float64(budget.Packets)-s.other.PacketRate, (float64(budget.Bytes)-s.other.ByteRate)/size))
}

// UpdateRates brings the rates of the traffic up to date, twice a second.
func (s *Socket) UpdateRates() {
	elapsed := (s.clock.Now() - s.meteredAt).Seconds()
	if elapsed < 0.5 {
		return
	}
	s.meteredAt = s.clock.Now()
	s.other.Packets, s.other.Bytes = s.up.Packets-s.states.Packets, s.up.Bytes-min(s.states.Bytes+s.forwarded, s.up.Bytes)
	weight := min(elapsed*0.7, 1)
	for _, m := range [...]*meter{&s.up, &s.down, &s.states, &s.other} {
		m.PacketRate += weight * (float64(m.Packets-m.lastPackets)/elapsed - m.PacketRate)
		m.ByteRate += weight * (float64(int64(m.Bytes-m.lastBytes))/elapsed - m.ByteRate)
		m.lastPackets, m.lastBytes = m.Packets, m.Bytes
	}
}

// AdaptBudget lowers the byte budget to what the line carries. The scheduler does
// the rest: far tiers slow down first, and then go to the feed.
func (s *Socket) AdaptBudget() {
	s.Upstream.Sent(int(s.up.Bytes - s.reported))
	s.reported = s.up.Bytes
	s.limiter.SetBudget(tiers.Budget{Packets: s.budget.Packets, Bytes: s.Upstream.Budget(s.clock.Now())})
}

// Congested reports whether the budget is below the configured one.
func (s *Socket) Congested() bool { return s.Budget().Bytes < s.budget.Bytes }

// ForgetPath starts the congestion control afresh, for a new path or a clock that has jumped.
func (s *Socket) ForgetPath() {
	s.Upstream.Reset()
	s.Downstream = congest.Download{}
}

package punch

import (
	"encoding/binary"
	"net/netip"
	"time"
)

// A link may send a burst of challenges to unverified addresses, and earns
// another every challengeEvery, however often the card changes. So may each
// network that they go to, however many links name it.
const (
	challengeBurst = 12
	challengeEvery = 10 * time.Second
)

// ration is a bucket of challenges, as the time at which it is full again.
type ration int64

// readyAt is when one more fits in a burst of n.
func (r ration) readyAt(n int) time.Duration {
	return time.Duration(r) - time.Duration(n-1)*challengeEvery
}

func (r *ration) take(now time.Duration) { *r = ration(max(time.Duration(*r), now) + challengeEvery) }

// refund follows an echo, which shows that the challenge was welcome.
func (r *ration) refund() { *r -= ration(challengeEvery) }

// networks holds rations by a hash of the destination: an IPv4 address or an IPv6 /48.
type networks struct {
	multiplier uint64
	rations    [512]ration
	unlimited  ration
}

func (a *Agent) rationFor(addr netip.AddrPort) *ration {
	if a.networks == nil {
		a.networks = &networks{multiplier: a.rand.Uint64() | 1}
	}
	n, ip := a.networks, addr.Addr().As16()
	if scopeOf(addr) != world {
		// Only a neighbour can name these, and at a LAN party they all do.
		n.unlimited = 0
		return &n.unlimited
	}
	key := binary.BigEndian.Uint64(ip[:]) >> 16
	if addr.Addr().Is4() {
		key = binary.BigEndian.Uint64(ip[8:])
	}
	return &n.rations[key*n.multiplier>>55]
}

// allowedAt is when a link may next challenge addr.
func (a *Agent) allowedAt(l *link, addr netip.AddrPort, burst int) time.Duration {
	return max(l.spent.readyAt(burst), a.rationFor(addr).readyAt(burst))
}

func (a *Agent) charge(now time.Duration, l *link, addr netip.AddrPort) {
	l.spent.take(now)
	a.rationFor(addr).take(now)
}

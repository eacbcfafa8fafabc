package punch

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
)

// Challenges go to addresses that nobody has verified, so a liar could aim them at a
// victim. They are limited for each link, however often its candidates change, and
// for each destination network, however many links name it.
const (
	challengeBurst = 12
	challengeEvery = 10 * time.Second
)

// challengeLimiter has a token bucket for each hash of a destination network, which
// is an IPv4 address or an IPv6 /48.
type challengeLimiter struct {
	rand       *rand.Rand
	multiplier uint64
	networks   *[512]ratelimit.Bucket // nil until an unverified address turns up
	unlimited  ratelimit.Bucket
}

func (c *challengeLimiter) bucket(addr netip.AddrPort) *ratelimit.Bucket {
	if c.networks == nil {
		c.networks, c.multiplier = new([512]ratelimit.Bucket), c.rand.Uint64()|1
	}
	if scopeOf(addr) != scopeGlobal {
		// Only a neighbour can name a private address, and at a LAN party they all do.
		c.unlimited = ratelimit.Bucket{}
		return &c.unlimited
	}
	ip := addr.Addr().As16()
	key := binary.BigEndian.Uint64(ip[:]) >> 16
	if addr.Addr().Is4() {
		key = binary.BigEndian.Uint64(ip[8:])
	}
	return &c.networks[key*c.multiplier>>55]
}

// readyAt is when a link may next challenge addr, if count may go in a row.
func (c *challengeLimiter) readyAt(l *link, addr netip.AddrPort, count int) time.Duration {
	burst := time.Duration(count-1) * challengeEvery
	return max(l.challenges.ReadyAt(burst), c.bucket(addr).ReadyAt(burst))
}

func (c *challengeLimiter) spend(now time.Duration, l *link, addr netip.AddrPort) {
	l.challenges.Spend(now, challengeEvery)
	c.bucket(addr).Spend(now, challengeEvery)
}

// refund follows an echo, which shows that the challenge was welcome.
func (c *challengeLimiter) refund(addr netip.AddrPort) { c.bucket(addr).Refund(challengeEvery) }

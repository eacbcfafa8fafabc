package secure

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
)

// A handshake costs the server five scalar multiplications, about 0.3 ms.
const (
	defaultHandshakeRate = 1500
	handshakeBurst       = 384

	// An address is charged for each hello, and refunded when the client completes the
	// handshake. So many players behind one address join at full speed, and a flood of hellos
	// does not.
	addressRate  = 25
	addressCost  = time.Second / addressRate
	addressBurst = 256
	// The last third of handshakeBurst is reserved for addresses that stay within this rate
	// and burst, so that busy addresses cannot lock the others out.
	quietCost  = time.Second / 4
	quietBurst = 8

	addressBuckets = 1 << 12

	// Cookies and resets cost little but a system call each. Beyond this rate they
	// would take the time that joined players need.
	replyRate  = 20_000
	replyBurst = 4096
)

// throttle bounds the work that unauthenticated senders can cause, in constant memory.
type throttle struct {
	period     time.Duration
	salt       [3]uint64
	handshakes ratelimit.Bucket
	replies    ratelimit.Bucket
	addresses  [addressBuckets]addressLimits
}

// addressLimits is shared by all the addresses that hash to it.
type addressLimits struct{ unconfirmed, tries ratelimit.Bucket }

// Network returns what counts as one address for limits: an IPv4 address, or an
// IPv6 /56, since a home usually has a whole one (RFC 6177).
func Network(addr netip.Addr) netip.Addr {
	if addr = addr.Unmap(); addr.Is4() {
		return addr
	}
	prefix, _ := addr.Prefix(56)
	return prefix.Addr()
}

func (t *throttle) address(addr netip.Addr) *addressLimits {
	b := Network(addr).As16()
	// Multiply-shift hashing under a secret salt; maphash cannot be seeded.
	sum := binary.BigEndian.Uint64(b[:8])*(t.salt[0]|1) + binary.BigEndian.Uint64(b[8:])*(t.salt[1]|1) + t.salt[2]
	return &t.addresses[sum>>(64-bits.TrailingZeros(addressBuckets))]
}

func (t *throttle) allowHandshake(now time.Duration, from netip.Addr) bool {
	own, burst := t.address(from), handshakeBurst*2/3
	if own.tries.Ready(now, (quietBurst-1)*quietCost) {
		burst = handshakeBurst
	}
	own.tries.Allow(now, quietCost, 2*quietBurst) // counts the try, up to a bounded debt
	if !own.unconfirmed.Ready(now, (addressBurst-1)*addressCost) || !t.handshakes.Allow(now, t.period, burst) {
		return false
	}
	own.unconfirmed.Spend(now, addressCost)
	return true
}

// confirm refunds a handshake that its client has completed.
func (t *throttle) confirm(from netip.Addr) { t.address(from).unconfirmed.Refund(addressCost) }

func (t *throttle) allowReply(now time.Duration) bool {
	return t.replies.Allow(now, time.Second/replyRate, replyBurst)
}

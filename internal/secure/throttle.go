package secure

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"time"
)

// A handshake costs the server five scalar multiplications, about 0.3 ms.
const (
	defaultHandshakeRate = 1500
	handshakeBurst       = 384

	// An address is charged for each hello and repaid when the client follows it
	// up. So a crowd behind one address joins at full speed, and a flood does not.
	addressRate  = 25
	addressBurst = 256
	// The last third of the burst is kept for addresses that try no harder than
	// this, so that busy ones cannot lock the others out.
	quietRate  = 4
	quietBurst = 8

	addressBuckets = 1 << 12

	// Cookies and resets cost little but a system call each. Beyond this rate they
	// would take the time that joined players need.
	replyRate  = 20_000
	replyBurst = 4096
)

// bucket is a token bucket, held as the instant at which it will be full again.
type bucket time.Duration

// debt returns how many tokens are missing, rounded up, if one comes every period.
func (b bucket) debt(now, period time.Duration) int {
	return int((max(time.Duration(b)-now, 0) + period - 1) / period)
}

func (b *bucket) take(now, period time.Duration) { *b = bucket(max(time.Duration(*b), now) + period) }

// throttle bounds the work that strangers can cause, in constant memory.
type throttle struct {
	period     time.Duration
	salt       [3]uint64
	handshakes bucket
	replies    bucket
	addresses  [addressBuckets]account
}

// account is shared by the addresses that hash to it.
type account struct{ unpaid, tries bucket }

// Network returns what counts as one address for limits: an IPv4 address, or an
// IPv6 /64, since one subscriber has a whole one.
func Network(addr netip.Addr) netip.Addr {
	if addr = addr.Unmap(); addr.Is4() {
		return addr
	}
	prefix, _ := addr.Prefix(64)
	return prefix.Addr()
}

func (t *throttle) address(addr netip.Addr) *account {
	b := Network(addr).As16()
	// Multiply-shift hashing under a secret salt; maphash cannot be seeded.
	sum := binary.BigEndian.Uint64(b[:8])*(t.salt[0]|1) + binary.BigEndian.Uint64(b[8:])*(t.salt[1]|1) + t.salt[2]
	return &t.addresses[sum>>(64-bits.TrailingZeros(addressBuckets))]
}

func (t *throttle) allowHandshake(now time.Duration, from netip.Addr) bool {
	own := t.address(from)
	limit := handshakeBurst * 2 / 3
	tries := own.tries.debt(now, time.Second/quietRate)
	if tries < quietBurst {
		limit = handshakeBurst
	}
	if tries < 2*quietBurst {
		own.tries.take(now, time.Second/quietRate)
	}
	if own.unpaid.debt(now, time.Second/addressRate) >= addressBurst || t.handshakes.debt(now, t.period) >= limit {
		return false
	}
	own.unpaid.take(now, time.Second/addressRate)
	t.handshakes.take(now, t.period)
	return true
}

func (t *throttle) repay(from netip.Addr) {
	t.address(from).unpaid -= bucket(time.Second / addressRate)
}

func (t *throttle) allowReply(now time.Duration) bool {
	if t.replies.debt(now, time.Second/replyRate) >= replyBurst {
		return false
	}
	t.replies.take(now, time.Second/replyRate)
	return true
}

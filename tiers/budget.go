package tiers

import (
	"cmp"
	"fmt"
)

// The default budget: 256 datagrams and 128 kbit/s.
const (
	DefaultPackets = 256
	DefaultBytes   = 16_000
)

// Budget is the most that a peer sends in any one second, counting everything
// that leaves its socket. A field that is zero takes its default.
type Budget struct {
	Packets int // datagrams
	Bytes   int // with IP and UDP headers
}

// Validate reports whether a peer can work within b. It needs room for one
// stream at 16 Hz, and for the largest datagram beside it.
func (b Budget) Validate() error {
	const leastPackets, mostPackets, leastBytes, mostBytes = 20, 100_000, 2_500, 100_000_000
	if b.Packets != 0 && (b.Packets < leastPackets || b.Packets > mostPackets) {
		return fmt.Errorf("%d packets a second is not from %d to %d", b.Packets, leastPackets, mostPackets)
	}
	if b.Bytes != 0 && (b.Bytes < leastBytes || b.Bytes > mostBytes) {
		return fmt.Errorf("%d bytes a second is not from %d to %d", b.Bytes, leastBytes, mostBytes)
	}
	return nil
}

// OrDefault returns b with the default in each field that is zero.
func (b Budget) OrDefault() Budget {
	return Budget{Packets: cmp.Or(b.Packets, DefaultPackets), Bytes: cmp.Or(b.Bytes, DefaultBytes)}
}

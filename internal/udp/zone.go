//go:build linux || windows

package udp

import (
	"net/netip"
	"strconv"
)

// zoneIndex returns the interface of a link-local address as numberZone wrote it, or zero.
func zoneIndex(ip netip.Addr) uint32 {
	if ip.Zone() == "" {
		return 0
	}
	index, _ := strconv.ParseUint(ip.Zone(), 10, 32)
	return uint32(index)
}

package udp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// Resolve implements [host.Host]. It leaves out families that the socket lacks,
// and puts IPv4 first.
func (h *Host) Resolve(ctx context.Context, hostport string) ([]netip.AddrPort, error) {
	name, digits, err := net.SplitHostPort(hostport)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return nil, fmt.Errorf("address %s: the port must be from 1 to 65535", hostport)
	}
	ip, err := netip.ParseAddr(name)
	ips := []netip.Addr{ip}
	if err != nil {
		if ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", name); err != nil {
			return nil, err
		}
	}
	local := h.LocalAddr()
	var addrs []netip.AddrPort
	for _, ip := range ips {
		if ip = ip.Unmap(); hasFamily(local, ip) {
			addrs = append(addrs, netip.AddrPortFrom(numberZone(ip), uint16(port)))
		}
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("%s has no address of the IP version of the socket %s", name, local)
	}
	slices.SortStableFunc(addrs, func(a, b netip.AddrPort) int { return cmp.Compare(a.Addr().BitLen(), b.Addr().BitLen()) })
	return addrs, nil
}

// hasFamily reports whether a socket that is bound to local can reach ip.
func hasFamily(local netip.AddrPort, ip netip.Addr) bool {
	return local.Addr() == netip.IPv6Unspecified() || ip.Is4() == local.Addr().Is4()
}

// numberZone replaces the name of an interface with its index, which would otherwise
// have to be looked up for every datagram.
func numberZone(ip netip.Addr) netip.Addr {
	if ip.Zone() != "" {
		if ifc, err := net.InterfaceByName(ip.Zone()); err == nil {
			return ip.WithZone(strconv.Itoa(ifc.Index))
		}
	}
	return ip
}

package udp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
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
	var addrs []netip.AddrPort
	for _, ip := range ips {
		if ip = ip.Unmap(); h.hasFamily(ip) {
			addrs = append(addrs, netip.AddrPortFrom(ip, uint16(port)))
		}
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("%s has no address of the IP version of the socket %s", name, h.local)
	}
	slices.SortStableFunc(addrs, func(a, b netip.AddrPort) int { return cmp.Compare(a.Addr().BitLen(), b.Addr().BitLen()) })
	return addrs, nil
}

func (h *Host) hasFamily(ip netip.Addr) bool { return h.dual || ip.Is4() == h.local.Addr().Is4() }

// findAddrs lists the socket's addresses, and reports whether they changed.
func (h *Host) findAddrs() bool {
	addrs := []netip.AddrPort{h.local}
	if h.local.Addr().IsUnspecified() {
		addrs = addrs[:0]
		for _, ip := range machineAddrs() {
			if h.hasFamily(ip) {
				addrs = append(addrs, netip.AddrPortFrom(ip, h.local.Port()))
			}
		}
	}
	old := h.addrs.Load()
	if old != nil && slices.Equal(*old, addrs) {
		return false
	}
	h.addrs.Store(&addrs)
	return true
}

// machineAddrs lists this machine's addresses, with the likeliest to be reachable first.
func machineAddrs() []netip.Addr {
	interfaces, err := net.Interfaces()
	if err != nil {
		// Android does not let apps list interfaces. STUN still finds the public address.
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	slices.SortStableFunc(interfaces, func(a, b net.Interface) int { return cmp.Compare(interfaceRank(a), interfaceRank(b)) })
	var ips []netip.Addr
	for _, ifc := range interfaces {
		if ifc.Flags&net.FlagUp == 0 {
			continue
		}
		addrs, _ := ifc.Addrs() // an interface may vanish meanwhile
		for _, a := range addrs {
			if prefix, ok := a.(*net.IPNet); ok {
				if ip, ok := netip.AddrFromSlice(prefix.IP); ok && (ip.IsGlobalUnicast() || ip.IsLoopback()) {
					ips = append(ips, ip.Unmap())
				}
			}
		}
	}
	return ips
}

func interfaceRank(ifc net.Interface) int {
	if ifc.Flags&net.FlagLoopback != 0 {
		return 2
	}
	for _, virtual := range []string{"docker", "br-", "virbr", "veth", "vmnet", "vboxnet", "vEthernet", "VMware", "VirtualBox"} {
		if strings.HasPrefix(ifc.Name, virtual) {
			return 1
		}
	}
	return 0
}

package simnet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/throngnet/throng/internal/host"
)

// NewAddr4 returns an IPv4 address that the network has not handed out before.
func (n *Network) NewAddr4() netip.AddrPort {
	n.assigned++
	i := n.assigned // 198.18.0.0/15 is set aside for benchmarks
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, byte(18 + i>>16), byte(i), byte(i >> 8)}), portFor(i))
}

// NewAddr6 is NewAddr4 for IPv6. Each address has a /48 to itself.
func (n *Network) NewAddr6() netip.AddrPort {
	n.assigned++
	i := n.assigned
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, byte(i >> 8), byte(i), 14: byte(i >> 16), 15: 1}), portFor(i))
}

func portFor(i int) uint16 { return uint16(40000 + i%20000) }

// Addr returns the host's first address.
func (h *Host) Addr() netip.AddrPort { return h.addrs[0] }

// Addrs implements [host.Host].
func (h *Host) Addrs() []netip.AddrPort { return h.addrs }

// SetAddrs moves the host to other addresses. With none it is off the network.
func (h *Host) SetAddrs(addrs ...netip.AddrPort) {
	h.addrs = slices.Clone(addrs)
	if h.cfg.Site == nil {
		for _, addr := range addrs {
			h.site.Route(addr.Addr())
		}
	}
}

// Sibling opens another socket on the same machine, at a port or, for zero, any.
func (h *Host) Sibling(port uint16) (host.Host, error) {
	for free := uint16(60000); port == 0; free++ {
		if h.site.hostAt(netip.AddrPortFrom(h.Addr().Addr(), free)) == nil {
			port = free
		}
	}
	cfg := HostConfig{Site: h.site}
	for _, addr := range h.addrs {
		cfg.Addrs = append(cfg.Addrs, netip.AddrPortFrom(addr.Addr(), port))
	}
	if h.site.hostAt(cfg.Addrs[0]) != nil {
		return nil, fmt.Errorf("%v is in use", cfg.Addrs[0])
	}
	return h.site.net.NewHost(cfg), nil
}

func (h *Host) sourceFor(to netip.AddrPort) (netip.AddrPort, bool) {
	for _, addr := range h.addrs {
		if addr.Addr().Is4() == to.Addr().Is4() {
			return addr, true
		}
	}
	return netip.AddrPort{}, false
}

// SetName makes a host name resolve to addrs, or to nothing.
func (n *Network) SetName(name string, addrs ...netip.Addr) {
	n.namesMu.Lock()
	defer n.namesMu.Unlock()
	n.names[name] = slices.Clone(addrs)
}

// Resolve implements [host.Host]. It takes no time.
func (h *Host) Resolve(_ context.Context, hostport string) ([]netip.AddrPort, error) {
	if addr, err := netip.ParseAddrPort(hostport); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())}, nil
	}
	name, portText, err := net.SplitHostPort(hostport)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("port of %s: %w", hostport, err)
	}
	n := h.site.net
	n.namesMu.Lock()
	defer n.namesMu.Unlock()
	var found []netip.AddrPort
	for _, addr := range n.names[name] {
		found = append(found, netip.AddrPortFrom(addr, uint16(port)))
	}
	if found == nil {
		return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
	}
	return found, nil
}

// SocketStats implements [host.Host]. A simulated socket never fails.
func (h *Host) SocketStats() host.SocketStats { return host.SocketStats{} }

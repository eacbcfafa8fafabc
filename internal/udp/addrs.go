package udp

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// machine is how the system is asked for its addresses. Tests stand in for it.
type machine struct {
	interfaces func() ([]netip.Addr, error)
	sourceFor  func(to netip.AddrPort) (netip.Addr, error)
	watch      func() changes
}

var thisMachine = machine{interfaceAddrs, sourceFor, watchChanges}

// farAway stands for anyone on the internet. These addresses are reserved for
// documentation, so only a default route leads to them. Nothing is sent there.
var farAway = [...]netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:9"), netip.MustParseAddrPort("[2001:db8:ffff::1]:9")}

// addressLister lists a machine's addresses, with the likeliest to be reachable first.
type addressLister struct {
	machine machine
	listed  []netip.Addr // the last listing that succeeded
}

// list puts first the addresses that the system sends from. A host with IPv6 privacy
// extensions has several, and a punch opens its firewall for that one only. They are also
// all that is known where interfaces cannot be listed, as on Android and under Wine.
func (l *addressLister) list() []netip.Addr {
	if listed, err := l.machine.interfaces(); err == nil {
		l.listed = listed
	} else if l.listed == nil {
		l.listed = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	var sources []netip.Addr
	for _, to := range farAway {
		if ip, err := l.machine.sourceFor(to); err == nil && ip.IsGlobalUnicast() {
			sources = append(sources, ip)
		}
	}
	others := slices.DeleteFunc(slices.Clone(l.listed), func(ip netip.Addr) bool { return slices.Contains(sources, ip) })
	return append(sources, others...)
}

// interfaceAddrs can take half a second on a machine with a hundred interfaces.
func interfaceAddrs() ([]netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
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
	return ips, nil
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

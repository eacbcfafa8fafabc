package simnet

import (
	"net/netip"
	"slices"
)

// Router is a site behind a NAT, or two. Its methods are for the controlling
// goroutine, between runs or in [Network.After].
type Router struct {
	site   *Site
	stages []*translator // from the inside out
	hosts  int
}

// NewRouter adds a router with a public address of its own.
func (n *Network) NewRouter(nat NAT) *Router {
	r := new(Router)
	for stage := &nat; stage != nil; stage = stage.Carrier {
		r.stages = append(r.stages, newTranslator(*stage, netip.AddrFrom4([4]byte{100, 64, byte(len(r.stages)), 2})))
	}
	r.edge().public = n.NewAddr4().Addr()
	r.site = n.NewSite(r, r.Public())
	return r
}

// NewHostBehind adds a host behind a router of its own.
func (n *Network) NewHostBehind(nat NAT, cfg HostConfig) *Host { return n.NewRouter(nat).NewHost(cfg) }

// Router returns the router that the host is behind, or nil.
func (h *Host) Router() *Router {
	r, _ := h.site.gateway.(*Router)
	return r
}

// NewHost adds a host with a LAN address, which comes before any in cfg.Addrs.
// IPv6 addresses there are routed through the firewall.
func (r *Router) NewHost(cfg HostConfig) *Host {
	for _, addr := range cfg.Addrs {
		if addr.Addr().Is6() {
			r.site.Route(addr.Addr())
		}
	}
	cfg.Site, cfg.Addrs = r.site, append([]netip.AddrPort{r.nextLAN()}, cfg.Addrs...)
	return r.site.net.NewHost(cfg)
}

// nextLAN gives every router the same subnet, as in life.
func (r *Router) nextLAN() netip.AddrPort {
	r.hosts++
	i := r.hosts + 9
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 168, byte(i >> 8), byte(i)}), portFor(r.site.index))
}

// Adopt moves a host behind the router, as from Wi-Fi to a mobile network.
func (r *Router) Adopt(h *Host) {
	old := h.site
	old.hosts = slices.DeleteFunc(old.hosts, func(other *Host) bool { return other == h })
	r.site.hosts = append(r.site.hosts, h)
	h.site, h.cfg.Site = r.site, r.site
	h.SetAddrs(r.nextLAN())
	h.Wake()
}

func (r *Router) edge() *translator { return r.stages[len(r.stages)-1] }

// Public is the address that the internet sees.
func (r *Router) Public() netip.Addr { return r.edge().public }

// Flows is how many entries the home router's table holds.
func (r *Router) Flows() int {
	expire(r.stages[0].flows, r.site.time())
	return len(r.stages[0].flows)
}

// Refused counts the packets that the home router dropped for a full table.
func (r *Router) Refused() int { return r.stages[0].refused }

// Flush forgets every mapping, as a reboot does.
func (r *Router) Flush() {
	for _, t := range r.stages {
		t.flush()
	}
}

// Remap flushes, and hands out other public ports from now on.
func (r *Router) Remap() {
	r.Flush()
	r.edge().preserve = false
}

// Rebind flushes, and moves to a new public address.
func (r *Router) Rebind() {
	r.Flush()
	r.edge().public = r.site.net.NewAddr4().Addr()
	r.site.Route(r.Public())
}

// hop reports whether a packet survives one more router.
func hop(p *Packet) bool {
	if p.TTL == 1 {
		return false
	}
	if p.TTL > 0 {
		p.TTL--
	}
	return true
}

// Outbound implements [Gateway].
func (r *Router) Outbound(p *Packet) bool {
	for _, t := range r.stages {
		if len(t.Only) > 0 && !slices.Contains(t.Only, p.To.Addr()) || !hop(p) || !t.outbound(p) {
			return false
		}
	}
	if p.To.Addr() == r.Public() {
		return r.edge().Hairpin
	}
	return hop(p) // the internet counts as one more hop
}

// Inbound implements [Gateway]. A packet on its last hop still reaches a
// router's own input.
func (r *Router) Inbound(p *Packet) bool {
	for _, t := range slices.Backward(r.stages) {
		if !t.inbound(p) || !hop(p) {
			return false
		}
	}
	return true
}

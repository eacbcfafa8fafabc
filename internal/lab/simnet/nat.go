package simnet

import (
	"net/netip"
	"time"
)

// Dependence is how much of the far end's address a NAT looks at, in the terms
// of RFC 4787.
type Dependence uint8

// The three behaviours, for mapping and for filtering alike.
const (
	EndpointIndependent Dependence = iota
	AddressDependent
	AddressAndPortDependent
)

func (d Dependence) of(remote netip.AddrPort) netip.AddrPort {
	switch d {
	case EndpointIndependent:
		return netip.AddrPort{}
	case AddressDependent:
		return netip.AddrPortFrom(remote.Addr(), 0)
	}
	return remote
}

// NAT describes a router. It translates IPv4, and is a stateful firewall for IPv6.
type NAT struct {
	Mapping, Filtering Dependence
	// Hairpin lets hosts inside reach each other by the public address.
	Hairpin bool
	// Timeout is how long a flow lives without an outbound packet. Zero means 30 s.
	Timeout time.Duration
	// TableSize is the most flows; new ones beyond it are dropped. Zero is no limit.
	TableSize int
	// Remaps makes an unsolicited packet take the public port from its sender's
	// flow, as on a Linux router that does not drop its input. As there, a new
	// flow gets the port of the newest one, else the socket's own, else any.
	Remaps bool
	// Only, if not empty, lists the hosts that packets may go to.
	Only []netip.Addr
	// Carrier is a second NAT beyond this one.
	Carrier *NAT
}

// The usual kinds of router.
var (
	FullCone          = NAT{}
	AddressRestricted = NAT{Filtering: AddressDependent}
	PortRestricted    = NAT{Filtering: AddressAndPortDependent}
	Symmetric         = NAT{Mapping: AddressAndPortDependent, Filtering: AddressAndPortDependent}
	NoInputDrop       = NAT{Filtering: AddressAndPortDependent, Remaps: true}
	CGNAT             = NAT{Filtering: AddressAndPortDependent, Carrier: &NAT{Filtering: AddressAndPortDependent}}
)

// ends is a near and a far address.
type ends struct{ near, far netip.AddrPort }

type mapping struct {
	key   ends // the inside socket, and what the mapping depends on
	port  uint16
	until time.Duration
}

type portPair struct {
	port uint16
	far  netip.AddrPort
}

// translator is one NAT's state. Nothing in it depends on map order.
type translator struct {
	NAT
	public   netip.Addr
	preserve bool // keep the inside port where it is free
	lastPort uint16

	byKey       map[ends]*mapping
	byPort      map[uint16]*mapping
	flows       map[ends]time.Duration     // inside socket and remote, until when
	permits     map[portPair]time.Duration // for filters that look at less than a flow
	unsolicited map[portPair]time.Duration
	used        map[ends]*mapping           // by each flow, if Remaps
	newest      map[netip.AddrPort]*mapping // likewise, by each inside socket
	sweepAt     time.Duration
	refused     int
}

func newTranslator(nat NAT, public netip.Addr) *translator {
	if nat.Timeout == 0 {
		nat.Timeout = 30 * time.Second
	}
	t := &translator{NAT: nat, public: public, preserve: nat.Mapping == EndpointIndependent}
	t.flush()
	return t
}

func (t *translator) flush() {
	t.byKey, t.byPort, t.flows = map[ends]*mapping{}, map[uint16]*mapping{}, map[ends]time.Duration{}
	t.used, t.newest = map[ends]*mapping{}, map[netip.AddrPort]*mapping{}
	t.permits, t.unsolicited = map[portPair]time.Duration{}, map[portPair]time.Duration{}
}

func expire[K comparable](m map[K]time.Duration, now time.Duration) {
	for k, until := range m {
		if until <= now {
			delete(m, k)
		}
	}
}

func (t *translator) sweep(now time.Duration) {
	t.sweepAt = now + t.Timeout/4
	expire(t.flows, now)
	expire(t.permits, now)
	expire(t.unsolicited, now)
	for _, m := range t.byPort {
		if m.until <= now {
			t.unmap(m)
		}
	}
}

func (t *translator) unmap(m *mapping) {
	delete(t.byKey, m.key)
	delete(t.byPort, m.port)
}

func (t *translator) find(key ends, now time.Duration) *mapping {
	m := t.byKey[key]
	if m != nil && m.until <= now {
		t.unmap(m)
		return nil
	}
	return m
}

// allocate makes a mapping, on the port wanted if that is not zero and is free.
func (t *translator) allocate(key ends, port uint16) *mapping {
	const first, count, stride = 1024, 64512, 7919 // a stride that visits every port
	if len(t.byPort) >= count {
		return nil
	}
	for port == 0 || t.byPort[port] != nil {
		t.lastPort = uint16((int(t.lastPort) + stride) % count)
		port = first + t.lastPort
	}
	m := &mapping{key: key, port: port}
	t.byKey[key], t.byPort[port] = m, m
	return m
}

func (t *translator) mappingFor(flow ends, now time.Duration) *mapping {
	key := ends{flow.near, t.Mapping.of(flow.far)}
	m := t.find(key, now)
	if m == nil && t.preserve {
		m = t.allocate(key, flow.near.Port())
	} else if m == nil {
		m = t.allocate(key, 0)
	}
	if m == nil || !t.Remaps {
		return m
	}
	if used := t.used[flow]; used != nil && t.flows[flow] > now {
		return used
	}
	taken := func(m *mapping) bool { return t.unsolicited[portPair{m.port, flow.far}] > now }
	if newest := t.newest[flow.near]; newest != nil && newest.until > now && !taken(newest) {
		m = newest
	} else if taken(m) {
		if m = t.find(flow, now); m == nil {
			m = t.allocate(flow, 0)
		}
	}
	t.used[flow], t.newest[flow.near] = m, m
	return m
}

func (t *translator) outbound(p *Packet) bool {
	now, flow := p.At, ends{p.From, p.To}
	if now >= t.sweepAt {
		t.sweep(now)
	}
	if t.TableSize > 0 && len(t.flows) >= t.TableSize && t.flows[flow] <= now {
		if expire(t.flows, now); len(t.flows) >= t.TableSize {
			t.refused++
			return false
		}
	}
	until := now + t.Timeout
	if p.From.Addr().Is4() {
		m := t.mappingFor(flow, now)
		if m == nil {
			return false
		}
		m.until, p.From = until, netip.AddrPortFrom(t.public, m.port)
		if t.Filtering == AddressDependent {
			t.permits[portPair{m.port, t.Filtering.of(p.To)}] = until
		}
	}
	t.flows[flow] = until
	return true
}

func (t *translator) inbound(p *Packet) bool {
	now := p.At
	if p.To.Addr().Is6() {
		return t.flows[ends{p.To, p.From}] > now
	}
	if p.To.Addr() != t.public {
		return false
	}
	from := portPair{p.To.Port(), p.From}
	if m := t.byPort[from.port]; m != nil && m.until > now && t.admits(m, p.From, now) {
		p.To = m.key.near
		return true
	}
	if t.Remaps {
		t.unsolicited[from] = now + t.Timeout
	}
	return false
}

func (t *translator) admits(m *mapping, from netip.AddrPort, now time.Duration) bool {
	switch t.Filtering {
	case EndpointIndependent:
		return true
	case AddressDependent:
		return t.permits[portPair{m.port, t.Filtering.of(from)}] > now
	}
	flow := ends{m.key.near, from}
	if t.Remaps {
		return t.flows[flow] > now && t.used[flow] == m
	}
	return t.flows[flow] > now && (m.key == flow || m.key.far == t.Mapping.of(from))
}

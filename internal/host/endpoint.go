package host

import "net/netip"

// Endpoint is the far end of a datagram: a UDP address, or a stream that carries
// one datagram in each of its messages. Endpoints are comparable.
type Endpoint struct {
	// Addr is the remote address, by which admission counts. An IPv4 address is
	// never in its IPv6-mapped form.
	Addr netip.AddrPort
	// Stream is zero for UDP.
	Stream StreamID
}

// StreamID is a host's name for one of its streams.
type StreamID uint32

// UDP returns the endpoint of a UDP address.
func UDP(addr netip.AddrPort) Endpoint { return Endpoint{Addr: addr} }

// Reliable reports whether what is sent arrives in order or not at all.
func (e Endpoint) Reliable() bool { return e.Stream != 0 }

// streamOverhead is what TCP and a message's framing take beyond a UDP header.
const streamOverhead = 32

// WireSize is what a payload of n bytes weighs with the headers of this transport.
func (e Endpoint) WireSize(n int) int {
	if e.Reliable() {
		n += streamOverhead
	}
	return WireSize(e.Addr, n)
}

//go:build !js

package punch

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// SparePorts is how many ports the NAT tests need besides the server's own.
const SparePorts = 3

// Spares is a server's spare STUN ports, with which players find their kind of
// NAT. The zero value is none.
type Spares struct {
	// Port is the first of them, for [STUNServer.NextPort].
	Port  uint16
	hosts []host.Host
}

// OpenSpares opens ports beside the socket h, from port upward, or any for
// zero. A host that cannot open siblings gets none.
func OpenSpares(h host.Host, port uint16) (Spares, error) {
	opener, ok := h.(interface {
		Sibling(port uint16) (host.Host, error)
	})
	if !ok {
		return Spares{}, nil
	}
	if port > math.MaxUint16-SparePorts+1 {
		return Spares{}, fmt.Errorf("there are not %d spare STUN ports from %d upward", SparePorts, port)
	}
	var s Spares
	for i := range uint16(SparePorts) {
		sibling, err := opener.Sibling(port + i*min(port, 1))
		if err != nil {
			return Spares{}, errors.Join(fmt.Errorf("spare STUN port: %w", err), s.Close())
		}
		s.hosts = append(s.hosts, sibling)
	}
	var next *Responder
	for _, h := range slices.Backward(s.hosts) {
		next = &Responder{stun: STUNServer{NextPort: s.Port}, next: next, host: h}
		h.Start(next)
		s.Port = portOf(h)
	}
	return s, nil
}

// Close closes the ports.
func (s Spares) Close() (err error) {
	for _, h := range s.hosts {
		err = errors.Join(err, h.Close())
	}
	return err
}

func portOf(h host.Host) uint16 {
	if addrs := h.Addrs(); len(addrs) > 0 {
		return addrs[0].Port()
	}
	return 0
}

// Responder is a node that is a STUN server and nothing else. The zero value is
// ready.
type Responder struct {
	stun STUNServer
	next *Responder
	host host.Host

	mu        sync.Mutex
	forwarded host.Outbox // answers that the previous port wants sent from this one
}

const maxForwarded = 1024

// NewResponder returns a responder that names nextPort in its answers.
func NewResponder(nextPort uint16) *Responder {
	return &Responder{stun: STUNServer{NextPort: nextPort}}
}

// Step implements [host.Node].
func (r *Responder) Step(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	for _, d := range in {
		answer := r.stun.Answer(out.Buffer(), d.Data, d.Addr)
		switch {
		case answer == nil:
		case r.next != nil && r.stun.in.Contains(attrFromNext):
			r.next.forward(d.Addr, answer)
		default:
			out.Send(d.Endpoint, answer)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.forwarded.Datagrams {
		out.Send(d.Endpoint, d.Data)
	}
	r.forwarded.Reset()
	return host.Never
}

// Sent implements [host.Node].
func (r *Responder) Sent(time.Duration) {}

func (r *Responder) forward(to netip.AddrPort, answer []byte) {
	r.mu.Lock()
	if len(r.forwarded.Datagrams) < maxForwarded {
		r.forwarded.Send(host.UDP(to), answer)
	}
	r.mu.Unlock()
	r.host.Wake()
}

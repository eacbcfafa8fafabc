package punch

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Spares is a server's two spare STUN ports, with which players find their kind
// of NAT. The zero value is none.
type Spares struct {
	// Port is the first of the two, for [STUNServer.NextPort].
	Port  uint16
	hosts []host.Host
}

// OpenSpares opens port and the next beside the socket h, or any two for zero.
// A host that cannot open siblings gets none.
func OpenSpares(h host.Host, port uint16) (Spares, error) {
	machine, ok := h.(interface {
		Sibling(port uint16) (host.Host, error)
	})
	if !ok {
		return Spares{}, nil
	}
	var s Spares
	for _, port := range []uint16{port, port + min(port, 1)} {
		sibling, err := machine.Sibling(port)
		if err != nil {
			return Spares{}, errors.Join(fmt.Errorf("spare STUN port: %w", err), s.Close())
		}
		s.hosts = append(s.hosts, sibling)
	}
	first, second := s.hosts[0], s.hosts[1]
	last := &Responder{host: second}
	second.Start(last)
	first.Start(&Responder{stun: STUNServer{NextPort: portOf(second)}, next: last})
	s.Port = portOf(first)
	return s, nil
}

// Close closes both ports.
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

	mu     sync.Mutex
	handed host.Outbox // answers that the previous port wants sent from this one
}

const maxHanded = 1024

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
			r.next.hand(d.Addr, answer)
		default:
			out.Send(d.Addr, answer)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.handed.Datagrams {
		out.Send(d.Addr, d.Data)
	}
	r.handed.Reset()
	return host.Never
}

// Sent implements [host.Node].
func (r *Responder) Sent(time.Duration) {}

func (r *Responder) hand(to netip.AddrPort, answer []byte) {
	r.mu.Lock()
	if len(r.handed.Datagrams) < maxHanded {
		r.handed.Send(to, answer)
	}
	r.mu.Unlock()
	r.host.Wake()
}

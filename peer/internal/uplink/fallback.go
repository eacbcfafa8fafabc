package uplink

import (
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// UDP has a head start on WebSockets, since only it allows direct links. That is
	// long on joining, when the path is unknown, and short once it has just failed.
	joinHeadStart   = 1500 * time.Millisecond
	failedHeadStart = 500 * time.Millisecond

	// A peer on a WebSocket tries UDP every probeEvery. Where UDP lets a handshake through
	// and then fails within briefUDP, each return costs an outage, so the wait doubles.
	probeEvery    = 20 * time.Second
	maxProbeEvery = 320 * time.Second
	briefUDP      = 10 * time.Second
)

// Streams opens and closes the WebSockets to servers. When one ends by itself, the
// uplink is given a datagram from it with no data.
type Streams interface {
	Dial(url string) host.Endpoint
	Drop(host.Endpoint)
	// Blocked reports whether a stream has yet to take what was last sent on it.
	Blocked(host.Endpoint) bool
	// Err is why the last one that failed did so.
	Err() error
}

// probes times a peer's attempts to return from a WebSocket to UDP.
type probes struct {
	every, at time.Duration
	udpSince  time.Duration // when the last UDP connection began, or 0
}

// connected follows a welcome. Heard is when the connection before was last heard from.
func (p *probes) connected(server host.Endpoint, now, heard time.Duration) {
	switch {
	case !server.Reliable():
		p.udpSince = now
		return
	case p.every != 0 && p.udpSince != 0 && heard-p.udpSince < briefUDP:
		p.every = min(2*p.every, maxProbeEvery)
	case p.udpSince != 0 || p.every == 0:
		p.every = probeEvery
	}
	p.udpSince, p.at = 0, now+p.every
}

// due reports whether to try UDP now.
func (p *probes) due(now time.Duration) bool {
	if now < p.at {
		return false
	}
	p.at = now + p.every
	return true
}

package peer

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/stream"
	"github.com/throngnet/throng/internal/web"
)

// Transport is how a peer reaches its server.
type Transport uint8

// The transports.
const (
	// TransportAuto is UDP where that gets an answer, and otherwise a WebSocket, if the
	// join URL names one. The peer goes back to UDP when that works again.
	TransportAuto Transport = iota
	// TransportUDP never falls back to a WebSocket.
	TransportUDP
	// TransportWebSocket never uses UDP, so the peer has no direct links, and sees and
	// is seen through the server's feed. It is the only transport in a browser.
	TransportWebSocket
)

var transportNames = [...]string{"auto", "udp", "websocket"}

// String returns "auto", "udp" or "websocket".
func (t Transport) String() string {
	if int(t) >= len(transportNames) {
		return fmt.Sprintf("transport(%d)", uint8(t))
	}
	return transportNames[t]
}

// MarshalText writes what String returns.
func (t Transport) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what String returns.
func (t *Transport) UnmarshalText(text []byte) error {
	i := slices.Index(transportNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("transport %q is not auto, udp or websocket", text)
	}
	*t = Transport(i)
	return nil
}

// checkTransport settles the choice for this platform, and takes from the URL what it rules out.
func (c *Config) checkTransport(url *keys.URL) error {
	if !haveUDP && c.Transport == TransportAuto {
		c.Transport = TransportWebSocket
	}
	switch {
	case c.Transport > TransportWebSocket:
		return fmt.Errorf("%d is not auto, UDP or WebSocket", c.Transport)
	case c.Transport == TransportUDP && !haveUDP:
		return errors.New("a browser has no UDP")
	case c.Transport == TransportUDP:
		url.Web = nil
	case c.Transport == TransportWebSocket && len(url.Web) == 0:
		return errors.New("the join URL has no web=, so its server takes no WebSockets; start it with --web-listen")
	}
	return nil
}

// webSockets is the [uplink.Streams] of a peer.
type webSockets struct {
	*stream.Mux
	harness stream.Harness // nil outside a simulation
	last    *stream.Stream
	err     error
}

func (w *webSockets) Dial(url string) host.Endpoint {
	w.err, w.last = w.Err(), w.Open(netip.AddrPort{}, true)
	if w.harness != nil {
		w.harness.Dial(url, w.last)
	} else {
		w.last.Start(func(ctx context.Context) (stream.Conn, error) { return web.Dial(ctx, url) })
	}
	return w.last.Endpoint
}

func (w *webSockets) Err() error {
	if w.last != nil && w.last.Err() != nil && !errors.Is(w.last.Err(), context.Canceled) {
		return w.last.Err()
	}
	return w.err
}

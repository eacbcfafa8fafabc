//go:build !js

package web

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/coder/websocket"

	"github.com/throngnet/throng/internal/stream"
)

// Handler upgrades requests to WebSockets, and makes each a stream of a mux.
type Handler struct {
	Mux *stream.Mux
	// Origins are patterns, as for path.Match, of the pages that may connect besides
	// those of the server's own host.
	Origins []string
	// Proxies are trusted to say whom they are forwarding for.
	Proxies []netip.Prefix
	Limit   *Limit
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.allows(r) {
		http.Error(w, "this origin is not allowed to connect", http.StatusForbidden)
		return
	}
	client := h.clientOf(r)
	release, ok := h.Limit.take(client.Addr())
	if !ok {
		http.Error(w, "too many connections", http.StatusServiceUnavailable)
		return
	}
	defer release()
	ws, err := websocket.Accept(smallBuffer{w}, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // allows has checked the origin.
	if err != nil {
		return // Accept has answered.
	}
	defer ws.CloseNow() //nolint:errcheck // It is closed already, unless the server is.
	<-h.Mux.Open(client, false).Start(func(context.Context) (stream.Conn, error) { return newConn(ws), nil })
}

// smallBuffer limits the kernel's buffer of a connection that a game's own server accepted.
type smallBuffer struct{ http.ResponseWriter }

func (w smallBuffer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	limitBuffer(c)
	return c, buffered, err
}

// allows lets in native programs, which name no origin.
func (h *Handler) allows(r *http.Request) bool {
	origin := strings.ToLower(r.Header.Get("Origin"))
	page, err := url.Parse(origin)
	if origin == "" || err == nil && page.Host != "" && strings.EqualFold(page.Hostname(), (&url.URL{Host: r.Host}).Hostname()) {
		return true
	}
	return slices.ContainsFunc(h.Origins, func(pattern string) bool {
		name := origin
		if !strings.Contains(pattern, "://") && err == nil {
			name = page.Host
		}
		matches, _ := path.Match(strings.TrimSuffix(strings.ToLower(pattern), "/"), name)
		return matches
	})
}

func trusts(proxies []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// clientOf reads X-Forwarded-For from its end, for as long as the address in hand is
// a trusted proxy's. Whatever comes before that is the client's own claim.
func (h *Handler) clientOf(r *http.Request) netip.AddrPort {
	remote := addrOf(r.RemoteAddr)
	if !remote.Addr().IsValid() { // It came through a Unix socket.
		remote = netip.AddrPortFrom(netip.IPv6Loopback(), 0)
	}
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		next := addrOf(strings.TrimSpace(hop)).Addr()
		if !trusts(h.Proxies, remote.Addr()) || !next.IsValid() {
			break
		}
		remote = netip.AddrPortFrom(next, remote.Port())
	}
	return remote
}

// addrOf reads an IP address with or without a port. What is neither gives the zero address.
func addrOf(text string) netip.AddrPort {
	at, err := netip.ParseAddrPort(text)
	if err != nil {
		addr, _ := netip.ParseAddr(text)
		at = netip.AddrPortFrom(addr, 0)
	}
	return netip.AddrPortFrom(at.Addr().Unmap().WithZone(""), at.Port())
}

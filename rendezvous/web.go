package rendezvous

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strconv"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/stream"
	"github.com/throngnet/throng/internal/web"
	"github.com/throngnet/throng/rendezvous/internal/admission"
)

// WebConfig lets players connect by WebSocket: browsers, and native peers whose network
// blocks UDP. They see and are seen through the feed. The protocol inside is encrypted
// as it is over UDP, so TLS is needed only for pages that are served by HTTPS. With the
// zero value, the server opens no TCP port, and WebSockets can come only through
// [Server.WebHandler].
type WebConfig struct {
	// Listen is the TCP HOST:PORT. Empty opens none.
	Listen string
	// CertFile and KeyFile, in PEM, make it serve TLS. They are read again when renewed.
	CertFile, KeyFile string
	// Advertise is the ws:// or wss:// URL that goes in the join URL, for a server behind a
	// reverse proxy or one that uses WebHandler. It defaults to the host of the
	// join URL, with the port of Listen.
	Advertise string
	// Origins are the pages that may connect, besides those from the server's own host
	// name: "https://game.example", "*.example.com", or "*" for all.
	Origins []string
	// TrustedProxies are the addresses whose X-Forwarded-For header is believed.
	TrustedProxies []netip.Prefix
	// MaxConnections is the most WebSockets, including those that have not yet joined.
	// Zero means 10,000. One address may have twice [AdmissionConfig.MaxPerAddress].
	MaxConnections int
}

func (w *WebConfig) complete() error {
	w.MaxConnections = cmp.Or(w.MaxConnections, 10_000)
	switch err := keys.CheckWebURL(w.Advertise); {
	case w.Advertise != "" && err != nil:
		return invalidf("Web.Advertise", "%w", err)
	case (w.CertFile == "") != (w.KeyFile == ""):
		return invalidf("Web", "TLS needs both a certificate file and its key file")
	case w.CertFile != "" && w.Listen == "":
		return invalidf("Web", "there is a certificate, but no address to listen on")
	}
	for _, origin := range w.Origins {
		if _, err := path.Match(origin, ""); err != nil || origin == "" {
			return invalidf("Web.Origins", "%q is not an origin, or a pattern with *", origin)
		}
	}
	return within("Web.MaxConnections", float64(w.MaxConnections), 1, 1e7)
}

// WebHandler takes players' WebSockets, for a game that has an HTTP server of its
// own. Mount it at any path, and give that URL as [WebConfig.Advertise]. That server
// should bound its own connections, and the time that a request may take.
func (s *Server) WebHandler() http.Handler { return s.web }

// startWeb readies the handler, opens the listener, and works out the URL of the two.
func (s *Server) startWeb(ctx context.Context) error {
	cfg, limits := &s.shard.cfg.Web, &s.shard.cfg.Admission
	s.web = &web.Handler{Mux: s.streams, Origins: slices.Clone(cfg.Origins), Proxies: slices.Clone(cfg.TrustedProxies), Limit: &web.Limit{
		// A player who reconnects has two connections for a moment, and one who is
		// refused needs one to be told why.
		Total: cfg.MaxConnections, PerAddress: 2 * cmp.Or(limits.MaxPerAddress, admission.DefaultPerAddress), Loopback: limits.MaxPerAddress != 0,
	}}
	s.webURL = cfg.Advertise
	if harness := stream.From(ctx); harness != nil {
		harness.Listening(s.webURL, s.streams)
	} else if cfg.Listen != "" {
		l, err := web.Listen(cfg.Listen, cfg.CertFile, cfg.KeyFile, s.web, s.shard.cfg.Logger)
		if err != nil {
			return fmt.Errorf("listening for WebSockets: %w", err)
		}
		s.closers = append(s.closers, l.Close)
		scheme := "ws://"
		if cfg.CertFile != "" {
			scheme = "wss://"
		}
		s.webURL = cmp.Or(s.webURL, scheme+net.JoinHostPort(s.webHost(), strconv.Itoa(int(l.Port())))+"/")
	}
	return nil
}

// webHost is the name by which players reach the listener.
func (s *Server) webHost() string {
	advertised, _, _ := net.SplitHostPort(s.shard.cfg.Advertise)
	listening, _, _ := net.SplitHostPort(s.shard.cfg.Web.Listen)
	if addr, err := netip.ParseAddr(listening); err == nil && addr.IsUnspecified() {
		listening = ""
	}
	return cmp.Or(advertised, listening, s.addr.Addr().String())
}

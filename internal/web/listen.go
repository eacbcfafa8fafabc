//go:build !js

package web

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/textfile"
)

const (
	// requestLimit is how long a connection has for its TLS handshake, and then for its request.
	requestLimit = 5 * time.Second
	maxHeader    = 16 << 10
)

// Limit bounds connections, in all and from one address.
type Limit struct {
	Total, PerAddress int
	// Loopback applies PerAddress to loopback addresses too.
	Loopback bool

	mu        sync.Mutex
	total     int
	byNetwork map[netip.Addr]int
}

// take counts a connection, unless it is one too many. The zero address counts only in the total.
func (l *Limit) take(addr netip.Addr) (release func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	network, counted := secure.Network(addr), addr.IsValid() && (l.Loopback || !addr.IsLoopback())
	if l.total >= l.Total || counted && l.byNetwork[network] >= l.PerAddress {
		return nil, false
	}
	if l.byNetwork == nil {
		l.byNetwork = map[netip.Addr]int{}
	}
	l.total++
	l.byNetwork[network]++
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.total--
		if l.byNetwork[network]--; l.byNetwork[network] == 0 {
			delete(l.byNetwork, network)
		}
	}), true
}

// Listener is an HTTP server for a [Handler] alone.
type Listener struct {
	server  http.Server
	tcp     net.Listener
	serving sync.WaitGroup
}

// Listen serves h at a HOST:PORT, with TLS if it is given the files of a certificate and its key.
func Listen(addr, certFile, keyFile string, h *Handler, log *slog.Logger) (*Listener, error) {
	certificate := &certificate{certFile: certFile, keyFile: keyFile}
	if certFile != "" {
		if _, err := certificate.get(nil); err != nil {
			return nil, err
		}
	}
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	l := &Listener{tcp: tcp, server: http.Server{
		Handler: h, ReadTimeout: requestLimit, WriteTimeout: requestLimit, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}}
	l.server.SetKeepAlivesEnabled(false)
	var accepted net.Listener = &limited{tcp, h.Proxies, &Limit{Total: h.Limit.Total, PerAddress: h.Limit.PerAddress, Loopback: h.Limit.Loopback}}
	if certFile != "" {
		accepted = tls.NewListener(accepted, &tls.Config{GetCertificate: certificate.get})
	}
	l.serving.Go(func() {
		if err := l.server.Serve(accepted); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer taking WebSockets", "error", err)
		}
	})
	return l, nil
}

// Port is the one that it listens on.
func (l *Listener) Port() uint16 { return addrOf(l.tcp.Addr().String()).Port() }

// Close stops listening. Connections that have been upgraded belong to the mux.
func (l *Listener) Close() error {
	defer l.serving.Wait()
	return l.server.Close()
}

// limited closes at once the connections that are over a limit, so that those which
// never send a request are bounded too.
type limited struct {
	net.Listener
	proxies []netip.Prefix
	limit   *Limit
}

func (l *limited) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		from := addrOf(c.RemoteAddr().String()).Addr()
		if trusts(l.proxies, from) {
			from = netip.Addr{}
		}
		if release, ok := l.limit.take(from); ok {
			limitBuffer(c)
			return &counted{c, release}, nil
		}
		c.Close()
	}
}

type counted struct {
	net.Conn
	release func()
}

func (c *counted) Close() error {
	c.release()
	return c.Conn.Close()
}

// certificate reads its files again when they have been renewed.
type certificate struct {
	certFile, keyFile string

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.certFile)
	if err == nil && !info.ModTime().Equal(c.modified) {
		var pair tls.Certificate
		if pair, err = c.read(); err == nil {
			c.loaded, c.modified = &pair, info.ModTime()
		}
	}
	if c.loaded == nil { // Otherwise the old one serves while a renewal is half written.
		return nil, fmt.Errorf("certificate: %w", err)
	}
	return c.loaded, nil
}

func (c *certificate) read() (tls.Certificate, error) {
	chain, chainErr := textfile.Read(c.certFile, textfile.MiB)
	key, keyErr := textfile.Read(c.keyFile, textfile.MiB)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(chain), []byte(key))
}

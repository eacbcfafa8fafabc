// Package localweb serves a page to this machine's own browser and to nothing
// else: not to other machines, and not to other sites open in that browser.
package localweb

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

// ErrNotLoopback is an address that other machines could reach.
var ErrNotLoopback = errors.New("not a loopback address")

// Server is a running page.
type Server struct {
	http *http.Server
	url  string
	done chan struct{}
}

// Listen serves h, behind [Guard], on a loopback HOST:PORT. An empty host is
// 127.0.0.1, and an empty address or port 0 picks a free port.
func Listen(addr string, h http.Handler) (*Server, error) {
	if addr == "" {
		addr = ":0"
	}
	name, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	if name == "" || strings.EqualFold(name, "localhost") {
		name = "127.0.0.1"
	}
	if !isLoopback(name) {
		return nil, fmt.Errorf("%s is %w", name, ErrNotLoopback)
	}
	ln, err := net.Listen("tcp", net.JoinHostPort(name, port))
	if err != nil {
		return nil, err
	}
	s := &Server{
		http: &http.Server{Handler: Guard(h), ReadHeaderTimeout: 10 * time.Second},
		url:  "http://" + ln.Addr().String() + "/",
		done: make(chan struct{}),
	}
	go func() {
		defer close(s.done)
		_ = s.http.Serve(ln) // ends with Close
	}()
	return s, nil
}

// URL is where to point a browser.
func (s *Server) URL() string { return s.url }

// Close stops the server. WebSockets are their handlers' to close.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.done
	return err
}

// Guard refuses requests under another host name, which is how DNS rebinding
// looks, and requests made by another origin. It also tells the browser to load
// nothing from elsewhere, so scripts and styles must be files, not inline.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reason := refusal(r); reason != "" {
			http.Error(w, reason, http.StatusForbidden)
			return
		}
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func refusal(r *http.Request) string {
	name, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		name = strings.Trim(r.Host, "[]")
	}
	if !isLoopback(name) {
		return "this page is served only as localhost"
	}
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
		return "this page does not answer other origins"
	}
	// A link may lead here from anywhere, but other sites may not fetch.
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && r.Header.Get("Sec-Fetch-Mode") != "navigate" {
		return "this page does not answer other sites"
	}
	return ""
}

func isLoopback(name string) bool {
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.IsLoopback() || strings.EqualFold(name, "localhost")
}

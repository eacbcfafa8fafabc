//go:build !js

// Package web is the WebSockets that streams run over: a peer's, in a native program
// or in a browser, and a server's.
package web

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/stream"
)

// sendBuffer is what the kernel may hold for one connection. It is kept small, since
// what waits there cannot be replaced by anything newer.
const sendBuffer = 32 << 10

// hedgeEvery is how long a TCP connection may take before another is tried beside it. The
// kernel repeats a lost SYN only after a second or more, which would prolong each outage.
const hedgeEvery = 400 * time.Millisecond

type conn struct{ ws *websocket.Conn }

func newConn(ws *websocket.Conn) conn {
	ws.SetReadLimit(host.MaxDatagram)
	return conn{ws}
}

func (c conn) Read(ctx context.Context) ([]byte, error) {
	_, data, err := c.ws.Read(ctx)
	return data, err
}

func (c conn) Write(ctx context.Context, data []byte) error {
	return c.ws.Write(ctx, websocket.MessageBinary, data)
}

// Close sends no closing handshake, which could wait on a dead path: the protocol
// inside has its own goodbye.
func (c conn) Close() { _ = c.ws.CloseNow() }

// Dial connects to a ws:// or wss:// URL, through the proxy that the usual variables name.
func Dial(ctx context.Context, to string) (stream.Conn, error) {
	return dial(ctx, to, http.ProxyFromEnvironment)
}

func dial(ctx context.Context, to string, findProxy func(*http.Request) (*url.URL, error)) (stream.Conn, error) {
	var tunnel *url.URL
	transport := &http.Transport{
		// For a URL without TLS, net/http would ask an HTTP proxy to fetch it, and most
		// do not pass an upgrade on. RFC 6455 asks for a tunnel in every case.
		Proxy: func(r *http.Request) (*url.URL, error) {
			proxy, err := findProxy(r)
			if proxy != nil && proxy.Scheme == "http" && r.URL.Scheme == "http" {
				tunnel, proxy = proxy, nil
			}
			return proxy, err
		},
		DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if tunnel != nil {
				return connectThrough(ctx, tunnel, addr)
			}
			return dialTCP(ctx, addr)
		},
	}
	defer transport.CloseIdleConnections()
	ws, _, err := websocket.Dial(ctx, to, &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}) //nolint:bodyclose // The library closes it.
	if err != nil {
		return nil, err
	}
	return newConn(ws), nil
}

func dialTCP(ctx context.Context, addr string) (net.Conn, error) {
	c, err := hedge(ctx, func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", addr) })
	if err == nil {
		limitBuffer(c)
	}
	return c, err
}

// hedge starts another attempt every hedgeEvery, and returns what the first to end gives.
func hedge(ctx context.Context, attempt func(context.Context) (net.Conn, error)) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, decided := make(chan outcome), make(chan struct{})
	defer close(decided)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		go func() {
			c, err := attempt(ctx)
			select {
			case outcomes <- outcome{c, err}:
			case <-decided:
				if err == nil {
					c.Close()
				}
			}
		}()
		select {
		case first := <-outcomes:
			return first.conn, first.err
		case <-time.After(hedgeEvery):
		}
	}
}

func limitBuffer(c net.Conn) {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	if tcp, ok := c.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer) // With a larger one, states are only staler after a stall.
	}
}

func connectThrough(ctx context.Context, proxy *url.URL, addr string) (net.Conn, error) {
	c, err := dialTCP(ctx, net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { c.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: addr}, Host: addr, Header: http.Header{}}
	if user := proxy.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err = request.Write(c); err == nil {
		// The far end says nothing until it is asked, so the reader holds nothing of the tunnel's.
		var response *http.Response
		if response, err = http.ReadResponse(bufio.NewReader(c), request); err == nil && response.StatusCode != http.StatusOK { //nolint:bodyclose // Its body is the tunnel.
			err = errors.New(response.Status)
		}
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("proxy %s: %w", proxy.Host, err)
	}
	return c, nil
}

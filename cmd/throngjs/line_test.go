package throngjs

import (
	"net"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throngnet/throng/rendezvous"
)

// line is the way between a server and its browsers, which a test can measure and stall.
type line struct {
	net.Listener
	// sent takes each of the server's writes for a packet of its own, with IPv4 and TCP headers.
	sent    atomic.Int64
	stalled sync.RWMutex
}

// listenOnLine is listen for a server that is embedded in another's HTTP server.
func listenOnLine(tb testing.TB) (*rendezvous.Server, *line) {
	web := httptest.NewUnstartedServer(nil)
	l := &line{Listener: web.Listener}
	server := listen(tb, rendezvous.WebConfig{Advertise: "ws://" + l.Addr().String()})
	web.Listener, web.Config.Handler = l, server.WebHandler()
	web.Start()
	tb.Cleanup(web.Close)
	return server, l
}

// stall lets nothing pass for a while, on old connections or new ones.
func (l *line) stall(d time.Duration) {
	l.stalled.Lock()
	defer l.stalled.Unlock()
	time.Sleep(d)
}

func (l *line) awaitFlow() {
	l.stalled.RLock()
	defer l.stalled.RUnlock()
}

func (l *line) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return lineConn{c, l}, err
}

type lineConn struct {
	net.Conn
	line *line
}

func (c lineConn) Read(b []byte) (int, error) {
	defer c.line.awaitFlow()
	return c.Conn.Read(b)
}

func (c lineConn) Write(b []byte) (int, error) {
	const headers = 52
	c.line.awaitFlow()
	c.line.sent.Add(int64(len(b) + headers))
	return c.Conn.Write(b)
}

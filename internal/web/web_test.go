//go:build !js

package web

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/stream"
	"github.com/throngnet/throng/internal/udp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo answers each datagram with the address that it came from.
type echo struct{}

func (echo) Sent(time.Duration) {}

func (echo) Step(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	for _, d := range in {
		out.Send(d.Endpoint, []byte(d.Addr.Addr().String()))
	}
	return host.Never
}

// serve returns the HOST:PORT of a listener whose node is an echo.
func serve(t *testing.T, limit *Limit) string {
	h, err := udp.Listen("127.0.0.1:0", udp.Options{})
	if err != nil {
		t.Fatal(err)
	}
	mux := stream.NewMux(h)
	h.Start(mux.Wrap(echo{}))
	l, err := Listen("127.0.0.1:0", "", "", &Handler{Mux: mux, Limit: limit}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		l.Close()
		h.Close()
		mux.Close()
	})
	return "127.0.0.1:" + strconv.Itoa(int(l.Port()))
}

func ask(ctx context.Context, c stream.Conn, size int) (string, error) {
	if err := c.Write(ctx, make([]byte, size)); err != nil {
		return "", err
	}
	answer, err := c.Read(ctx)
	return string(answer), err
}

func TestAMessageIsADatagramOfAtMostTheUsualSize(t *testing.T) {
	c, err := Dial(t.Context(), "ws://"+serve(t, &Limit{Total: 1, PerAddress: 1}))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for range 200 { // more than may wait for one step
		if got, err := ask(t.Context(), c, host.MaxDatagram); got != "127.0.0.1" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if _, err := ask(t.Context(), c, host.MaxDatagram+1); err == nil {
		t.Error("a larger one passed")
	}
}

func TestConnectionsThatSayNothingCountTowardsTheLimit(t *testing.T) {
	addr := serve(t, &Limit{Total: 10, PerAddress: 1, Loopback: true})
	silent, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	if c, err := Dial(t.Context(), "ws://"+addr); err == nil {
		c.Close()
		t.Error("a second connection passed")
	}
}

func TestAPlainWebSocketIsTunnelledThroughAProxy(t *testing.T) {
	addr := serve(t, &Limit{Total: 1, PerAddress: 1})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "game.example:80" || r.Header.Get("Proxy-Authorization") != "Basic YTpi" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", addr)
		near, _, hijackErr := http.NewResponseController(w).Hijack()
		if err != nil || hijackErr != nil {
			t.Error(err, hijackErr)
			return
		}
		defer far.Close()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	defer proxy.Close()
	through := func(user string) func(*http.Request) (*url.URL, error) {
		return func(*http.Request) (*url.URL, error) {
			return url.Parse(strings.Replace(proxy.URL, "//", "//"+user+"@", 1))
		}
	}
	if _, err := dial(t.Context(), "ws://game.example/", through("a:wrong")); err == nil || !strings.Contains(err.Error(), "407") {
		t.Errorf("got %v", err)
	}
	c, err := dial(t.Context(), "ws://game.example/", through("a:b"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := ask(t.Context(), c, 1); err != nil {
		t.Error(err)
	}
}

func request(t *testing.T, headers string) *http.Request {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET / HTTP/1.1\r\nHost: game.example:7778\r\n" + headers + "\r\n\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestALostSYNIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outage = 1100 * time.Millisecond
		began := time.Now()
		c, err := hedge(t.Context(), func(ctx context.Context) (net.Conn, error) {
			if time.Since(began) < outage {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			c, _ := net.Pipe()
			return c, nil
		})
		if took := time.Since(began); c == nil || took > outage+hedgeEvery {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestAGamesOwnServerQueuesLittleInTheKernel(t *testing.T) {
	taken := make(chan int)
	game := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := 0
		if c, _, err := (smallBuffer{w}).Hijack(); err == nil {
			defer c.Close()
			_ = c.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
			n, _ = c.Write(make([]byte, 8<<20))
		}
		taken <- n
	}))
	defer game.Close()
	deaf, err := net.Dial("tcp", game.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer deaf.Close()
	_, _ = io.WriteString(deaf, "GET / HTTP/1.0\r\n\r\n")
	if n := <-taken; runtime.GOOS == "linux" && n > 512<<10 { // The reader's kernel takes some too.
		t.Errorf("%d bytes were queued", n)
	}
}

func TestOrigins(t *testing.T) {
	h := Handler{Origins: []string{"https://Play.example/", "*.cdn.example"}}
	for origin, want := range map[string]bool{
		"": true, "http://game.example:8080": true, "https://play.example": true, "http://a.cdn.example": true,
		"http://play.example": false, "https://game.example.evil.example": false, "null": false, "https://cdn.example": false,
	} {
		if h.allows(request(t, "Origin: "+origin)) != want {
			t.Errorf("%q is allowed: %v", origin, !want)
		}
	}
	if h.Origins = []string{"*"}; !h.allows(request(t, "Origin: null")) || !h.allows(request(t, "Origin: https://a.example:1")) {
		t.Error("* does not allow all")
	}
}

func TestOnlyNamedProxiesAreBelieved(t *testing.T) {
	h := Handler{Proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	for _, c := range []struct{ remote, forwarded, want string }{
		{"192.0.2.1:5", "203.0.113.9", "192.0.2.1"},
		{"10.0.0.1:5", "203.0.113.9", "203.0.113.9"},
		{"10.0.0.1:5", "198.51.100.7, 203.0.113.9, 10.0.0.2", "203.0.113.9"},
		{"[::ffff:10.0.0.1]:5", "[2001:db8::1]:9", "2001:db8::1"},
		{"10.0.0.1:5", "unknown", "10.0.0.1"},
	} {
		r := request(t, "X-Forwarded-For: "+c.forwarded)
		if r.RemoteAddr = c.remote; h.clientOf(r).Addr().String() != c.want {
			t.Errorf("%+v: got %v", c, h.clientOf(r))
		}
	}
}

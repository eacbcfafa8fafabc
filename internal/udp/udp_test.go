package udp

import (
	"bytes"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throngnet/throng/internal/host"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 20 * time.Second

type stepFunc func(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration

func (f stepFunc) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	return f(now, in, out)
}
func (stepFunc) Sent(time.Duration) {}

// echo answers an oversized datagram with the word "big".
var echo = stepFunc(func(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	for _, d := range in {
		if len(d.Data) > host.MaxDatagram {
			d.Data = []byte("big")
		}
		out.Send(d.Endpoint, d.Data)
	}
	return host.Never
})

// drivers runs a test on each way of driving a socket.
func drivers(t *testing.T, test func(t *testing.T, open func(addr string) *Host)) {
	for _, name := range []string{"native", "portable", "pool"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(addr string) *Host {
				opts := ForServer
				opts.portable = name == "portable"
				open := func(addr string) (*Host, error) { return Listen(addr, opts) }
				if name == "pool" {
					pool := NewPool(PoolOptions{Rate: 500})
					t.Cleanup(pool.Close)
					open = pool.Listen
				}
				h, err := open(addr)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { h.Close() })
				return h
			})
		})
	}
}

// client is a socket that takes answers from one address alone. It is not one of package
// net, so that these tests run under Wine too.
type client struct {
	conn
	server netip.AddrPort
}

func dial(t *testing.T, ip string, port uint16) *client {
	server, local := netip.AddrPortFrom(netip.MustParseAddr(ip), port), "127.0.0.1:0"
	if server.Addr().Is6() {
		local = "[::1]:0"
	}
	conn, err := openConn(local, 1<<20)
	if err != nil && server.Addr().Is6() {
		t.Skipf("this machine has no IPv6: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	limit := time.AfterFunc(patience, func() { conn.Close() })
	t.Cleanup(func() {
		limit.Stop()
		conn.Close()
	})
	return &client{conn, server}
}

func (c *client) Write(b []byte) (int, error) { return c.WriteToUDPAddrPort(b, c.server) }

func (c *client) Read(b []byte) (int, error) {
	n, from, err := c.ReadFromUDPAddrPort(b)
	if err == nil && from != c.server {
		err = fmt.Errorf("the answer came from %v", from)
	}
	return n, err
}

func exchange(t *testing.T, conn *client, send, want []byte) {
	t.Helper()
	if _, err := conn.Write(send); err != nil {
		t.Fatal(err)
	}
	expect(t, conn, want)
}

func expect(t *testing.T, conn *client, want []byte) {
	t.Helper()
	buf := make([]byte, 2000)
	n, err := conn.Read(buf)
	if err != nil || !bytes.Equal(buf[:n], want) {
		t.Fatalf("got %q, %v; want %q", buf[:n], err, want)
	}
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

func TestEchoOnBothFamilies(t *testing.T) {
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h := open("")
		h.Start(echo)
		for _, ip := range []string{"127.0.0.1", "::1"} {
			conn := dial(t, ip, h.LocalAddr().Port())
			full := bytes.Repeat([]byte{7}, host.MaxDatagram)
			exchange(t, conn, nil, nil)
			exchange(t, conn, full, full)
			exchange(t, conn, make([]byte, 5000), []byte("big"))
			for i := range 150 { // more than one batch
				if _, err := conn.Write([]byte{byte(i)}); err != nil {
					t.Fatal(err)
				}
			}
			for i := range 150 {
				expect(t, conn, []byte{byte(i)})
			}
		}
	})
}

func TestArrivalsAreUnmappedAndDated(t *testing.T) {
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h, got := open(""), make(chan host.Datagram, 1)
		h.Start(stepFunc(func(_ time.Duration, in []host.Datagram, _ *host.Outbox) time.Duration {
			for _, d := range in {
				got <- d
			}
			return host.Never
		}))
		conn, before := dial(t, "127.0.0.1", h.LocalAddr().Port()), h.Now()
		if _, err := conn.Write([]byte("x")); err != nil {
			t.Fatal(err)
		}
		d := await(t, got)
		if d.Addr != conn.local() || d.At < before-patience/20 || d.At > h.Now() {
			t.Errorf("from %v at %v; sent from %v at %v", d.Addr, d.At, conn.local(), before)
		}
	})
}

func TestDeadlineWakeAndGoodbye(t *testing.T) {
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h, steps := open("127.0.0.1:0"), make(chan time.Duration, 8)
		conn := dial(t, "127.0.0.1", h.LocalAddr().Port())
		var leaving atomic.Bool
		first := true
		h.Start(stepFunc(func(now time.Duration, _ []host.Datagram, out *host.Outbox) time.Duration {
			if leaving.Load() {
				out.Send(host.UDP(conn.local()), []byte("bye"))
			}
			if steps <- now; first {
				first = false
				return now + 5*time.Millisecond
			}
			return host.Never
		}))
		if start, next := await(t, steps), await(t, steps); next-start < 5*time.Millisecond {
			t.Errorf("stepped again after %v", next-start)
		}
		h.Wake()
		await(t, steps)
		leaving.Store(true)
		if err := h.Close(); err != nil {
			t.Fatal(err)
		}
		expect(t, conn, []byte("bye"))
		h.Wake()
		open(h.LocalAddr().String()) // the port is free again
	})
}

func TestRefusedDatagramDoesNotStopTheRest(t *testing.T) {
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h := open("127.0.0.1:0")
		h.Start(stepFunc(func(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
			for _, d := range in {
				out.Send(d.Endpoint, []byte("before"))
				out.Send(host.UDP(netip.AddrPortFrom(netip.IPv6Loopback(), d.Addr.Port())), nil) // the wrong family
				out.SendTTL(d.Endpoint, []byte("after"), 3)
			}
			return host.Never
		}))
		conn := dial(t, "127.0.0.1", h.LocalAddr().Port())
		exchange(t, conn, nil, []byte("before"))
		expect(t, conn, []byte("after"))
		h.Close()
		if s := h.SocketStats(); s.SendErrors != 1 || s.LastSendError == nil {
			t.Errorf("got %+v", s)
		}
	})
}

func TestResolve(t *testing.T) {
	h, err := Listen("127.0.0.1:0", ForPeer)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	if got, err := h.Resolve(t.Context(), "[::ffff:127.0.0.1]:9"); err != nil || got[0].String() != "127.0.0.1:9" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"127.0.0.1", "127.0.0.1:0", "127.0.0.1:65536", "[::1]:9"} {
		if got, err := h.Resolve(t.Context(), bad); err == nil {
			t.Errorf("%s resolved to %v", bad, got)
		}
	}
	if h.Buffer() <= 0 {
		t.Errorf("buffer of %d bytes", h.Buffer())
	}
}

func TestPoolCountsSkippedRounds(t *testing.T) {
	pool := NewPool(PoolOptions{Workers: 1, Rate: 1000})
	defer pool.Close()
	h, err := pool.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done, calls := make(chan bool), 0
	h.Start(stepFunc(func(time.Duration, []host.Datagram, *host.Outbox) time.Duration {
		if calls++; calls == 1 {
			time.Sleep(10 * time.Millisecond)
		} else if calls == 2 {
			close(done)
		}
		return 0
	}))
	await(t, done)
	if s := pool.TakeStats(); s.Skipped < 9 || s.Busy < 10*time.Millisecond {
		t.Errorf("after a stall of ten rounds: %+v", s)
	}
}

// Windows reports the ICMP error for a closed port as a failure of the next read.
func TestAClosedPortDoesNotDisturbTheSocket(t *testing.T) {
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h, gone := open("127.0.0.1:0"), dial(t, "127.0.0.1", 0)
		conn := dial(t, "127.0.0.1", h.LocalAddr().Port())
		gone.Close()
		h.Start(stepFunc(func(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
			for _, d := range in {
				for range 2 * maxReadErrors {
					out.Send(host.UDP(gone.local()), nil)
				}
				out.Send(d.Endpoint, d.Data)
			}
			return host.Never
		}))
		for i := range byte(5) {
			exchange(t, conn, []byte{i}, []byte{i})
		}
		if s := h.SocketStats(); s.Reopened != 0 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestABusyPortIsAnError(t *testing.T) {
	taken := dial(t, "127.0.0.1", 0).local().String()
	if _, err := Listen(taken, ForPeer); err == nil || !strings.Contains(err.Error(), taken+": bind") {
		t.Errorf("got %v", err)
	}
}

func TestEachLaneIsSentWholeAndInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	lengths := []int{40, 3, 35, 0, 33, 36}
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h := open("127.0.0.1:0")
		h.Start(stepFunc(func(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
			for _, d := range in {
				for lane, n := range lengths {
					for i := range n {
						out.Send(d.Endpoint, []byte{byte(lane), byte(i)})
						out.Datagrams[len(out.Datagrams)-1].Lane = uint8(lane)
					}
				}
			}
			return host.Never
		}))
		conn, got := dial(t, "127.0.0.1", h.LocalAddr().Port()), make([]int, len(lengths))
		if _, err := conn.Write(nil); err != nil {
			t.Fatal(err)
		}
		for buf := make([]byte, 2); !slices.Equal(got, lengths); got[buf[0]]++ {
			if _, err := conn.Read(buf); err != nil || int(buf[1]) != got[buf[0]] {
				t.Fatalf("after %v came %v, %v", got, buf, err)
			}
		}
	})
}

//go:build linux

package udp

import (
	"net/netip"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

func TestWildcardAnswersFromTheAddressReached(t *testing.T) {
	h, err := Listen(":0", ForServer)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	h.Start(echo)
	for _, ip := range []string{"127.0.0.2", "127.0.0.1", "127.0.0.3"} {
		exchange(t, dial(t, ip, h.LocalAddr().Port()), []byte(ip), []byte(ip))
	}
}

func TestTTLAppliesToOneDatagram(t *testing.T) {
	drivers(t, func(t *testing.T, open func(string) *Host) {
		h := open("")
		h.Start(stepFunc(func(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
			for _, d := range in {
				out.SendTTL(d.Endpoint, d.Data, 3)
				out.Send(d.Endpoint, d.Data)
			}
			return host.Never
		}))
		conn := dial(t, "127.0.0.1", h.LocalAddr().Port())
		reader := ipv4.NewPacketConn(conn.conn.(netConn).UDPConn)
		if err := reader.SetControlMessage(ipv4.FlagTTL, true); err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Write([]byte("x")); err != nil {
			t.Fatal(err)
		}
		for _, low := range []bool{true, false} {
			if _, cm, _, err := reader.ReadFrom(make([]byte, 8)); err != nil || (cm.TTL == 3) != low {
				t.Fatalf("low TTL %v: got %v, %v", low, cm, err)
			}
		}
	})
}

func TestTurnDoesNotAllocate(t *testing.T) {
	h, err := Listen(":0", ForServer)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	self := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), h.LocalAddr().Port())
	h.node = stepFunc(func(_ time.Duration, _ []host.Datagram, out *host.Outbox) time.Duration {
		out.SendTTL(host.UDP(self), []byte("round"), 9)
		return 0
	})
	b, got := newBuffers(8), 0
	allocs := testing.AllocsPerRun(200, func() {
		got += h.turn(b)
		h.Wake()
		h.sock.wait(0, true)
	})
	if allocs != 0 || got == 0 {
		t.Errorf("%v allocations a turn, %d datagrams", allocs, got)
	}
}

func TestKernelDropsAreCounted(t *testing.T) {
	h, err := Listen("127.0.0.1:0", Options{Buffer: 64 << 10})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	const sent = 500
	conn := dial(t, "127.0.0.1", h.LocalAddr().Port())
	for range sent {
		if _, err := conn.Write(make([]byte, 1000)); err != nil {
			t.Fatal(err)
		}
	}
	b, read := newBuffers(64), uint64(0)
	eventually(t, "every datagram is read or counted", func() bool {
		read += uint64(len(h.sock.read(b)))
		return read+h.SocketStats().KernelDrops == sent
	})
	h.Close()
	if drops := h.SocketStats().KernelDrops; drops == 0 || drops != sent-read {
		t.Errorf("%d read and %d dropped", read, drops)
	}
}

// BenchmarkDriver reports the CPU that a host takes to send itself a steady
// stream, with a core that does nothing else.
func BenchmarkDriver(b *testing.B) {
	for _, c := range []struct {
		name       string
		opts       Options
		rate, each int
	}{{"peer", ForPeer, 64, 4}, {"server", ForServer, 250, 240}} {
		b.Run(c.name, func(b *testing.B) {
			h, err := Listen(":0", c.opts)
			if err != nil {
				b.Fatal(err)
			}
			defer h.Close()
			self := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), h.LocalAddr().Port())
			next, payload := Now(), make([]byte, 34)
			h.Start(stepFunc(func(now time.Duration, _ []host.Datagram, out *host.Outbox) time.Duration {
				for ; next <= now; next += time.Second / time.Duration(c.rate) {
					for range c.each {
						out.Send(host.UDP(self), payload)
					}
				}
				return next
			}))
			before := cpuTime(b)
			for b.Loop() {
				time.Sleep(250 * time.Millisecond)
			}
			b.ReportMetric(100*float64(cpuTime(b)-before)/float64(b.Elapsed()), "%core")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

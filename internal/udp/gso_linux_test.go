package udp

import (
	"bytes"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

func TestGSOBatchesArriveAsSeparateDatagrams(t *testing.T) {
	for name, refuse := range map[string]bool{"taken": false, "refused": true} {
		t.Run(name, func(t *testing.T) {
			far, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				t.Fatal(err)
			}
			defer far.Close()
			h, err := Listen("127.0.0.1:0", Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer h.Close()
			s := h.sock.(*linuxSocket)
			if refuse { // the kernel does not segment without checksums
				if err := unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_NO_CHECK, 1); err != nil {
					t.Skip(err)
				}
			}
			sizes, b := []int{40, 1100, 1100, 300, 1100, 1200, 1200, 50, 50}, newBuffers(1)
			for range 3 { // until the outbox has grown to hold them side by side
				b.out.Reset()
				for i, size := range sizes {
					b.out.Send(host.UDP(far.LocalAddr().(*net.UDPAddr).AddrPort()), bytes.Repeat([]byte{byte(i)}, size))
				}
			}
			if n, total := s.gsoBatch(b.out.Datagrams[1:]); s.gso == gsoFails {
				t.Skip("this kernel has no UDP segmentation")
			} else if n != 3 || total != 2500 {
				t.Errorf("a batch of %d and %d bytes", n, total)
			}
			if failed, err := s.write(b, b.out.Datagrams); failed > 0 {
				t.Fatalf("%d failed, with %v", failed, err)
			}
			if n, _ := s.gsoBatch(b.out.Datagrams[1:]); (n == 1) != refuse {
				t.Errorf("the same destination now gets a batch of %d", n)
			}
			elsewhere := slices.Clone(b.out.Datagrams[1:])
			for i := range elsewhere {
				elsewhere[i].Addr = netip.MustParseAddrPort("127.0.0.2:9")
			}
			if n, _ := s.gsoBatch(elsewhere); n != 3 {
				t.Errorf("another destination now gets a batch of %d", n)
			}
			_ = far.SetReadDeadline(time.Now().Add(10 * time.Second))
			got := make([]byte, 1<<16)
			for i, want := range b.out.Datagrams {
				if n, err := far.Read(got); err != nil || !bytes.Equal(got[:n], want.Data) {
					t.Fatalf("datagram %d has %d bytes, with %v", i, n, err)
				}
			}
		})
	}
}

func TestASharedSocketCutsGSOBatchesItself(t *testing.T) {
	var ends [2]*linuxSocket
	b := newBuffers(8)
	for i := range ends {
		h, err := Listen("127.0.0.1:0", Options{GSO: true})
		if err != nil {
			t.Fatal(err)
		}
		defer h.Close()
		ends[i] = h.sock.(*linuxSocket)
		b.out.Reset()
		for j, size := range []int{70, 70, 70, 9, 0, 80} {
			b.out.Send(host.UDP(h.LocalAddr()), bytes.Repeat([]byte{byte(j)}, size))
		}
	}
	if failed, err := ends[0].write(b, b.out.Datagrams); failed > 0 {
		t.Fatal(err)
	}
	for want, end := b.out.Datagrams, time.Now().Add(10*time.Second); len(want) > 0; {
		for _, d := range ends[1].read(b) {
			if !bytes.Equal(d.Data, want[0].Data) {
				t.Fatalf("got %x, want %x", d.Data, want[0].Data)
			}
			want = want[1:]
		}
		if time.Now().After(end) {
			t.Fatalf("%d never came", len(want))
		}
	}
}

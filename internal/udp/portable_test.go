package udp

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throngnet/throng/internal/host"
)

func TestAClosedSocketIsOpenedAgain(t *testing.T) {
	for name, portTaken := range map[string]bool{"on its port": false, "on another port": true} {
		t.Run(name, func(t *testing.T) {
			h, err := Listen("127.0.0.1:0", Options{portable: true})
			if err != nil {
				t.Fatal(err)
			}
			defer h.Close()
			old, s := h.LocalAddr(), h.sock.(*portable)
			h.Start(echo)
			exchange(t, dial(t, "127.0.0.1", old.Port()), []byte("before"), []byte("before"))

			s.mu.Lock()
			doomed := s.conn
			s.reopen = func() (conn, error) {
				if portTaken {
					squatter, err := listenConn(old.String())
					if err != nil {
						return nil, err
					}
					defer squatter.Close()
				}
				return h.reopen()
			}
			s.mu.Unlock()
			doomed.Close()
			eventually(t, "it is open again", func() bool { return h.SocketStats().Reopened == 1 })
			now := h.Addrs()[0]
			if now != h.LocalAddr() || (now != old) != portTaken {
				t.Errorf("it moved from %v to %v", old, now)
			}
			exchange(t, dial(t, "127.0.0.1", now.Port()), []byte("after"), []byte("after"))
		})
	}
}

// deadConn is a socket that iOS has taken back. Unless asleep is nil, reads do not notice.
type deadConn struct {
	conn
	reads  *atomic.Int32
	asleep chan struct{}
	once   sync.Once
}

func (c *deadConn) ReadFromUDPAddrPort([]byte) (int, netip.AddrPort, error) {
	if c.reads.Add(1); c.asleep != nil {
		<-c.asleep
		return 0, netip.AddrPort{}, net.ErrClosed
	}
	return 0, netip.AddrPort{}, syscall.ENOTCONN
}

func (*deadConn) WriteToUDPAddrPort([]byte, netip.AddrPort) (int, error) { return 0, syscall.EPIPE }

func (c *deadConn) Close() error {
	if c.asleep != nil {
		c.once.Do(func() { close(c.asleep) })
	}
	return nil
}

func TestSocketsThatKeepDyingAreRetriedSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads, tries atomic.Int32
		s := newPortable(&deadConn{reads: &reads}, 1, func() (conn, error) {
			if tries.Add(1)%2 == 0 {
				return nil, errors.New("no network")
			}
			return &deadConn{reads: &reads}, nil
		})
		time.Sleep(time.Minute)
		if err := s.close(); err != nil || tries.Load() < 30 || tries.Load() > 40 || reads.Load() > 70 {
			t.Errorf("%d tries and %d reads in a minute, and then %v", tries.Load(), reads.Load(), err)
		}
	})
}

func TestABrokenPipeWakesTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads, opened atomic.Int32
		open := func() (conn, error) {
			opened.Add(1)
			return &deadConn{reads: &reads, asleep: make(chan struct{})}, nil
		}
		first, _ := open()
		s := newPortable(first, 1, open)
		defer s.close()
		failed, _ := s.write(nil, []host.Datagram{{}})
		time.Sleep(time.Minute)
		if failed != 1 || opened.Load() != 2 {
			t.Errorf("%d sends failed, and %d sockets were opened", failed, opened.Load())
		}
	})
}

package stream

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throngnet/throng/internal/host"
)

type clockHost struct {
	host.Host
	began time.Time
}

func (h clockHost) Now() time.Duration { return time.Since(h.began) }
func (clockHost) Wake()                {}

// sender sends one datagram of a session to an endpoint at each step, and counts what arrives.
type sender struct {
	to      host.Endpoint
	arrived int
}

func (*sender) Sent(time.Duration) {}

func (n *sender) Step(_ time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	n.arrived += len(in)
	out.Send(n.to, append([]byte{0x44}, make([]byte, 1000)...))
	return host.Never
}

// fakeConn is a far end that may send without end, and may take nothing.
type fakeConn struct {
	floods, stuck bool
	read          atomic.Int64
}

func (c *fakeConn) Read(ctx context.Context) ([]byte, error) {
	if !c.floods {
		<-ctx.Done()
	}
	c.read.Add(1)
	return []byte{1}, ctx.Err()
}

func (c *fakeConn) Write(ctx context.Context, _ []byte) error {
	if c.stuck {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (*fakeConn) Close() {}

// run starts a stream, and returns a function that steps its node.
func run(t *testing.T, c *fakeConn) (*Stream, *sender, func()) {
	h := clockHost{began: time.Now()}
	m := NewMux(h)
	t.Cleanup(func() { m.Close() })
	s := m.Open(netip.AddrPort{}, false)
	s.Start(func(context.Context) (Conn, error) { return c, nil })
	n := &sender{to: s.Endpoint}
	wrapped := m.Wrap(n)
	return s, n, func() {
		synctest.Wait()
		wrapped.Step(h.Now(), nil, new(host.Outbox))
		synctest.Wait()
	}
}

func TestOnlyAConnectionWithASessionThatItKeepsUpWithLasts(t *testing.T) {
	for name, c := range map[string]struct {
		stuck, session bool
		want           error
	}{"in use": {false, true, nil}, "no session": {false, false, ErrIdle}, "stuck": {true, true, ErrIdle}} {
		synctest.Test(t, func(t *testing.T) {
			s, _, step := run(t, &fakeConn{stuck: c.stuck})
			for second := range 20 {
				if time.Sleep(time.Second); c.session {
					step()
				}
				if blocked := s.mux.Blocked(s.Endpoint); second == 5 && blocked != c.stuck {
					t.Errorf("%s: blocked is %v", name, blocked)
				}
			}
			if !errors.Is(s.Err(), c.want) {
				t.Errorf("%s: got %v", name, s.Err())
			}
		})
	}
}

func TestNeitherDirectionQueuesWithoutBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &fakeConn{floods: true, stuck: true}
		s, n, step := run(t, c)
		if step(); n.arrived != maxArrivals || c.read.Load() != 2*maxArrivals {
			t.Errorf("%d arrived in a step, of %d read", n.arrived, c.read.Load())
		}
		for range maxQueued/1000 + 5 {
			step()
		}
		if !errors.Is(s.Err(), ErrOverflow) {
			t.Errorf("got %v", s.Err())
		}
	})
}

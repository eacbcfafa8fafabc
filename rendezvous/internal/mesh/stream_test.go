package mesh

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// tap follows the TLS connections that one node dials, and can make them go dead.
type tap struct {
	mu      sync.Mutex
	conns   []*tappedConn
	written bytes.Buffer
	others  atomic.Int32 // memberlist's connections
	frozen  atomic.Bool  // every connection, old and new, takes nothing
}

type tappedConn struct {
	net.Conn
	tap    *tap
	sort   sync.Once
	dead   atomic.Bool // what is written vanishes
	closed chan struct{}
	close  func()
}

func (p *tap) on(cfg *GossipConfig) {
	connect := cfg.connect
	cfg.connect = func(ctx context.Context, network, addr string) (net.Conn, error) {
		raw, err := connect(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		c := &tappedConn{Conn: raw, tap: p, closed: make(chan struct{})}
		c.close = sync.OnceFunc(func() { close(c.closed) })
		return c, nil
	}
}

func (c *tappedConn) Write(b []byte) (int, error) {
	p := c.tap
	p.mu.Lock()
	c.sort.Do(func() {
		if b[0] == tlsHandshake {
			p.conns = append(p.conns, c)
		} else {
			p.others.Add(1)
		}
	})
	p.written.Write(b)
	p.mu.Unlock()
	switch {
	case p.frozen.Load():
		<-c.closed
		return 0, net.ErrClosed
	case c.dead.Load():
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func (c *tappedConn) Close() error {
	c.close()
	return c.Conn.Close()
}

func (p *tap) streams() []*tappedConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conns
}

// wired is two talkers on the real transport, in virtual time. The tap is on the first.
type wired struct {
	pair
	tap     tap
	gossips [2]*Gossip
}

func runWired(t *testing.T, configure func(a, b *GossipConfig), test func(*testing.T, *wired)) {
	synctest.Test(t, func(t *testing.T) {
		net, w := &wires{ends: map[string]*wireEnd{}}, new(wired)
		a, b := net.config(1), net.config(2)
		if w.tap.on(&a); configure != nil {
			configure(&a, &b)
		}
		w.gossips = [2]*Gossip{open(t, a), open(t, b)}
		w.a, w.b = &talker{Mesh: NewMesh(1, w.gossips[0]), other: 2}, &talker{Mesh: NewMesh(2, w.gossips[1]), other: 1}
		w.a.padding, w.b.padding = 2*maxDatagramMessage, 2*maxDatagramMessage
		defer func() {
			w.gossips[0].Close()
			w.gossips[1].Close()
			time.Sleep(time.Minute) // Memberlist's probes run out.
		}()
		test(t, w)
	})
}

func (w *wired) run(t *testing.T, d time.Duration) {
	for range d / tick {
		time.Sleep(tick)
		w.pair.run(t, tick)
	}
}

func TestOneEncryptedStreamCarriesEveryBatch(t *testing.T) {
	runWired(t, nil, func(t *testing.T, w *wired) {
		w.run(t, 5*time.Second)
		w.expect(t, 1)
		w.tap.mu.Lock()
		defer w.tap.mu.Unlock()
		if n, others := len(w.tap.conns), w.tap.others.Load(); n != 1 || others > 1 || w.a.Stats().Resent > 0 {
			t.Errorf("%d streams and %d other connections; %+v", n, others, w.a.Stats())
		}
		if sent := w.tap.written.Bytes(); len(sent) < int(w.a.sent-1)*w.a.padding || bytes.Contains(sent, make([]byte, 32)) {
			t.Errorf("the %d bytes that were sent are too few, or show the padding", len(sent))
		}
	})
}

func TestAStreamIsReplacedAndNothingIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		fault  func(*tappedConn)
		within time.Duration
	}{
		"closed":                  {func(c *tappedConn) { c.Close() }, 5 * tick},
		"forgotten by a firewall": {func(c *tappedConn) { c.dead.Store(true) }, streamPatience + 5*tick},
	} {
		t.Run(name, func(t *testing.T) {
			runWired(t, nil, func(t *testing.T, w *wired) {
				w.run(t, time.Second)
				c.fault(w.tap.streams()[0])
				w.run(t, c.within)
				if w.expect(t, 1); len(w.tap.streams()) != 2 || w.a.sent-w.b.got > 1 {
					t.Errorf("%d streams; %d of %d batches have come", len(w.tap.streams()), w.b.got, w.a.sent)
				}
			})
		})
	}
}

func TestAStreamGetsFreshKeysBeforeItsOwnAreSpent(t *testing.T) {
	runWired(t, func(a, _ *GossipConfig) { a.records = 100 }, func(t *testing.T, w *wired) {
		w.run(t, 3*time.Second)
		if w.expect(t, 1); len(w.tap.streams()) < 3 || w.a.sent-w.b.got > 1 {
			t.Errorf("%d streams; %d of %d batches have come", len(w.tap.streams()), w.b.got, w.a.sent)
		}
	})
}

func TestANodeThatTakesNoStreamsStillLinks(t *testing.T) {
	runWired(t, func(_, b *GossipConfig) { b.noStreams = true }, func(t *testing.T, w *wired) {
		w.run(t, 2*time.Second)
		if w.expect(t, 1); len(w.tap.streams()) > 0 || w.a.Streams(2) {
			t.Error("it was offered a stream")
		}
	})
}

func TestCloseDoesNotWaitForAFrozenNode(t *testing.T) {
	for _, old := range []bool{false, true} {
		runWired(t, func(_, b *GossipConfig) { b.noStreams = old }, func(t *testing.T, w *wired) {
			w.run(t, time.Second)
			w.tap.frozen.Store(true)
			w.run(t, time.Second)
			began := time.Now()
			if err := w.gossips[0].Close(); err != nil || time.Since(began) > leaveTimeout {
				t.Errorf("a node of the first release %v: after %v: %v", old, time.Since(began), err)
			}
		})
	}
}

func TestAStreamNeedsTheClustersKeyAtBothEnds(t *testing.T) {
	config := func(seed byte) *tls.Config {
		c, err := newTLSConfig([32]byte{seed})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	trusting := func(c *tls.Config) *tls.Config { c.VerifyConnection = nil; return c }
	anonymous, borrowed := trusting(config(2)), trusting(config(2))
	anonymous.Certificates, borrowed.Certificates[0].Certificate = nil, config(1).Certificates[0].Certificate
	for name, c := range map[string]struct {
		client, server *tls.Config
		length         uint32
		delivered      int
	}{
		"one key":                       {config(1), config(1), 1, 1},
		"a stranger dials":              {trusting(config(2)), config(1), 1, 0},
		"a stranger answers":            {config(1), trusting(config(2)), 1, 0},
		"no certificate":                {anonymous, config(1), 1, 0},
		"a certificate without its key": {borrowed, config(1), 1, 0},
		"a message that is too long":    {config(1), config(1), maxMessage + 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			go func() {
				conn := tls.Client(bind(t.Context(), near, near, streamTimeout), c.client)
				_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, c.length), make([]byte, c.length)...))
				near.Close()
			}()
			delivered := 0
			err := readStream(bind(t.Context(), far, far, streamTimeout), c.server, func([]byte) bool { delivered++; return true })
			if far.Close(); delivered != c.delivered || delivered > 0 && err != io.EOF { //nolint:errorlint // It is not wrapped.
				t.Errorf("%s: %d messages were delivered, and then: %v", name, delivered, err)
			}
		})
	}
}

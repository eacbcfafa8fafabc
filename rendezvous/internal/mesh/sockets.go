package mesh

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// tlsHandshake is the first byte of a TLS connection. Memberlist's begin with 244.
const tlsHandshake = 22

// sockets is memberlist's transport, with two changes. Its TCP port also takes the
// streams between nodes, and every connection ends when ctx does, so that closing never
// waits for a node that has frozen.
type sockets struct {
	memberlist.Transport
	ctx      context.Context
	connect  func(ctx context.Context, network, addr string) (net.Conn, error)
	gossip   chan net.Conn
	shutDown chan struct{}
	once     sync.Once
}

// listen opens the TCP and UDP ports, and puts the port that it got in conf.
func listen(conf *memberlist.Config) (t *memberlist.NetTransport, err error) {
	// A port that the system picks for TCP may be in use for UDP.
	for range 10 {
		t, err = memberlist.NewNetTransport(&memberlist.NetTransportConfig{BindAddrs: []string{conf.BindAddr}, BindPort: conf.BindPort, Logger: conf.Logger})
		if err == nil || conf.BindPort != 0 || !strings.Contains(err.Error(), "UDP") {
			break
		}
	}
	if err == nil && conf.BindPort == 0 {
		conf.BindPort, conf.AdvertisePort = t.GetAutoBindPort(), t.GetAutoBindPort()
	}
	return t, err
}

// StreamCh implements [memberlist.Transport].
func (s *sockets) StreamCh() <-chan net.Conn { return s.gossip }

// DialTimeout implements [memberlist.Transport].
func (s *sockets) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	return s.dial(s.ctx, addr, timeout)
}

// dial returns a connection that ends with ctx. It has a deadline, because memberlist
// sets none for a user's message.
func (s *sockets) dial(ctx context.Context, addr string, timeout time.Duration) (net.Conn, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	raw, err := s.connect(limited, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return bind(ctx, raw, raw, timeout), nil
}

// Shutdown implements [memberlist.Transport].
func (s *sockets) Shutdown() (err error) {
	s.once.Do(func() { // Memberlist may call it when it fails to start.
		err = s.Transport.Shutdown()
		close(s.shutDown) // Until the listener has stopped, it needs accept to take what it has.
	})
	return err
}

// accept hands each connection that comes to memberlist or to stream, by its first byte.
func (s *sockets) accept(stream func(net.Conn)) {
	var sorting sync.WaitGroup
	defer sorting.Wait()
	for {
		select {
		case <-s.shutDown:
			return
		case raw := <-s.Transport.StreamCh():
			sorting.Go(func() { s.sort(raw, stream) })
		}
	}
}

func (s *sockets) sort(raw net.Conn, stream func(net.Conn)) {
	peeker := bufio.NewReaderSize(raw, 16)
	conn := bind(s.ctx, raw, peeker, streamTimeout)
	switch first, err := peeker.Peek(1); {
	case err != nil:
	case first[0] == tlsHandshake:
		stream(conn)
	default:
		select {
		case s.gossip <- conn:
			return
		case <-s.ctx.Done():
		}
	}
	conn.Close()
}

// boundConn is a connection that is closed when a context ends.
type boundConn struct {
	net.Conn
	reader io.Reader
	unbind func() bool
}

func bind(ctx context.Context, raw net.Conn, reader io.Reader, timeout time.Duration) net.Conn {
	_ = raw.SetDeadline(time.Now().Add(timeout)) // It fails only if reads and writes will too.
	return &boundConn{raw, reader, context.AfterFunc(ctx, func() { raw.Close() })}
}

func (c *boundConn) Read(b []byte) (int, error) { return c.reader.Read(b) }

func (c *boundConn) Close() error {
	c.unbind()
	if err := c.Conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

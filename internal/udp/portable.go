package udp

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// maxReadErrors is how many reads in a row may fail before the socket counts as dead.
	maxReadErrors = 3
	// The wait before opening a socket again doubles between these, until a datagram arrives.
	minReopenGap = 10 * time.Millisecond
	maxReopenGap = 2 * time.Second
)

// portable is a socket made of what every system has: a goroutine reads one datagram at
// a time into a queue. That goroutine also replaces a connection that the system has
// closed, as iOS does while an app is suspended.
type portable struct {
	reopen  func() (conn, error)
	limit   int
	arrived chan struct{}
	woken   chan struct{}
	stop    chan struct{}
	timer   *time.Timer
	reader  sync.WaitGroup

	mu     sync.Mutex
	room   sync.Cond // signalled when queue empties, or on close
	conn   conn
	closed bool
	queue  *inbox
	lent   *inbox // what read last returned
}

type inbox struct {
	datagrams []host.Datagram
	bytes     []byte
}

func newPortable(conn conn, batch int, reopen func() (conn, error)) *portable {
	s := &portable{
		conn: conn, reopen: reopen, limit: batch, queue: new(inbox), lent: new(inbox),
		arrived: make(chan struct{}, 1), woken: make(chan struct{}, 1), stop: make(chan struct{}), timer: time.NewTimer(host.Never),
	}
	s.room.L = &s.mu
	s.reader.Go(func() { s.run(conn) })
	return s
}

func (s *portable) run(conn conn) {
	gap := minReopenGap
	for {
		if s.receive(conn) {
			gap = minReopenGap
		}
		_ = conn.Close() // It is dead or closed already, and its port is wanted.
		for conn = nil; conn == nil; gap = min(2*gap, maxReopenGap) {
			if !pause(gap, s.stop) {
				return
			}
			conn, _ = s.reopen() // Meanwhile sends fail, which is counted.
		}
		s.mu.Lock()
		if s.conn = conn; s.closed {
			_ = conn.Close()
		}
		s.mu.Unlock()
		s.wake()
	}
}

// receive reads until the connection is dead, and reports whether anything ever arrived.
func (s *portable) receive(conn conn) (worked bool) {
	buf := make([]byte, 1<<16) // Windows fails a read that does not fit
	for failures := 0; failures < maxReadErrors; {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if err != nil {
			failures++
			continue
		}
		failures, worked = 0, true
		s.enqueue(unmap(from), buf[:min(n, host.MaxDatagram+1)])
	}
	return worked
}

func (s *portable) enqueue(from netip.AddrPort, data []byte) {
	at := Now()
	s.mu.Lock()
	for len(s.queue.datagrams) >= s.limit && !s.closed {
		s.room.Wait()
	}
	q := s.queue
	q.bytes = append(q.bytes, data...)
	end := len(q.bytes)
	q.datagrams = append(q.datagrams, host.Datagram{Endpoint: host.UDP(from), Data: q.bytes[end-len(data) : end : end], At: at})
	s.mu.Unlock()
	signal(s.arrived)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *portable) read(*buffers) []host.Datagram {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue, s.lent = s.lent, s.queue
	s.queue.datagrams, s.queue.bytes = s.queue.datagrams[:0], s.queue.bytes[:0]
	s.room.Signal()
	return s.lent.datagrams
}

func (s *portable) write(_ *buffers, out []host.Datagram) (failed int, last error) {
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	failed, last = sendAll(conn, out)
	if errors.Is(last, syscall.EPIPE) || errors.Is(last, syscall.ENOTCONN) {
		_ = conn.Close() // The system has closed it without waking the reader, and this does.
	}
	return failed, last
}

func sendAll(conn conn, out []host.Datagram) (failed int, last error) {
	for _, d := range out {
		if err := send(conn, d); err != nil {
			failed, last = failed+1, err
		}
	}
	return failed, last
}

func send(conn conn, d host.Datagram) error {
	if d.TTL != 0 {
		// Sent with the usual TTL, the packet would do the harm it is meant to avoid.
		restore, err := setTTL(conn, int(d.TTL))
		if err != nil {
			return err
		}
		defer restore()
	}
	_, err := conn.WriteToUDPAddrPort(d.Data, d.Addr)
	return err
}

func (s *portable) wait(deadline time.Duration, arrivals bool) {
	arrived := s.arrived
	if !arrivals {
		arrived = nil
	}
	s.timer.Reset(deadline - Now())
	select {
	case <-arrived:
	case <-s.woken:
	case <-s.timer.C:
	}
}

// drops is zero: only Linux counts them for each socket.
func (s *portable) drops() uint64 { return 0 }

func (s *portable) wake() { signal(s.woken) }

func (s *portable) close() error {
	s.mu.Lock()
	s.closed = true
	s.room.Signal()
	conn := s.conn
	s.mu.Unlock()
	close(s.stop)
	err := conn.Close()
	s.reader.Wait()
	s.timer.Stop()
	if errors.Is(err, net.ErrClosed) { // It was waiting to be replaced.
		return nil
	}
	return err
}

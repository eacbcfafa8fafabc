package udp

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// addrsEvery is how often addresses are listed where no one reports changes.
const addrsEvery = 2 * time.Second

// portable is a socket made of what package net has everywhere: a goroutine
// reads one datagram at a time into a queue.
type portable struct {
	conn     *net.UDPConn
	limit    int
	arrived  chan struct{}
	woken    chan struct{}
	timer    *time.Timer
	listedAt time.Duration
	reader   sync.WaitGroup

	mu     sync.Mutex
	room   sync.Cond // signalled when queue empties, or on close
	closed bool
	queue  *inbox
	lent   *inbox // what read last returned
}

type inbox struct {
	datagrams []host.Datagram
	bytes     []byte
}

func newPortable(conn *net.UDPConn, opts Options) *portable {
	s := &portable{
		conn: conn, limit: opts.Batch, queue: new(inbox), lent: new(inbox), listedAt: Now(),
		arrived: make(chan struct{}, 1), woken: make(chan struct{}, 1), timer: time.NewTimer(addrsEvery),
	}
	s.room.L = &s.mu
	s.reader.Go(s.receive)
	return s
}

func (s *portable) receive() {
	buf := make([]byte, 1<<16) // Windows fails a read that does not fit
	for {
		n, from, err := s.conn.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(time.Millisecond) // an error that persists must not spin
			continue
		}
		at, n := Now(), min(n, host.MaxDatagram+1)
		s.mu.Lock()
		for len(s.queue.datagrams) >= s.limit && !s.closed {
			s.room.Wait()
		}
		q := s.queue
		q.bytes = append(q.bytes, buf[:n]...)
		end := len(q.bytes)
		q.datagrams = append(q.datagrams, host.Datagram{Endpoint: host.UDP(unmap(from)), Data: q.bytes[end-n : end : end], At: at})
		s.mu.Unlock()
		signal(s.arrived)
	}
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
	for _, d := range out {
		if err := s.send(d); err != nil {
			failed, last = failed+1, err
		}
	}
	return failed, last
}

func (s *portable) send(d host.Datagram) error {
	if d.TTL != 0 {
		// Sent with the usual TTL, the packet would do the harm it is meant to avoid.
		restore, err := setTTL(s.conn, int(d.TTL))
		if err != nil {
			return err
		}
		defer restore()
	}
	_, err := s.conn.WriteToUDPAddrPort(d.Data, d.Addr)
	return err
}

func (s *portable) wait(deadline time.Duration, arrivals bool) bool {
	arrived := s.arrived
	if !arrivals {
		arrived = nil
	}
	s.timer.Reset(min(deadline, s.listedAt+addrsEvery) - Now())
	select {
	case <-arrived:
	case <-s.woken:
	case <-s.timer.C:
	}
	now := Now()
	if now < s.listedAt+addrsEvery {
		return false
	}
	s.listedAt = now
	return true
}

func (s *portable) wake() { signal(s.woken) }

func (s *portable) close() error {
	s.mu.Lock()
	s.closed = true
	s.room.Signal()
	s.mu.Unlock()
	err := s.conn.Close()
	s.reader.Wait()
	s.timer.Stop()
	return err
}

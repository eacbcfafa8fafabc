// Package stream carries a node's datagrams over ordered connections, such as
// WebSockets, beside those of its host. Each message of a connection is one datagram.
//
// A [Mux] drops nothing. When a connection falls behind, it says so, and the node
// holds back what it would send: so states are replaced by newer ones, not queued.
package stream

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// blockedAfter is how long a datagram may wait for its connection before that counts as behind.
	blockedAfter = 100 * time.Millisecond
	// maxQueued is more than a node sends in that time. It ends the connection.
	maxQueued = 512 << 10
	// maxArrivals is how many datagrams of one connection may wait for a step.
	maxArrivals = 64
)

// ErrOverflow ends a connection that has fallen too far behind.
var ErrOverflow = errors.New("the connection is not taking what is sent")

// Mux is the streams of one node. Its methods are safe from any goroutine.
type Mux struct {
	host  host.Host
	used  atomic.Bool // Until it is, steps pass straight through.
	pumps sync.WaitGroup

	mu       sync.Mutex
	streams  map[host.StreamID]*Stream
	last     host.StreamID
	arrivals []host.Datagram
	closed   bool
}

// Stream is one connection, as the mux sees it.
type Stream struct {
	host.Endpoint
	mux *Mux
	// These hold a token when there is something to send, and when a step has taken
	// the arrivals.
	ready, room chan struct{}
	ended       context.Context
	end         context.CancelCauseFunc

	// The mux's lock guards the rest.
	queue        [][]byte
	queued       int
	waitingSince time.Duration
	arrivals     int
	announceEnd  bool
}

// NewMux returns a mux with no streams.
func NewMux(h host.Host) *Mux { return &Mux{host: h, streams: map[host.StreamID]*Stream{}} }

// Open adds a stream to a remote address. With announceEnd, the node gets a datagram
// without data when it ends. On a mux that is closed it has ended already.
func (m *Mux) Open(addr netip.AddrPort, announceEnd bool) *Stream {
	m.used.Store(true)
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.last++; m.last == 0 || m.streams[m.last] != nil; {
		m.last++
	}
	s := &Stream{
		Endpoint: host.Endpoint{Addr: addr, Stream: m.last}, mux: m, announceEnd: announceEnd,
		ready: make(chan struct{}, 1), room: make(chan struct{}, 1),
	}
	if s.ended, s.end = context.WithCancelCause(context.Background()); m.closed {
		s.end(nil)
	} else {
		m.streams[m.last] = s
	}
	return s
}

// Blocked reports whether an endpoint is a stream that is behind.
func (m *Mux) Blocked(e host.Endpoint) bool {
	if !e.Reliable() {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.streams[e.Stream]
	return s != nil && len(s.queue) > 0 && m.host.Now()-s.waitingSince > blockedAfter
}

// Drop ends an endpoint's stream, if it has one, without a word to the node.
func (m *Mux) Drop(e host.Endpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.streams[e.Stream]; s != nil {
		s.announceEnd = false
		s.endLocked(nil)
	}
}

// Len is the number of open streams.
func (m *Mux) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.streams)
}

// Close ends every stream, and waits for their connections, which first get a moment
// to send what is queued. Call it after the host's last step.
func (m *Mux) Close() error {
	m.mu.Lock()
	m.closed = true
	for _, s := range m.streams {
		s.announceEnd = false
		s.endLocked(nil)
	}
	m.mu.Unlock()
	m.pumps.Wait()
	return nil
}

func signal(token chan struct{}) {
	select {
	case token <- struct{}{}:
	default:
	}
}

// Deliver gives the node a datagram, which it keeps. It reports whether there is room for another.
func (s *Stream) Deliver(data []byte) (more bool) {
	m := s.mux
	defer m.host.Wake()
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.ended.Err() == nil {
		m.arrivals = append(m.arrivals, host.Datagram{Endpoint: s.Endpoint, Data: data, At: m.host.Now()})
		s.arrivals++
	}
	if s.arrivals < maxArrivals {
		return true
	}
	select { // A token from an earlier step says nothing of these.
	case <-s.room:
	default:
	}
	return false
}

// Next takes the next datagram to send, or returns nil.
func (s *Stream) Next() []byte {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	if len(s.queue) == 0 {
		return nil
	}
	data := s.queue[0]
	s.queue, s.queued = slices.Delete(s.queue, 0, 1), s.queued-len(data)
	return data
}

// End closes the stream. A nil cause is an orderly end.
func (s *Stream) End(cause error) {
	defer s.mux.host.Wake()
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	s.endLocked(cause)
}

// Err is why the stream has ended, or nil.
func (s *Stream) Err() error { return context.Cause(s.ended) }

func (s *Stream) endLocked(cause error) {
	if m := s.mux; s.ended.Err() == nil {
		s.end(cause)
		if delete(m.streams, s.Stream); s.announceEnd {
			m.arrivals = append(m.arrivals, host.Datagram{Endpoint: s.Endpoint, At: m.host.Now()})
		}
	}
}

// Wrap returns the node to give to the host.
func (m *Mux) Wrap(n host.Node) host.Node { return &node{Node: n, mux: m} }

type node struct {
	host.Node
	mux *Mux
	in  []host.Datagram
}

func (n *node) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	if n.mux.used.Load() {
		n.in = n.mux.takeArrivals(append(n.in, in...))
		in = n.in
	}
	next := n.Node.Step(now, in, out)
	if !n.mux.used.Load() {
		return next
	}
	clear(n.in)
	n.in = n.in[:0]
	if n.mux.divert(now, out) && len(out.Datagrams) == 0 {
		n.Sent(now) // The host has nothing to send, and so will not say this.
	}
	return next
}

func (m *Mux) takeArrivals(in []host.Datagram) []host.Datagram {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.arrivals {
		if s := m.streams[d.Stream]; s != nil && s.arrivals > 0 {
			s.arrivals = 0
			signal(s.room)
		}
	}
	in = append(in, m.arrivals...)
	clear(m.arrivals)
	m.arrivals = m.arrivals[:0]
	return in
}

// divert moves the datagrams for streams out of an outbox, and reports whether there were any.
func (m *Mux) divert(now time.Duration, out *host.Outbox) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(out.Datagrams)
	out.Datagrams = slices.DeleteFunc(out.Datagrams, func(d host.Datagram) bool {
		switch s := m.streams[d.Stream]; {
		case s == nil:
		case s.queued > maxQueued:
			s.endLocked(ErrOverflow)
		default:
			if len(s.queue) == 0 {
				s.waitingSince = now
			}
			s.queue, s.queued = append(s.queue, slices.Clone(d.Data)), s.queued+len(d.Data)
			signal(s.ready)
		}
		return d.Reliable()
	})
	return len(out.Datagrams) < before
}

package stream

import (
	"context"
	"errors"
	"time"

	"github.com/throngnet/throng/internal/secure"
)

const (
	// idleLimit ends a connection on which the node has no session, or that takes
	// nothing. A session sends every few seconds, and times out by itself.
	idleLimit = 15 * time.Second
	// lastWords is how long a stream that has ended has to send what is queued.
	lastWords = 250 * time.Millisecond
)

// ErrIdle ends a connection that is not being used.
var ErrIdle = errors.New("the connection is idle")

// Conn is a connection of whole messages. One goroutine reads while another writes,
// and both give up when their context ends.
type Conn interface {
	Read(context.Context) ([]byte, error)
	Write(context.Context, []byte) error
	Close()
}

// Start pumps a stream through the connection that open gives, on goroutines of its
// own. The channel that it returns is closed once they have finished.
func (s *Stream) Start(open func(context.Context) (Conn, error)) <-chan struct{} {
	done := make(chan struct{})
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	if s.mux.closed {
		close(done)
		return done
	}
	s.mux.pumps.Go(func() {
		defer close(done)
		idle := time.AfterFunc(idleLimit, func() { s.End(ErrIdle) })
		defer idle.Stop()
		conn, err := open(s.ended)
		if err != nil {
			s.End(err)
			return
		}
		ctx, cancel := context.WithCancel(context.Background())
		defer context.AfterFunc(s.ended, func() { time.AfterFunc(lastWords, cancel) })()
		reading := make(chan struct{})
		go func() {
			defer close(reading)
			s.End(s.read(ctx, conn))
		}()
		s.End(s.write(ctx, conn, idle))
		conn.Close()
		cancel()
		<-reading
	})
	return done
}

func (s *Stream) read(ctx context.Context, conn Conn) error {
	for s.Err() == nil {
		data, err := conn.Read(ctx)
		if err == nil && len(data) == 0 {
			err = errors.New("an empty message")
		}
		if err != nil {
			return err
		}
		if s.Deliver(data) {
			continue
		}
		select { // A sender that outruns the node waits, and slows nobody else.
		case <-s.room:
		case <-s.ended.Done():
		}
	}
	return nil
}

func (s *Stream) write(ctx context.Context, conn Conn, idle *time.Timer) error {
	for ended := false; !ended; {
		select {
		case <-s.ready:
		case <-s.ended.Done():
			ended = true
		}
		for data := s.Next(); data != nil; data = s.Next() {
			if err := conn.Write(ctx, data); err != nil {
				return err
			}
			if _, inSession := secure.ConnIDOf(data); inSession {
				idle.Reset(idleLimit)
			}
		}
	}
	return nil
}

// Harness stands in for real connections, in a simulated network.
type Harness interface {
	// Listening gives it a server's mux, and the URL that the server advertises.
	Listening(url string, m *Mux)
	// Dial has it connect a peer's new stream to a URL.
	Dial(url string, s *Stream)
}

type harnessKey struct{}

// With returns a context that carries a harness to peer.Join or rendezvous.Listen.
func With(ctx context.Context, h Harness) context.Context {
	return context.WithValue(ctx, harnessKey{}, h)
}

// From returns the harness in ctx, or nil.
func From(ctx context.Context) Harness {
	h, _ := ctx.Value(harnessKey{}).(Harness)
	return h
}

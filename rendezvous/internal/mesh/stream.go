package mesh

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"
)

const (
	maxMessage = headerSize + numberSize + MaxBatch
	// streamQueue is more messages than a link makes before it starts afresh.
	streamQueue = 4096
	redialGap   = 250 * time.Millisecond

	// A stream is replaced after this many TLS records, for fresh keys. RFC 8446, 5.5,
	// allows AES-GCM three times as many, and crypto/tls does not rekey by itself.
	maxRecords = 1 << 23
	recordSize = 16 << 10
)

// streamSender keeps a TLS connection to one node, and writes messages to it, each after
// its length. What it is given while it has no connection is dropped.
type streamSender struct {
	dial      func(context.Context) (net.Conn, error)
	tls       *tls.Config
	log       *slog.Logger
	connected func()
	records   int // how many one connection may carry

	mu     sync.Mutex
	queue  chan []byte // nil while there is no connection
	hangUp context.CancelCauseFunc
}

func (s *streamSender) send(message []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue == nil {
		return
	}
	select {
	case s.queue <- message:
	default:
		s.hangUp(errors.New("too many messages are waiting"))
	}
}

// reopen gives up the present connection, if there is one.
func (s *streamSender) reopen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue != nil {
		s.hangUp(errors.New("the node has stopped acknowledging"))
	}
}

func (s *streamSender) use(queue chan []byte, hangUp context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue, s.hangUp = queue, hangUp
}

// run opens one connection after another until ctx ends.
func (s *streamSender) run(ctx context.Context) {
	// A node that has crashed is reported lost before this, so a warning means that
	// memberlist reaches the node, and TCP does not.
	const warnAfter = 15 * time.Second
	for warnAt := time.Now().Add(warnAfter); ctx.Err() == nil; {
		next := time.After(redialGap)
		opened, err := s.stream(ctx)
		level := slog.LevelDebug
		if opened {
			warnAt = time.Now().Add(warnAfter)
		} else if time.Now().After(warnAt) {
			level, warnAt = slog.LevelWarn, time.Now().Add(time.Minute)
		}
		s.log.Log(ctx, level, "no stream to a node", "error", err)
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
}

// stream serves one connection, and says why it ended.
func (s *streamSender) stream(ctx context.Context) (opened bool, err error) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil) // This closes the connection. TLS's own goodbye could wait for a frozen node.
	raw, err := s.dial(ctx)
	if err != nil {
		return false, err
	}
	conn := tls.Client(raw, s.tls)
	if err := handshake(conn); err != nil {
		return false, err
	}
	watcher.Go(func() { // Nothing comes this way but the news that the connection has ended.
		_, err := conn.Read(make([]byte, 1))
		hangUp(err)
	})
	queue := make(chan []byte, streamQueue)
	s.use(queue, hangUp)
	defer s.use(nil, nil)
	s.connected()
	hangUp(s.write(ctx, conn, queue))
	return true, context.Cause(ctx)
}

func (s *streamSender) write(ctx context.Context, conn net.Conn, queue <-chan []byte) error {
	w := bufio.NewWriterSize(conn, recordSize)
	for records := 0; records < s.records; {
		select {
		case <-ctx.Done():
			return nil
		case message := <-queue:
			// The writer keeps its first error, and returns it from every later call.
			_, _ = w.Write(binary.BigEndian.AppendUint32(w.AvailableBuffer(), uint32(len(message))))
			_, err := w.Write(message)
			if len(queue) == 0 {
				err = w.Flush()
			}
			if err != nil {
				return err
			}
			records += 2 + len(message)/recordSize
		}
	}
	return errors.Join(w.Flush(), errors.New("its keys have been used enough"))
}

// handshake runs within the deadline that a new connection has, and then lifts that.
func handshake(conn *tls.Conn) error {
	if err := conn.Handshake(); err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}

// readStream gives deliver each message of a stream that another node has opened, until
// that ends or deliver returns false. The caller closes the connection.
func readStream(raw net.Conn, config *tls.Config, deliver func([]byte) bool) error {
	conn := tls.Server(raw, config)
	if err := handshake(conn); err != nil {
		return err
	}
	for length := make([]byte, 4); ; {
		if _, err := io.ReadFull(conn, length); err != nil {
			return err
		}
		n := binary.BigEndian.Uint32(length)
		if n > maxMessage {
			return fmt.Errorf("a message of %d bytes, and the most is %d", n, maxMessage)
		}
		message := make([]byte, n)
		if _, err := io.ReadFull(conn, message); err != nil {
			return err
		}
		if !deliver(message) {
			return errors.New("too many messages are waiting for the server")
		}
	}
}

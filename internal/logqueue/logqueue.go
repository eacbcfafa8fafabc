// Package logqueue keeps a log that stalls or fails from holding up those who write to it.
package logqueue

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// ServerBacklog lets a server log a rush of joins while its reader pauses for a few seconds.
const ServerBacklog = 4096

// Handler is a [slog.Handler] that passes records to another, in order, on a goroutine that
// runs only while some are waiting. It drops and counts what that one cannot take.
type Handler struct {
	next slog.Handler
	*queue
}

// queue is shared by a handler and those made from it by WithAttrs and WithGroup.
type queue struct {
	root    slog.Handler
	backlog int

	mu                sync.Mutex
	waiting           []entry
	idle              chan struct{} // closed when the goroutine ends; nil if there is none
	busySince         time.Time     // when it began on its present record
	dropped, reported uint64
}

type entry struct {
	handler slog.Handler
	record  slog.Record
}

// New returns a handler in which at most backlog records wait for next. If next is
// such a handler already, it returns that.
func New(next slog.Handler, backlog int) *Handler {
	if h, ok := next.(*Handler); ok {
		return h
	}
	return &Handler{next, &queue{root: next, backlog: backlog}}
}

// Enabled implements [slog.Handler].
func (h *Handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

// WithAttrs implements [slog.Handler].
func (h *Handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &Handler{h.next.WithAttrs(attrs), h.queue}
}

// WithGroup implements [slog.Handler].
func (h *Handler) WithGroup(name string) slog.Handler {
	return &Handler{h.next.WithGroup(name), h.queue}
}

// Handle implements [slog.Handler]. It never waits, so the record's values are read later,
// and must not change.
func (h *Handler) Handle(_ context.Context, r slog.Record) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.waiting) >= h.backlog {
		h.dropped++
		return nil
	}
	if h.waiting = append(h.waiting, entry{h.next, r.Clone()}); h.idle == nil {
		h.idle, h.busySince = make(chan struct{}), time.Now()
		go h.drain()
	}
	return nil
}

func (q *queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		e := q.waiting[0]
		q.waiting[0], q.waiting = entry{}, q.waiting[1:]
		if !q.write(e) {
			q.dropped++
		} else if lost := q.dropped; len(q.waiting) == 0 && lost > q.reported {
			notice := slog.NewRecord(time.Now(), slog.LevelWarn, "log lines were dropped, because the log was not being read", 0)
			notice.AddAttrs(slog.Uint64("count", lost-q.reported))
			if !q.root.Enabled(context.Background(), notice.Level) || q.write(entry{q.root, notice}) {
				q.reported = lost
			}
		}
	}
	close(q.idle)
	q.idle = nil
}

// write gives up the lock while the log takes a record, and reports whether it did.
func (q *queue) write(e entry) bool {
	q.busySince = time.Now()
	q.mu.Unlock()
	defer q.mu.Lock()
	defer func() { _ = recover() }() // A log that panics has failed, and there is nowhere to say so.
	return e.handler.Handle(context.Background(), e.record) == nil
}

// Dropped returns how many records have been lost.
func (q *queue) Dropped() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

// Flush waits until the log has had every record, for at most patience. The time for
// which the log has already been stuck counts against that.
func (q *queue) Flush(patience time.Duration) {
	q.mu.Lock()
	idle, stuck := q.idle, time.Since(q.busySince)
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(patience - stuck):
		}
	}
}

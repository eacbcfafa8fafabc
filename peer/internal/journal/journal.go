// Package journal tells a game's logger what happens to the peer's connection and
// socket. It compares each status with the last, so no other part need know of it.
package journal

import (
	"context"
	"log/slog"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/logqueue"
)

const (
	// A trouble that lasts is logged once in each troubleGap, with its count.
	troubleGap = 10 * time.Second
	// backlog is how many records wait for a slow logger. Later ones are lost.
	backlog = 64
)

// Status is the peer at one instant.
type Status struct {
	Joined, Connected, Congested bool
	Public                       netip.AddrPort
	// Err is why the peer has stopped, and Left says that the game chose to.
	Err  error
	Left bool
}

// Journal logs changes of status. A nil one logs nothing.
type Journal struct {
	socket func() host.SocketStats
	queue  *logqueue.Handler
	logger *slog.Logger

	last     Status
	logged   host.SocketStats
	socketAt time.Duration // when the socket is next looked at
}

// New returns a journal that must be closed, or nil for a nil logger.
func New(logger *slog.Logger, socket func() host.SocketStats) *Journal {
	if logger == nil {
		return nil
	}
	queue := logqueue.New(logger.Handler(), backlog)
	return &Journal{socket: socket, queue: queue, logger: slog.New(queue)}
}

// Update logs what has changed. It never waits for the logger.
func (j *Journal) Update(now time.Duration, s Status) {
	if j == nil || j.last.Err != nil {
		return
	}
	if now >= j.socketAt || s.Err != nil {
		j.checkSocket(now)
	}
	switch last := j.last; {
	case s.Left:
		j.log(slog.LevelInfo, "left")
	case s.Err != nil:
		j.log(slog.LevelError, "stopped", slog.Any("error", s.Err))
	case s.Joined && !last.Joined:
		j.log(slog.LevelInfo, "joined")
	case s.Joined && s.Connected && !last.Connected:
		j.log(slog.LevelInfo, "the server is back")
	case last.Joined && last.Connected && !s.Connected:
		j.log(slog.LevelWarn, "the server is silent")
	}
	if s.Public != j.last.Public && s.Public.IsValid() {
		j.log(slog.LevelInfo, "the server sees a new address", slog.String("address", s.Public.String()))
	}
	if s.Congested != j.last.Congested {
		j.log(slog.LevelInfo, "the uplink has changed", slog.Bool("congested", s.Congested))
	}
	j.last = s
}

func (j *Journal) checkSocket(now time.Duration) {
	s, gap := j.socket(), time.Second
	trouble := func(message string, count uint64, attrs ...slog.Attr) {
		if count > 0 {
			j.log(slog.LevelWarn, message, append(attrs, slog.Uint64("count", count))...)
			gap = troubleGap
		}
	}
	trouble("the system refused to send datagrams", s.SendErrors-j.logged.SendErrors, slog.Any("error", s.LastSendError))
	trouble("the system dropped datagrams unread", s.KernelDrops-j.logged.KernelDrops)
	trouble("the system closed the socket, and it was opened again", s.Reopened-j.logged.Reopened)
	j.logged, j.socketAt = s, now+gap
}

func (j *Journal) log(level slog.Level, message string, attrs ...slog.Attr) {
	j.logger.LogAttrs(context.Background(), level, message, attrs...)
}

// Close returns once the logger has had every record. No Update may follow.
func (j *Journal) Close() {
	if j != nil {
		j.queue.Flush(host.Never)
	}
}

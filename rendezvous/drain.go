package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/rendezvous/internal/session"
)

const (
	// drainRate is how many players a second are asked to move. It is below the
	// rate at which one node shakes hands.
	drainRate = 1000
	drainTick = 50 * time.Millisecond
	// drainQuiet lets the other nodes learn where the last player went.
	drainQuiet = 500 * time.Millisecond
	// overtime is how long past its deadline Shutdown waits for the server to close.
	overtime = time.Second
)

// drain is a server on its way out.
//
//	begun → its players have moved → emptied → the last batches are acknowledged → done
type drain struct {
	begun, emptied bool
	began, busyAt  time.Duration
	nextAt         time.Duration
	waiting        []*session.Session
	done           chan struct{}
}

// Shutdown drains the server and closes it. New players are refused, and those
// who are here move to the other nodes of the cluster, with their messages. With
// no other node it only waits for the messages under way. If ctx ends first, the
// server closes at once, and those who are left fail over as after [Server.Close].
//
// It returns within a second of the end of ctx, even if a hook is stuck. The closing
// then continues in the background, and Close waits for it. Called from inside a hook,
// Shutdown returns an error and does nothing.
func (s *Server) Shutdown(ctx context.Context) error {
	if err := s.checkOutsideHook("Shutdown"); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer close(done) // A simulated host runs a test's code here, which may end the goroutine.
		done <- s.shutdown(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(overtime):
		return fmt.Errorf("the server has yet to close, since a hook may be holding it up: %w", ctx.Err())
	}
}

func (s *Server) shutdown(ctx context.Context) error {
	s.shard.drain.begin(s.lock())
	s.unlock()
	if s.detached {
		return nil
	}
	err := s.host.Await(ctx, s.shard.drain.done)
	if err != nil {
		err = fmt.Errorf("draining, with %d players left: %w", s.Stats().Players, err)
	}
	return errors.Join(err, s.Close())
}

func (d *drain) begin(s *shard) {
	if d.begun {
		return
	}
	d.begun, d.began, d.busyAt = true, s.pace.Now, s.pace.Now
	s.cfg.Logger.Info("draining", "players", s.pace.Local)
	s.cluster.Drain()
	for p := range s.connected {
		d.waiting = append(d.waiting, p.session)
	}
}

// step moves some players on, and returns when it next wants to run.
func (d *drain) step(s *shard) time.Duration {
	now := s.pace.Now
	if !d.begun {
		return host.Never
	}
	if now < d.nextAt {
		return d.nextAt
	}
	d.nextAt = now + drainTick
	switch {
	case d.emptied:
		if s.front.Lingering.Empty() && s.cluster.Flushed() {
			d.finish()
		}
	case s.cluster.OthersTakePlayers():
		n := min(len(d.waiting), int(drainRate*drainTick/time.Second))
		for _, w := range d.waiting[:n] {
			w.AskToMove()
		}
		if d.waiting = d.waiting[n:]; s.pace.Local > 0 {
			d.busyAt = now
		} else if now-d.busyAt >= drainQuiet {
			d.empty(s)
		}
	case now-d.began >= session.SettlePatience || !slices.ContainsFunc(slices.Collect(s.connected), func(p *Player) bool { return !p.mailbox.Flushed() }):
		d.empty(s)
	}
	return d.nextAt
}

// empty lets go of the players who are left, so that the rooms close.
func (d *drain) empty(s *shard) {
	d.emptied = true
	for _, r := range s.roomList {
		r.removeLocals()
		s.roomTimers.wake(r)
	}
}

func (d *drain) finish() {
	select {
	case <-d.done:
	default:
		close(d.done)
	}
}

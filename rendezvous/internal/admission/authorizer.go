package admission

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// authorizeTimeout lets a refusal reach a peer, which gives up after 20 s.
	authorizeTimeout = 15 * time.Second
	// verdictLife outlasts the pause between two of a peer's rounds of dials.
	verdictLife = 10 * time.Second
	// maxRunning bounds the goroutines. Hellos beyond it wait for a place.
	maxRunning = 4096
)

// ErrUndecided refuses a player for now, because the game's code failed or took too long.
var ErrUndecided = errors.New("the server could not check this player; try again in a moment")

// Request is a player who asks to join, as the game is told of it.
type Request struct {
	*Ticket
	From     netip.AddrPort
	Resuming bool
}

// Authorizer runs the game's slow check of each joiner on a goroutine of its own, and keeps
// the verdict for as long as the peer may ask again. It is not safe for concurrent use, but
// Settle shares nothing with Close, and so can wait without the lock that guards the rest.
type Authorizer struct {
	check func(context.Context, Request) (any, error)
	wake  func()

	inquiries map[question]*inquiry
	waiting   []*inquiry // those whose end has yet to be noticed, oldest first
	ended     atomic.Bool
	prunedAt  time.Duration
	unsettled []*inquiry
}

// question is all that a verdict depends on. The dials of one Join share it.
type question struct {
	key                 keys.Public
	run                 wire.Run
	from                netip.Addr
	room, profile       string
	resuming, returning bool
}

func questionOf(r Request) question {
	return question{r.Key, r.Run, r.From.Addr(), r.Room, string(r.Profile), r.Resuming, r.Again}
}

// inquiry is one call of the game's check.
type inquiry struct {
	question
	cancel            context.CancelFunc
	deadline, expires time.Duration

	done chan struct{} // closed once data and err are set
	data any
	err  error
}

func (q *inquiry) isDone() bool {
	select {
	case <-q.done:
		return true
	default:
		return false
	}
}

// NewAuthorizer returns an authorizer that calls wake whenever a check has ended.
func NewAuthorizer(check func(context.Context, Request) (any, error), wake func()) *Authorizer {
	return &Authorizer{check: check, wake: wake, inquiries: map[question]*inquiry{}}
}

// ask returns the verdict on a request. If there is none yet, it sees that one is sought.
func (a *Authorizer) ask(now time.Duration, r Request) (data any, decided bool, err error) {
	switch q := a.inquiries[questionOf(r)]; {
	case q == nil || now >= q.expires:
		if len(a.waiting) < maxRunning {
			a.start(now, r)
		}
	case q.isDone():
		return q.data, true, q.err
	case now >= q.deadline:
		q.cancel()
		return nil, true, ErrUndecided
	}
	return nil, false, nil
}

func (a *Authorizer) start(now time.Duration, r Request) {
	ctx, cancel := context.WithTimeout(context.Background(), authorizeTimeout)
	q := &inquiry{
		question: questionOf(r), cancel: cancel, done: make(chan struct{}), err: ErrUndecided,
		deadline: now + authorizeTimeout, expires: now + authorizeTimeout + verdictLife,
	}
	a.inquiries[q.question], a.waiting, a.unsettled = q, append(a.waiting, q), append(a.unsettled, q)
	ticket := *r.Ticket // The caller goes on with its own.
	ticket.Profile, r.Ticket = slices.Clone(ticket.Profile), &ticket
	go func() {
		defer func() {
			cancel()
			close(q.done)
			a.ended.Store(true)
			a.wake()
		}()
		q.data, q.err = a.check(ctx, r)
	}()
}

// Decided calls f for each identity whose check has ended since the last call.
func (a *Authorizer) Decided(now time.Duration, f func(keys.Public)) {
	if now-a.prunedAt >= time.Second {
		a.prunedAt = now
		maps.DeleteFunc(a.inquiries, func(_ question, q *inquiry) bool { return now >= q.expires })
	}
	if !a.ended.Swap(false) {
		return
	}
	var decided []keys.Public
	a.waiting = slices.DeleteFunc(a.waiting, func(q *inquiry) bool {
		done := q.isDone()
		if done {
			q.expires, decided = min(q.expires, now+verdictLife), append(decided, q.key)
		}
		return done
	})
	for _, key := range decided {
		f(key)
	}
}

// Close cancels the checks that are running, and does not wait for them.
func (a *Authorizer) Close() {
	for _, q := range a.waiting {
		q.cancel()
	}
}

// Settle waits for the checks that the last step began, for at most patience of real time.
// A simulated host needs that, or its clock would race ahead of them and no run would repeat.
func (a *Authorizer) Settle(patience time.Duration) {
	begun := a.unsettled
	if a.unsettled = nil; len(begun) == 0 || patience == 0 {
		return
	}
	for timeout := time.After(patience); len(begun) > 0; begun = begun[1:] {
		select {
		case <-begun[0].done:
			a.ended.Store(true) // Its goroutine may not have come to these yet.
			a.wake()
		case <-timeout:
			return
		}
	}
}

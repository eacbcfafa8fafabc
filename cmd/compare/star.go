//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"time"
)

// socket is one UDP port, through a library that carries plain datagrams or
// messages. An endpoint's socket has one link, numbered 0.
type socket interface {
	send(link int, state []byte) error
	// service is called once a frame, for a library that has to be driven.
	service() error
}

// deliver takes a state that has arrived, from any goroutine.
type deliver func(link int, state []byte)

// transport opens the sockets of a star, in which the endpoints call the hub.
type transport struct {
	// secret makes what both sides know beforehand. Nil gives 16 random bytes.
	secret func() ([]byte, error)
	listen func(links int, secret []byte, got deliver) (socket, error)
	dial   func(ctx context.Context, link int, secret []byte, got deliver) (socket, error)
}

func (t transport) library(name, title string, encrypted bool) library {
	return library{name, title, encrypted, t.endpoints, t.hub}
}

// tally counts whole states, and notes the links over which one has come.
type tally struct {
	total atomic.Uint64
	heard []atomic.Bool
}

func (t *tally) deliver(link int, state []byte) {
	if len(state) == stateSize {
		t.total.Add(1)
		t.heard[link].Store(true)
	}
}

func (t *tally) updates() uint64 { return t.total.Load() }

// poll is how often connecting looks for progress.
const poll = time.Millisecond

func pause(ctx context.Context, d time.Duration) error {
	time.Sleep(d)
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("not every link came up: %w", err)
	}
	return nil
}

type starHub struct {
	tally
	socket socket
	player *walker
	state  [stateSize]byte
}

func (t transport) hub(links int, secret []byte) (_ side, err error) {
	h := &starHub{tally: tally{heard: make([]atomic.Bool, links)}, player: newWalker(links, links)}
	h.socket, err = t.listen(links, secret, h.deliver)
	return h, err
}

// connect answers each endpoint's first state with one of the hub's.
func (h *starHub) connect(ctx context.Context) error {
	h.state = h.player.packed(0)
	answered := make([]bool, len(h.heard))
	for left := len(answered); ; {
		for link := range answered {
			if !answered[link] && h.heard[link].Load() {
				answered[link] = true
				left--
				if err := h.socket.send(link, h.state[:]); err != nil {
					return err
				}
			}
		}
		if err := h.socket.service(); err != nil || left == 0 {
			return err
		}
		if err := pause(ctx, poll); err != nil {
			return err
		}
	}
}

func (h *starHub) frame(n int) error {
	h.state = h.player.packed(n)
	for link := range h.heard {
		if due(link, n) {
			if err := h.socket.send(link, h.state[:]); err != nil {
				return err
			}
		}
	}
	return h.socket.service()
}

type starEndpoints struct {
	tally
	transport transport
	secret    []byte
	sockets   []socket
	players   []*walker
}

func (t transport) endpoints(_ context.Context, links int) (_ side, secret []byte, err error) {
	if t.secret != nil {
		secret, err = t.secret()
	} else {
		secret = make([]byte, 16)
		_, err = rand.Read(secret)
	}
	e := &starEndpoints{tally: tally{heard: make([]atomic.Bool, links)}, transport: t, secret: secret, sockets: make([]socket, links)}
	for link := range links {
		e.players = append(e.players, newWalker(link, links))
	}
	return e, secret, err
}

func (e *starEndpoints) connect(ctx context.Context) error {
	// All at once would overflow the hub's socket, and time each library's retries.
	turns := make(chan struct{}, 32)
	done := make(chan error, len(e.sockets))
	for link := range e.sockets {
		go func() {
			turns <- struct{}{}
			done <- e.greet(ctx, link)
			<-turns
		}()
	}
	for range e.sockets {
		if err := <-done; err != nil {
			return err
		}
	}
	return nil
}

func (e *starEndpoints) greet(ctx context.Context, link int) error {
	s, err := e.transport.dial(ctx, link, e.secret, func(_ int, state []byte) { e.deliver(link, state) })
	if err != nil {
		return err
	}
	e.sockets[link] = s
	state := e.players[link].packed(0)
	for i := 0; err == nil && !e.heard[link].Load(); i++ {
		if i%50 == 0 {
			err = s.send(0, state[:])
		}
		if err == nil {
			err = s.service()
		}
		if err == nil {
			err = pause(ctx, poll)
		}
	}
	return err
}

func (e *starEndpoints) frame(n int) error {
	for link, s := range e.sockets {
		// The offset keeps an endpoint's states from looking like replies to the hub's.
		if due(link, n+101) {
			state := e.players[link].packed(n)
			if err := s.send(0, state[:]); err != nil {
				return err
			}
		}
		if err := s.service(); err != nil {
			return err
		}
	}
	return nil
}

package web

import (
	"context"
	"crypto/rand"
	"io"
	"net/netip"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Host steps a node in a browser, which has no UDP: all that the node sends must be
// taken by a stream.Mux. Each message that arrives wakes it, so it goes on in a
// background tab, whose timers are throttled.
type Host struct {
	began         time.Time
	wake, closing chan struct{}
	stepping      sync.WaitGroup
}

// NewHost returns a host that is not yet started.
func NewHost() *Host {
	return &Host{began: time.Now(), wake: make(chan struct{}, 1), closing: make(chan struct{})}
}

// Now implements host.Host, as do the methods below.
func (h *Host) Now() time.Duration                                        { return time.Since(h.began) }
func (h *Host) Wall() time.Time                                           { return time.Now() }
func (h *Host) Rand() io.Reader                                           { return rand.Reader }
func (h *Host) SocketStats() host.SocketStats                             { return host.SocketStats{} }
func (h *Host) Addrs() []netip.AddrPort                                   { return nil }
func (h *Host) Resolve(context.Context, string) ([]netip.AddrPort, error) { return nil, nil }

func (h *Host) Start(n host.Node) {
	h.stepping.Go(func() {
		var out host.Outbox
		timer := time.NewTimer(0)
		defer timer.Stop()
		for closing := false; !closing; {
			select {
			case <-timer.C:
			case <-h.wake:
			case <-h.closing:
				closing = true
			}
			timer.Reset(min(n.Step(h.Now(), nil, &out)-h.Now(), time.Minute))
			if len(out.Datagrams) > 0 {
				n.Sent(h.Now())
			}
			out.Reset()
		}
	})
}

func (h *Host) Wake() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *Host) Await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *Host) Close() error {
	close(h.closing)
	h.stepping.Wait()
	return nil
}

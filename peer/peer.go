package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/udp"
)

// Peer is one player in one room.
type Peer struct {
	mu   sync.Mutex // guards core; the host's own locks come after it
	core core

	closeOnce sync.Once
	closeErr  error
}

// Join connects to the room in cfg.URL, and returns once the server has taken
// the player in. ctx bounds the joining only; even without a deadline, Join
// gives up with [ErrUnreachable] after five seconds of silence. A path may have a
// round trip of up to three seconds. If ctx is cancelled, the error wraps
// [context.Canceled] alone; if its deadline passes, ErrUnreachable too. A refusal is
// a [*RefusedError]. Others see the player from its first [Peer.SetState] on.
func Join(ctx context.Context, cfg Config) (*Peer, error) {
	url, err := cfg.settle()
	if err != nil {
		return nil, err
	}
	env := host.From(ctx)
	if env.Host == nil {
		if env.Host, err = udp.Listen(cfg.Listen, udp.ForPeer); err != nil {
			return nil, fmt.Errorf("opening a UDP socket: %w", err)
		}
	}
	p := new(Peer)
	if err := p.prepare(ctx, &cfg, url, env); err != nil {
		return nil, errors.Join(cmp.Or(cancellation(ctx), err), env.Host.Close())
	}
	env.Host.Start((*node)(p))
	if env.Detached {
		return p, nil
	}
	if err = env.Host.Await(ctx, p.core.settled); err != nil {
		c := p.lock()
		err = cmp.Or(cancellation(ctx), fmt.Errorf("%w: %w", c.unreachable(), err))
		p.unlock()
	} else {
		err = p.Err()
	}
	if err != nil {
		_ = p.Close() // the error that matters is in hand
		return nil, err
	}
	return p, nil
}

// cancellation returns Join's error if the caller has called it off, and else nil.
func cancellation(ctx context.Context) error {
	err := ctx.Err()
	if !errors.Is(err, context.Canceled) {
		return nil
	}
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		return fmt.Errorf("joining: %w: %w", err, cause)
	}
	return fmt.Errorf("joining: %w", err)
}

// prepare does all that may block, before the core starts.
func (p *Peer) prepare(ctx context.Context, cfg *Config, url keys.URL, env host.Env) error {
	servers, err := resolve(ctx, env.Host, url.Hosts)
	if len(servers) == 0 {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	// A STUN server that cannot be found is only one fewer to ask.
	stun, _ := resolve(ctx, env.Host, cfg.STUN)
	var identity *keys.Identity
	if cfg.IdentityFile != "" {
		identity, err = keys.LoadOrCreateIdentity(cfg.IdentityFile, env.Host.Rand())
	} else {
		identity, err = keys.NewIdentity(env.Host.Rand())
	}
	if err != nil {
		return err
	}
	return p.core.init(cfg, env, origin{url: url, identity: identity, servers: servers, stun: stun})
}

func resolve(ctx context.Context, h host.Host, names []string) (all []netip.AddrPort, err error) {
	for _, name := range names {
		addrs, e := h.Resolve(ctx, name)
		if e != nil {
			err = errors.Join(err, fmt.Errorf("looking up %s: %w", name, e))
		}
		all = append(all, addrs...)
	}
	return all, err
}

// lock gives a method the core, brought up to the present.
func (p *Peer) lock() *core {
	p.mu.Lock()
	p.core.advance(p.core.host.Now() + epoch)
	return &p.core
}

func (p *Peer) unlock() {
	p.core.updatePaths()
	p.mu.Unlock()
}

// ID returns this player's ID.
func (p *Peer) ID() ID { return p.core.id }

// Now returns the room time. It runs evenly, but steps forward after the
// machine has slept, and may step either way when a server restarts.
func (p *Peer) Now() RoomTime {
	c := p.lock()
	defer p.unlock()
	return c.clock.room(c.now)
}

// Resumed reports whether the server still held this player when it last
// connected, and gave it back its place and fields.
func (p *Peer) Resumed() bool {
	c := p.lock()
	defer p.unlock()
	return c.settings.Resumed
}

// Err returns nil while the peer runs, and then why it stopped: [ErrClosed], or
// the [*RefusedError] of a server that has turned it away.
func (p *Peer) Err() error {
	c := p.lock()
	defer p.unlock()
	return c.err
}

// Close leaves the room, and frees the socket and all goroutines. Messages that
// are not yet confirmed get one last try, as far as they fit in one packet, and
// are then dropped: see [Stats.Queued].
func (p *Peer) Close() error {
	p.closeOnce.Do(func() {
		c := p.lock()
		c.leave()
		p.unlock()
		err := c.host.Close() // first, so that the goodbye does not wait for a disk
		p.closeErr = errors.Join(c.self.finishRecording(), err)
	})
	return p.closeErr
}

// epoch is added to the host's clock, so that states sampled before this
// process began still have times above zero.
const epoch = time.Hour

// node is the face that a Peer shows to its host.
type node Peer

func (n *node) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	next := n.core.step(now+epoch, in, out)
	if next == host.Never {
		return next
	}
	return next - epoch
}

func (n *node) Sent(now time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.core.limiter.Flushed(now + epoch)
}

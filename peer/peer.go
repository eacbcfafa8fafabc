package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/stream"
	"github.com/throngnet/throng/peer/internal/uplink"
)

// Peer is one player in one room.
type Peer struct {
	mu      sync.Mutex // guards engine; the host's own locks come after it
	engine  engine
	streams webSockets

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
	url, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	env := host.From(ctx)
	if env.Host == nil {
		if env.Host, err = openHost(&cfg); err != nil {
			return nil, err
		}
	}
	p := &Peer{streams: webSockets{Mux: stream.NewMux(env.Host), harness: stream.From(ctx)}}
	if err := p.prepare(ctx, &cfg, url, env); err != nil {
		return nil, errors.Join(cmp.Or(cancellation(ctx), err), env.Host.Close())
	}
	env.Host.Start(p.streams.Wrap((*node)(p)))
	if env.Detached {
		return p, nil
	}
	if err = env.Host.Await(ctx, p.engine.answered); err != nil {
		e := p.lock()
		err = cmp.Or(cancellation(ctx), fmt.Errorf("%w: %w", e.uplink.Unreachable(), err))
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

// ID returns this player's ID.
func (p *Peer) ID() ID {
	return p.engine.avatar.ID()
}

// Now returns the room time. It runs evenly, but steps forward after the
// machine has slept, and may step either way when a server restarts.
func (p *Peer) Now() RoomTime {
	e := p.lock()
	defer p.unlock()
	return e.clock.RoomNow()
}

// Resumed reports whether the server still held this player when it last
// connected, and gave it back its place and fields.
func (p *Peer) Resumed() bool {
	e := p.lock()
	defer p.unlock()
	return e.resumed
}

// Err returns nil while the peer runs, and then why it stopped: [ErrClosed], or
// the [*RefusedError] of a server that has turned it away.
func (p *Peer) Err() error {
	e := p.lock()
	defer p.unlock()
	return e.uplink.Err()
}

// Close leaves the room, and frees the socket and all goroutines. Messages that
// are not yet confirmed get one last try, as far as they fit in one packet, and
// are then dropped: see [Stats.Queued].
func (p *Peer) Close() error {
	p.closeOnce.Do(func() {
		e := p.lock()
		e.uplink.Leave(ErrClosed, e.messenger.Streams.LastWords())
		e.finish()
		p.unlock()
		err := errors.Join(e.host.Close(), p.streams.Close()) // It comes first, so that the goodbye does not wait for a disk.
		e.journal.Close()
		p.closeErr = errors.Join(e.avatar.FinishRecording(), err)
	})
	return p.closeErr
}

// prepare does all that may block, before the engine starts.
func (p *Peer) prepare(ctx context.Context, cfg *Config, url keys.URL, env host.Env) (err error) {
	dial := uplink.DialConfig{URL: url, Host: env.Host, InlineLookups: env.Detached, Streams: &p.streams, NoUDP: cfg.Transport == TransportWebSocket}
	if !dial.NoUDP {
		dial.Servers, err = uplink.ResolveServers(ctx, env.Host, url)
	}
	if len(dial.Servers)+len(url.Web) == 0 { // Behind a proxy, only that may be able to look names up.
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	stun, _ := uplink.Resolve(ctx, env.Host, cfg.STUN) // One that cannot be found is only one fewer to ask.
	if cfg.Identity != nil {
		dial.Identity, err = keys.ParseIdentity(cfg.Identity)
	} else if cfg.IdentityFile != "" {
		dial.Identity, err = keys.LoadOrCreateIdentity(cfg.IdentityFile, env.Host.Rand())
	} else {
		dial.Identity, err = keys.NewIdentity(env.Host.Rand())
	}
	if err != nil {
		return err
	}
	return p.engine.assemble(cfg, env, dial, stun)
}

// lock gives a method the engine, brought up to the present.
func (p *Peer) lock() *engine {
	p.mu.Lock()
	p.engine.clock.Advance(p.engine.host.Now())
	return &p.engine
}

func (p *Peer) unlock() {
	p.engine.router.Update()
	p.mu.Unlock()
}

// node is the face that a Peer shows to its host.
type node Peer

func (n *node) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.engine.step(now, in, out)
}

func (n *node) Sent(now time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.engine.socket.Flushed(now)
}
